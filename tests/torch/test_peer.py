import subprocess
import sys

import numpy as np
from PIL import Image
from program import BUILD, ROOT, kspace_of


def test_the_benchmarks_peer_gives_our_answers(tmp_path):
    brain = Image.open(ROOT / "bench/data/colin27_t1.png").resize((132, 40))
    image = np.pad(np.asarray(brain) / 255, 6)
    (tmp_path / "k.hdr").write_text("# Dimensions\n52 144 1 4\n")
    (tmp_path / "k.cfl").write_bytes(kspace_of(image).transpose(1, 2, 0).tobytes("F"))
    words = ["run", "--scan", tmp_path / "k.cfl", "--build", BUILD, "--eager", "--repeats", "1"]
    done = subprocess.run(
        [sys.executable, ROOT / "bench/speed.py", *words], capture_output=True, text=True
    )
    assert done.returncode == 0 and "| eager |" in done.stdout, done.stdout + done.stderr
