import subprocess
import sys

from program import BUILD, ROOT, kspace_of, phantom


def test_the_benchmarks_peer_gives_our_answers(tmp_path):
    (tmp_path / "k.hdr").write_text("# Dimensions\n40 96 1 4\n")
    (tmp_path / "k.cfl").write_bytes(kspace_of(phantom(40, 96)).transpose(1, 2, 0).tobytes("F"))
    words = ["run", "--scan", tmp_path / "k.cfl", "--build", BUILD, "--eager", "--repeats", "1"]
    done = subprocess.run(
        [sys.executable, ROOT / "bench/speed.py", *words], capture_output=True, text=True
    )
    assert done.returncode == 0 and "| eager |" in done.stdout, done.stdout + done.stderr
