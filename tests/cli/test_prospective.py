"""`next` and `recon`, on k-space that holds only what was acquired."""

import json

import numpy as np
import pytest
from program import QUICK, centred, refuse, run, saved, succeed

CLOUD = ["--acs", 8, "--cloud", 3, "--cloud-steps", 3]


def only(kspace, lines):
    return kspace * np.isin(np.arange(kspace.shape[-1]), lines)


@pytest.mark.parametrize("policy", ["local", "logdet", "variance"])
def test_next_names_the_lines_of_a_run(tmp_path, scan, kspace, policy):
    whole = run(
        scan,
        tmp_path / "run",
        *QUICK,
        "--policy",
        policy,
        "--prefix",
        11,
        "--rounds",
        1,
        "--seed",
        4,
    )
    prefix = saved(tmp_path / "prefix.npy", only(kspace, whole["lines"][:11]))
    printed = succeed(
        "next",
        prefix,
        "--add",
        3,
        *CLOUD,
        "--policy",
        policy,
        "--seed",
        4,
        "--out",
        tmp_path / "next",
    ).stdout
    result = json.loads((tmp_path / "next/result.json").read_text())
    assert result["lines"] == whole["lines"][11:] == [int(word) for word in printed.split()]
    assert result["gains"] == whole["gains"][11:] and min(result["gains"]) > 0


def test_next_keeps_to_the_columns_that_can_be_acquired(tmp_path, kspace):
    prefix = saved(tmp_path / "prefix.npy", only(kspace, range(13, 21)))
    limits = ["--first-line", 11, "--last-line", 22]
    assert set(succeed("next", prefix, "--add", 4, *CLOUD, *limits).stdout.split()) == {
        "11",
        "12",
        "21",
        "22",
    }
    refuse(2, "4 lines left", "next", prefix, "--add", 5, *limits)
    refuse(2, "--add", "next", prefix)
    refuse(1, "is an image", "next", saved(tmp_path / "image.npy", abs(kspace[0])), "--add", 1)


def test_recon_repeats_the_image_of_a_run(tmp_path, baseline, kspace):
    part = saved(tmp_path / "part.npy", only(kspace, baseline["lines"]))
    succeed("recon", part, "--acs", 8, "--samples", 2, "--steps", 4, "--out", tmp_path / "out")
    assert (np.load(tmp_path / "out/recon.npy") == baseline["recon"]).all()
    assert not (tmp_path / "out/reference.npy").exists()


@pytest.mark.parametrize("sampler", ["forward", "dps"])
def test_recon_finds_a_2d_pattern_and_its_centre(tmp_path, baseline, kspace, sampler):
    pattern = np.random.default_rng(0).random(kspace.shape[1:]) < 0.3
    pattern[12:25, 11:23] = True
    part = saved(tmp_path / "part.npy", kspace * pattern)
    succeed("recon", part, "--sampler", sampler, "--out", tmp_path / "out")
    plain = np.linalg.norm(centred(np.fft.ifft2, kspace * pattern), axis=0)
    errors = [
        np.linalg.norm(x - baseline["reference"])
        for x in (np.load(tmp_path / "out/recon.npy"), plain)
    ]
    assert errors[0] < (0.4 if sampler == "forward" else 1) * errors[1]


def test_recon_needs_a_centre(tmp_path, kspace):
    part = saved(tmp_path / "part.npy", only(kspace, range(1, 34, 2)))
    refuse(1, "calibration needs", "recon", part, "--out", tmp_path / "out")
