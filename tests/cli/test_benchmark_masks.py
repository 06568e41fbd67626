"""Masks with a count of their own, --budget-of, and fields in a mask's path."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest
from program import kspace_of, phantom, refuse, saved, succeed, volume, write_fastmri
from sweeps import rows

ZERO_FILLED = ["--solver", "zero-filled", "--threads", 1]
CLOUDS = ["--cloud", 2, "--cloud-steps", 2, "--rounds", 1]


def by_numpy(policy, width, accel, seed, fraction=None):
    """fastMRI's masks from NumPy alone. tests/torch compares with the package itself."""
    rng = np.random.RandomState(seed)
    centre = round(width * (0.32 / accel if fraction is None else fraction))
    lines = np.arange(centre) + (width - centre + 1) // 2
    if policy == "fastmri-random":
        chance = (width / accel - centre) / (width - centre)
        return np.union1d(lines, np.flatnonzero(rng.uniform(size=width) < chance)).tolist()
    spacing = accel * (centre - width) / (centre * accel - width)
    spread = np.arange(rng.randint(round(spacing)), width - 1, spacing)
    return np.union1d(lines, spread.round().astype(int)).tolist()


def codes(path):
    return [ord(letter) for letter in path.name]


def record(data, *options):
    succeed("run", data, "--out", data.parent / "out", *ZERO_FILLED, *options, errors="replace")
    return json.loads((data.parent / "out/result.json").read_text())


def cells(out):
    return [json.loads((out / row["cell"] / "result.json").read_text()) for row in rows(out)]


def wide(path, width):
    return saved(path, kspace_of(phantom(8, width), 2))


@pytest.mark.parametrize("policy", ["fastmri-random", "fastmri-equispaced"])
@pytest.mark.parametrize(
    ("name", "width", "accel", "fraction", "seed"),
    [
        ("file1000.npy", 368, 4, None, 0),
        ("odd.npy", 371, 6, None, 0),
        ("halves.npy", 100, 3, 0.125, 0),
        ("tête 頭 🧠.npy", 320, 8, None, 0),
        (os.fsdecode(b"\xe9\xc0\x80\xed\xa0\x80\xe2\x82.npy"), 322, 5.5, 0.1, 0),
        ("seeded.npy", 320, 4, None, 2**32 + 7),
    ],
    ids=["knee", "odd", "halves", "unicode", "bytes", "seeded"],
)
def test_fastmris_masks(tmp_path, policy, name, width, accel, fraction, seed):
    path = wide(tmp_path / name, width)
    given = ["--center-fraction", fraction] if fraction else []
    result = record(path, "--policy", policy, "--accel", accel, "--seed", seed, *given)
    lines = by_numpy(policy, width, accel, codes(path) + [7, 1] * (seed > 0), fraction)
    settings = result["settings"]
    assert sorted(result["lines"]) == lines
    assert settings["acceleration"] == pytest.approx(width / len(lines))
    first = width // 2 - settings["acs"] // 2
    assert result["lines"][: settings["acs"]] == [*range(first, first + settings["acs"])]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (["--accel", 4], [1, 5, 9, 13, 16, 17, 18, 21, 25, 29, 33]),
        (["--accel", 8, "--acs", 6], [1, 9, 14, 15, 16, 17, 18, 19, 25, 33]),
        (["--accel", 8, "--seed", 1], [1, 9, 16, 17, 25, 33]),
        (["--accel", 5.5, "--center-fraction", 0.12], [0, 6, 11, 15, 16, 17, 18, 23, 28]),
    ],
)
def test_stride(tmp_path, kspace, options, lines):
    path = saved(tmp_path / "a.npy", kspace)
    assert sorted(record(path, "--policy", "stride", *options)["lines"]) == lines


@pytest.mark.parametrize("empty", [2, 6, 9])
def test_padding_is_cleared_and_a_sweep_agrees(tmp_path, empty):
    """The header names 6 columns a side, and the data leave fewer, as many or more empty."""
    kspace = kspace_of(phantom(16, 64), 2)[None]
    first = write_fastmri(tmp_path / "a.h5", kspace, (16, 64), empty)
    with h5py.File(write_fastmri(tmp_path / "h.h5", kspace, (16, 64), 6)) as other:
        header = other["ismrmrd_header"][()]
    with h5py.File(first, "a") as file:
        del file["ismrmrd_header"]
        file["ismrmrd_header"] = header
    paths = [first, *(shutil.copy(first, tmp_path / f"{name}.h5") for name in "bcdefg")]
    options = ["--accel", 3, "--policy", "fastmri-random,poisson", "--budget-of", "fastmri-random"]
    succeed("sweep", *paths, *options, *ZERO_FILLED, "--keep", "record", "--out", tmp_path / "s")
    found, edge = cells(tmp_path / "s"), max(empty, 6)
    for path, theirs, ours in zip(paths, found[::2], found[1::2], strict=True):
        lines = [j for j in by_numpy("fastmri-random", 64, 3, codes(path)) if edge <= j < 64 - edge]
        assert sorted(theirs["lines"]) == lines and len(ours["lines"]) == len(lines)
        assert ours["settings"]["acceleration"] == pytest.approx((64 - 2 * empty) / len(lines))
    alone = record(paths[-1], "--accel", 3, "--policy", "poisson", "--budget-of", "fastmri-random")
    assert (alone["lines"], alone["metrics"]) == (found[-1]["lines"], found[-1]["metrics"])


