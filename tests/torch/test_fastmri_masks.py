"""Our copies of fastMRI's masks, against those that the package gives a VarNet in validation."""

import json

import numpy as np
from fastmri.data import SliceDataset
from fastmri.data.subsample import create_mask_for_mask_type
from fastmri.data.transforms import VarNetDataTransform
from program import kspace_of, phantom, succeed, write_fastmri
from sweeps import rows

TYPES = {"fastmri-random": "random", "fastmri-equispaced": "equispaced_fraction"}


def test_they_are_the_packages_line_for_line(tmp_path):
    rng, data, out = np.random.default_rng(0), tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for width in (320, 371, 396):
        path = data / f"file_brain_AXT2_{rng.integers(10**7)}.h5"
        write_fastmri(path, kspace_of(phantom(8, width), 2)[None], (8, 320), rng.integers(48))
    grid = ["--policy", ",".join(TYPES), "--accel", "4,5,6,7,8", "--solver", "zero-filled"]
    succeed("sweep", data, *grid, "--keep", "record", "--threads", 1, "--out", out)
    assert len(rows(out)) == 30
    for row in rows(out):
        ours, accel = json.loads((out / row["cell"] / "result.json").read_text()), int(row["accel"])
        mask = create_mask_for_mask_type(TYPES[row["policy"]], [0.32 / accel], [accel])
        samples = SliceDataset(data, "multicoil", VarNetDataTransform(mask))
        (theirs,) = (s for s in samples if ours["input"]["path"].endswith(s.fname))
        assert sorted(ours["lines"]) == np.flatnonzero(theirs.mask).tolist()
