"""Naming the axes of a .npy or .h5 file."""

import re

import h5py
import numpy as np
import pytest
from program import info, kspace_of, phantom, refuse, rss, run, saved, sightline

FULL = ["--accel", 1, "--policy", "random", "--steps", 2, "--samples", 1]
# [frame, slice, coil, readout, phase], in which no two slices have the same scale.
FRAMES = np.arange(1, 7, dtype="f4").reshape(2, 3, 1, 1, 1) * kspace_of(phantom())


def ordered(kspace, letters):
    ours = [letter for letter in "tscrp" if letter in letters]
    return np.ascontiguousarray(kspace.transpose([ours.index(letter) for letter in letters]))


def stored(folder, kind, kspace):
    if kind == "npy":
        return saved(folder / "a.npy", kspace)
    with h5py.File(folder / "a.h5", "w") as file:
        if kind == "h5":
            file["kspace"] = kspace
        else:
            file["kspace_full"] = kspace.view([("real", "f4"), ("imag", "f4")])
            file["mask"] = np.ones(3)
    return folder / "a.h5"


@pytest.mark.parametrize("kind", ["npy", "h5", "cmrxrecon"])
@pytest.mark.parametrize("letters", ["tscpr", "rpcst", "sctrp"])
def test_frames_count_as_further_slices(tmp_path, kind, letters):
    path = stored(tmp_path, kind, ordered(FRAMES, letters))
    result = run(path, tmp_path / "out", "--axes", letters, "--slice", 4, *FULL)
    assert result["input"]["slices"] == 6
    assert abs(result["reference"] - rss(FRAMES[1, 1])).max() < 1e-5


def test_t_may_repeat_and_axes_of_length_1_may_go_unnamed(tmp_path):
    path = stored(tmp_path, "h5", FRAMES[:, None])
    result = run(path, tmp_path / "out", "--axes", "ttcrp", "--slice", 2, *FULL)
    assert abs(result["reference"] - rss(FRAMES[0, 2])).max() < 1e-5
    refuse(2, "names 3 axes", "info", path, "--axes", "crp")
    refuse(2, "once each", "info", path, "--axes", "sscrp")


@pytest.mark.parametrize(
    ("kind", "letters"),
    [
        *[(kind, x) for kind in ("npy", "h5") for x in ("rcp", "rpc", "srcp", "rpsc", "rpcs")],
        ("npy", "tscrp"),
        ("npy", "rpcst"),
        ("cmrxrecon", "tscpr"),
        ("cmrxrecon", "scpr"),
    ],
)
def test_an_unusual_order_is_refused_with_its_letters(tmp_path, kind, letters):
    path = stored(tmp_path, kind, ordered(FRAMES[(0,) * (5 - len(letters))], letters))
    done = sightline("info", path)
    assert done.returncode == 1 and letters in re.findall(r"--axes (\w+)", done.stderr)
    found = info(path, "--axes", letters)["input"]
    assert (found["coils"], found["height"], found["width"]) == (4, 37, 34)


def test_coils_in_the_middle_are_noticed_when_the_phase_is_longest(tmp_path):
    refuse(1, "--axes rcp", "info", saved(tmp_path / "a.npy", np.ones((24, 8, 45), "c8")))


@pytest.mark.parametrize("shape", [(32, 24, 40), (16, 16, 16), (200, 8, 32, 32)])
def test_many_coils_or_slices_in_the_usual_order_are_read(tmp_path, shape):
    assert info(saved(tmp_path / "a.npy", np.ones(shape, "c8")))["input"]["coils"] == shape[-3]


def test_two_complex_datasets_leave_a_doubt(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["first"] = file["second"] = FRAMES[0]
    refuse(1, "2 other complex ones", "info", tmp_path / "a.h5")
