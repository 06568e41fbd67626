import subprocess
import sys

import numpy as np
import pytest
from program import QUICK, ROOT, phantom, run, saved, succeed, volume, write_fastmri


def train(data, out, *options):
    words = [sys.executable, "-m", "sightline.train", data, "--out", out, *map(str, options)]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.mark.parametrize("kind", ["mri", "images"])
def test_it_trains_resumes_and_writes_a_prior(tmp_path, scan, kind):
    data, out = tmp_path / "data", tmp_path / "prior"
    data.mkdir()
    image = saved(data / "images.npy", np.stack([0 * phantom(), phantom(), phantom()[::-1]]))
    if kind == "mri":
        write_fastmri(data / "a.h5", volume(scale=1e-6), (30, 28))
    first = train(data, out, "--kind", kind, "--steps", 2)
    assert f"{5 if kind == 'mri' else 2} images" in first.stdout, first.stderr
    weights = (out / "model.safetensors").read_bytes()
    assert "from step 2" in train(data, out, "--kind", kind, "--steps", 4).stdout
    assert (out / "model.safetensors").read_bytes() != weights
    succeed("verify", out, out / "case.safetensors")
    options = (
        [scan, tmp_path, *QUICK]
        if kind == "mri"
        else [image, tmp_path, "--operator", "rows", "--steps", 3]
    )
    assert run(*options, "--prior", out)["prior"]["path"] == str(out)


def test_it_does_not_replace_a_finished_prior(tmp_path, scan):
    (tmp_path / "config.json").write_bytes((ROOT / "weights/mri/config.json").read_bytes())
    assert "without a checkpoint" in train(scan, tmp_path).stderr
