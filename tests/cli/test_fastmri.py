import json
import resource

import h5py
import numpy as np
import pytest
from program import (
    HEADER,
    QUICK,
    SHARED,
    centred,
    info,
    peak_memory,
    refuse,
    rss,
    run,
    saved,
    succeed,
    volume,
    write_fastmri,
)

FIXED = ["--policy", "equispaced", "--budget", 14, "--acs", 8, "--samples", 1, "--steps", 3]


@pytest.mark.parametrize("single", [False, True])
def test_a_training_file_is_cropped_as_its_header_says(tmp_path, single):
    path = write_fastmri(
        tmp_path / "tête 1.H5", volume(3, 1 if single else 4, 1e-9), (30, 28), single=single
    )
    result = run(path, tmp_path / "out", *QUICK, "--slice", 2)
    with h5py.File(path) as file:
        target = file["reconstruction_esc" if single else "reconstruction_rss"][2]
    assert abs(result["reference"] - target).max() < 1e-5 * target.max()
    assert (
        result["recon"].shape == (30, 28)
        and result["metrics"]["psnr"] > result["zero_filled"]["psnr"]
    )
    assert len(set(result["lines"])) == 14 and set(result["lines"]) <= set(range(3, 31))


def test_a_volume_narrower_than_its_header_is_cropped_square(tmp_path):
    path = write_fastmri(tmp_path / "flair.h5", volume(), (36, 36))
    assert info(path)["input"]["picture"] == [34, 34]


def test_a_test_file_is_reconstructed_whole_for_the_evaluator(tmp_path):
    mask = (np.arange(34) % 3 == 0) | (abs(np.arange(34) - 17) < 5)
    path = write_fastmri(tmp_path / "file_1.h5", volume(), (30, 28), mask=mask)
    refuse(1, "use recon", "run", path, "--out", tmp_path / "out")
    succeed(
        "recon", path, "--slice", "all", "--steps", 6, "--samples", 1, "--out", tmp_path / "out"
    )
    with h5py.File(tmp_path / "out/file_1.h5") as file:
        images = file["reconstruction"][()]
    with h5py.File(write_fastmri(tmp_path / "whole.h5", volume(), (30, 28))) as file:
        truth = file["reconstruction_rss"][()]
    assert images.shape == truth.shape and np.linalg.norm(images - truth) < 0.15 * np.linalg.norm(
        truth
    )
    named = succeed("next", path, "--add", 12, "--cloud", 2, "--cloud-steps", 2).stdout.split()
    assert sorted(map(int, named)) == [j for j in range(3, 31) if not mask[j]]
    refuse(
        1,
        "would replace the input",
        "recon",
        path,
        "--slice",
        "all",
        "--steps",
        2,
        "--quiet",
        "--out",
        tmp_path,
    )


def test_a_marked_corner_is_the_same_through_every_format(tmp_path):
    images = np.ones((2, 3, 10, 8)) * np.arange(1, 4)[:, None, None]
    images[1, :, 0, 1] = 9
    k = (centred(np.fft.fft2, images) + 1e-6).astype(np.complex64)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("kspace", data=k.astype(">c16"), compression="gzip")
    (tmp_path / "a.hdr").write_text("# Dimensions\n10 8 1 3 1 1 1 1 1 1 1 1 1 2\n")
    (tmp_path / "a.cfl").write_bytes(k.transpose(2, 3, 1, 0).tobytes("F"))
    options = ["--accel", 1, "--slice", 1, "--steps", 2, "--policy", "random"]
    for path in (saved(tmp_path / "a.npy", k), tmp_path / "a.h5", tmp_path / "a.cfl"):
        result = run(path, tmp_path / "out", *options)
        assert abs(result["recon"] - rss(k)[1]).max() < 1e-4 and result["recon"].argmax() == 1
    maps = saved(tmp_path / "maps.npy", k[0, :, :9])
    refuse(
        1, "but the k-space is [3, 10, 8]", "run", path, "--maps", maps, "--out", tmp_path / "out"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"data": np.ones(3)}, "sightline-convert"),
        ({"kspace": np.ones((2, 8, 8))}, "not complex"),
        ({"kspace": np.ones((8, 8), "c8")}, "2 axes"),
        ({"kspace": np.full((1, 8, 8), np.nan, "c8")}, "NaN"),
        ({"kspace": np.ones((1, 8, 8), "c8"), "ismrmrd_header": HEADER[:200]}, "header"),
        ({"kspace": np.ones((1, 8, 8), "c8"), "ismrmrd_header": [1, 2]}, "not one string"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, cause):
    with h5py.File(tmp_path / "bad.h5", "w") as file:
        file.update(content)
    refuse(1, cause, "run", tmp_path / "bad.h5", "--out", tmp_path / "out")


def test_a_cut_file_is_refused(tmp_path):
    path = write_fastmri(tmp_path / "cut.h5", volume(), (30, 28))
    path.write_bytes(path.read_bytes()[:50000])
    refuse(1, "cut short", "info", path)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((1, 4, 10**6, 10**6), "sides must be"),
        ((1, 5000, 64, 64), "coils"),
        ((1, 128, 2048, 2048), "more than"),
        ((2**40, 1, 8, 8), "slices"),
    ],
)
def test_a_size_past_the_limits_is_refused_under_a_cap(tmp_path, shape, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (3, 3))

    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("kspace", shape, "c8", chunks=(1, 1, 8, 8))
    refuse(1, cause, "run", tmp_path / "huge.h5", "--out", tmp_path / "out", preexec_fn=cap)
    refuse(
        2,
        "2 to 256",
        "run",
        tmp_path / "huge.h5",
        "--cloud",
        10**6,
        "--out",
        tmp_path,
        preexec_fn=cap,
    )


def test_one_slice_of_a_large_file_takes_the_memory_of_that_slice(tmp_path):
    one = np.random.default_rng(0).standard_normal((20, 640, 640), np.float32).view(np.complex64)
    peaks = []
    for slices in (1, 16):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("kspace", (slices, *one.shape), "c8")[slices // 2] = one
        peaks.append(peak_memory("info", tmp_path / "a.h5"))
    assert peaks[1] <= 1.1 * peaks[0]


@pytest.mark.skipif(not SHARED.exists(), reason="the measured scans are not here")
def test_the_measured_brain_in_fastmris_layout(tmp_path):
    k = (
        np.fromfile(SHARED / "kspace/brain_8coil.cfl", np.complex64)
        .reshape(8, 180, 230)
        .transpose(0, 2, 1)
    )
    k = np.pad(k * (1e-9 / abs(k).mean()), [(0, 0), (0, 0), (6, 6)])
    path = write_fastmri(tmp_path / "brain.h5", k[None], (220, 180), empty=6)
    succeed("run", path, "--accel", 4, "--out", tmp_path)
    assert np.load(tmp_path / "recon.npy").shape == (220, 180)
    assert json.loads((tmp_path / "result.json").read_text())["metrics"]["psnr_head"] >= 32
