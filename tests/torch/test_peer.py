import subprocess
import sys

import numpy as np
import pytest
import torch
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


def test_the_peer_halves_its_batch_until_it_fits(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    from peer.samplers import InBatches

    def doubled_within(most):
        def draw(x):
            if len(x) > most:
                raise torch.cuda.OutOfMemoryError
            return 2 * x

        return draw

    in_batches, noise = InBatches(8), torch.arange(8.0)
    assert torch.equal(in_batches(doubled_within(3), noise), 2 * noise) and in_batches.size == 2
    with pytest.raises(torch.cuda.OutOfMemoryError):
        in_batches(doubled_within(0), noise)
