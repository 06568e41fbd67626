"""Our stand-ins for fastMRI's files, and our results, through the `fastmri` package itself."""

import argparse
import json

import numpy as np
import pytest
from fastmri import evaluate
from fastmri.data import SliceDataset
from program import QUICK, info, succeed, volume, write_fastmri


@pytest.mark.parametrize(
    ("challenge", "target"), [("multicoil", (30, 30)), ("singlecoil", (34, 28))]
)
def test_its_reader_and_evaluator_agree_with_us(tmp_path, challenge, target):
    single, data, out = challenge == "singlecoil", tmp_path / "data", tmp_path / "out"
    data.mkdir()
    path = write_fastmri(data / "a.h5", volume(3, 1 if single else 4, 1e-4), target, single=single)
    _, _, truth, facts, _, _ = SliceDataset(data, challenge)[1]
    seen = info(path)["input"]
    assert [facts["padding_left"], facts["padding_right"] - 1] == seen["possible_lines"] == [3, 30]
    assert list(facts["recon_size"][:2]) == seen["picture"]

    succeed("run", path, *QUICK, "--slice", "all", "--convention", "fastmri", "--out", out)
    assert abs(np.load(out / "reference.npy")[1] - truth).max() < 1e-5 * truth.max()
    paths = argparse.Namespace(
        target_path=data, predictions_path=out, acquisition=None, acceleration=None
    )
    theirs = evaluate.evaluate(
        paths, "reconstruction_esc" if single else "reconstruction_rss"
    ).means()
    ours = json.loads((out / "result.json").read_text())["metrics"]
    for name in ("nmse", "psnr", "ssim"):
        assert ours[name] == pytest.approx(theirs[name.upper()], rel=1e-5)