@pytest.mark.parametrize(("options", "accel"), [([], 6), (["--prefix", 16], 4)])
def test_as_a_prefix(tmp_path, options, accel):
    path = wide(tmp_path / "a.npy", 64)
    result = record(path, "--accel", 3, "--prefix-policy", "fastmri-equispaced", *CLOUDS, *options)
    prefix = by_numpy("fastmri-equispaced", 64, accel, codes(path))
    assert sorted(result["lines"][: len(prefix)]) == prefix and len(result["lines"]) == 21


def test_the_acceleration_is_that_of_what_was_taken(tmp_path, kspace):
    path = saved(tmp_path / "a.npy", kspace)
    few = [*CLOUDS, "--samples", 2, "--steps", 2, "--rounds", 3, "--solver", "diffusion"]
    early = record(path, "--budget", 26, "--acs", 8, "--target-nrmse", 1, *few)
    assert len(early["lines"]) == 14 and early["settings"]["acceleration"] == pytest.approx(34 / 14)
    pattern = np.random.default_rng(0).random(kspace.shape[1:]) < 0.3
    pattern[12:25, 11:23] = True
    succeed("recon", saved(path, kspace * pattern), *ZERO_FILLED, "--out", tmp_path / "out")
    settings = json.loads((tmp_path / "out/result.json").read_text())["settings"]
    assert settings["acceleration"] == pytest.approx(1 / pattern.mean())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--policy", "stride", "--budget", 10], "give --accel, not --budget"),
        (["--budget-of", "stride", "--budget", 10], "--budget-of or --budget, not both"),
        (["--policy", "stride", "--budget-of", "fastmri-random"], "a count of its own"),
        (["--policy", "fastmri-equispaced", "--center-fraction", 0.5], "lower --center-fraction"),
        (["--prefix-policy", "stride", "--acs", 8, "--budget", 9], "the prefix's mask has"),
        (["--policy", "file:m{accel}.txt"], "needs --accel"),
    ],
)
def test_what_cannot_be_met_is_refused(tmp_path, scan, options, cause):
    refuse(2, cause, "run", scan, "--out", tmp_path, *options)


def test_they_are_not_for_angles_or_for_next(tmp_path, scan):
    image = saved(tmp_path / "image.npy", phantom(28, 28))
    refuse(2, "angles use uniform", "score", image, "--operator", "ct", "--policy", "stride")
    refuse(2, "cannot take --policy stride", "next", scan, "--add", 1, "--policy", "stride")


def test_fields_in_a_path(tmp_path, kspace):
    paths = [saved(tmp_path / f"{name}.npy", kspace) for name in ("a.1", "{width}")]
    masks = {"a.1-34-2.5": [3, 16, 17], "a.1-34-4": [16, 17], "{width}-34-2.5": [16, 17, 20, 30]}
    masks["{width}-34-4"] = [9, 16, 17]
    for name, lines in masks.items():
        np.savetxt(tmp_path / f"{name}.txt", lines, "%d")
    file = f"file:{tmp_path}/{{name}}-{{width}}-{{accel}}.txt"
    options = ["--accel", "2.5,4", "--policy", file, *ZERO_FILLED, "--keep", "record"]
    succeed("sweep", *paths, *options, "--out", tmp_path / "s")
    assert [cell["lines"] for cell in cells(tmp_path / "s")] == [*masks.values()]
    assert record(paths[1], "--accel", 2.5, "--policy", "random", "--budget-of", file)[
        "line_count"
    ] == len(masks["{width}-34-2.5"])
    assert record(paths[0], "--policy", f"file:{tmp_path}/{{width}}-34-4.txt")["lines"][0] == 9


@pytest.mark.parametrize("folder", ["{name}", "{width}"])
def test_a_mask_behind_a_field_is_spared(tmp_path, folder):
    path, out = saved(tmp_path / "34.npy", volume(2)), tmp_path / "34"
    words = ["run", path, *ZERO_FILLED, "--out", out]
    succeed(*words, "--policy", "stride", "--accel", 3)
    mask, file = (out / "mask.txt").read_text(), f"file:{tmp_path}/{folder}/mask.txt"
    succeed(*words, "--policy", file)
    refuse(
        1, "would replace the input", *words, "--policy", "random", "--budget-of", file, "--quiet"
    )
    succeed(*words, "--policy", file, "--slice", "all")
    assert (out / "mask.txt").read_text() == mask
