"""--export-kspace, through the `fastmri` package's reader and VarNet's transform."""

import numpy as np
import pytest
from fastmri.data import SliceDataset
from fastmri.data.transforms import VarNetDataTransform
from program import saved, succeed, volume, write_fastmri
from stored import ZERO_FILLED, cells


def by_slice(kspace, mask, target, attrs, name, index):
    """As the manual gives it."""
    mask = mask[index] if mask.ndim == 2 else mask
    return VarNetDataTransform()(kspace, mask, target, attrs, name, index)


@pytest.mark.parametrize(
    ("policy", "transform"), [("poisson", VarNetDataTransform()), ("local", by_slice)]
)
def test_varnet_is_given_the_lines_of_each_cell(tmp_path, policy, transform):
    k, out = volume(2, 2), tmp_path / "out"
    data = write_fastmri(tmp_path / "a.h5", k, (30, 28)), saved(tmp_path / "b.npy", k)
    words = [*ZERO_FILLED, "--policy", policy, "--cloud", 2, "--cloud-steps", 2]
    succeed("sweep", *data, *words, "--export-kspace", "--out", out)
    (folder,) = (out / "kspace").iterdir()
    samples = SliceDataset(folder, "multicoil", transform)
    sizes = [(30, 28)] * 2 + [(37, 34)] * 2
    for sample, (_, index, cell), size in zip(samples, cells(out), sizes, strict=True):
        lines = sorted(np.loadtxt(cell / "mask.txt", int))
        assert np.flatnonzero(sample.mask).tolist() == lines
        assert np.flatnonzero(sample.masked_kspace.abs().sum((0, 1, 3))).tolist() == lines
        assert (sample.slice_num, sample.crop_size, sample.max_value) == (index, size, 0)
