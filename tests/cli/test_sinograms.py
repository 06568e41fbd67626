"""`recon` and `next` on sinograms from scikit-image."""

import json

import numpy as np
import pytest
from bodies import CHEST, DEGREES, FEW, SIDE, chest, psnr, recon, sinogram
from program import refuse, saved, succeed
from scipy import ndimage
from skimage.transform import iradon, radon

FBP = ["--solver", "fbp", "--side", SIDE]
SINOGRAM = sinogram()


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path / "sinogram.npy", SINOGRAM)


@pytest.mark.parametrize("side", [28, 48, 49])
def test_fbp_is_scikit_images(tmp_path, side):
    views = radon((chest(side) + 1000) / 2000, DEGREES)
    result = recon(saved(tmp_path / "views.npy", views), "--solver", "fbp")
    inside = np.hypot(*np.indices((side, side)) - side // 2) < side / 2 - 2
    assert abs(result["recon"] - iradon(views, DEGREES))[inside].max() < 2e-3
    assert result["warnings"] == [] and result["input"]["kind"] == "sinogram"


def test_tv_has_the_least_variation_that_fits(tmp_path):
    """Of all images with these few views, the square has the least variation."""
    square = np.zeros((40, 40))
    square[12:25, 15:30] = 1
    path = saved(tmp_path / "views.npy", radon(square, [0, 90, 180, 270]))
    found = recon(path, "--solver", "tv", angles="0,90,180,270")["recon"]
    assert abs(found - square).mean() < 0.005


def test_the_prior_beats_both_baselines_on_another_projectors_data(path):
    found = [
        psnr(recon(path, "--side", SIDE, "--water", 1, "--solver", solver)["recon"])
        for solver in ("fbp", "tv", "diffusion")
    ]
    assert found[0] + 4 < found[1] < found[2]


def test_the_scale_of_a_sinogram_does_not_matter(tmp_path, path):
    words = ["--side", SIDE, "--steps", 6, "--samples", 1]
    first = recon(path, *words)
    second = recon(saved(tmp_path / "other.npy", 0.013 * SINOGRAM), *words)
    assert abs(second["recon"] / 0.013 - first["recon"]).max() < 2e-3
    assert first["calibration"]["scale"] == pytest.approx(1, abs=0.15)


def test_the_noise_is_read_from_the_views(tmp_path):
    noisy = SINOGRAM + np.random.default_rng(0).normal(0, 1, SINOGRAM.shape)
    result = recon(saved(tmp_path / "noisy.npy", noisy), *FBP, "--water", 1)
    assert result["calibration"]["noise"] == pytest.approx(1000 * SIDE**-0.5, rel=0.15)
    assert result["warnings"] == []


@pytest.mark.parametrize("offset", [3, -2.5])
def test_a_moved_axis_is_named_and_undone(tmp_path, path, offset):
    moved = saved(tmp_path / "moved.npy", ndimage.shift(SINOGRAM, (offset, 0)))
    (warning,) = recon(moved, *FBP)["warnings"]
    assert float(warning.split("--center-offset ")[1]) == pytest.approx(offset, abs=0.11)
    result = recon(moved, *FBP, "--water", 1, "--center-offset", offset)
    assert psnr(result["recon"]) > psnr(recon(path, *FBP, "--water", 1)["recon"]) - 0.2
    assert result["warnings"] == []


@pytest.mark.parametrize(
    "text",
    [
        " ".join(map(str, DEGREES)),
        "\ufeffdegrees\r\n" + "\r\n".join(map(str, DEGREES)) + "\r\n",
        "0\n" + "\n".join(map(str, DEGREES)),
        "# mine\n" + str(DEGREES),
        None,
    ],
)
def test_angles_as_people_save_them(tmp_path, path, text):
    file = saved(tmp_path / "angles.npy", DEGREES) if text is None else tmp_path / "angles é.csv"
    if text:
        file.write_bytes(text.encode())
    assert (recon(path, *FBP, angles=file)["recon"] == recon(path, *FBP)["recon"]).all()


def test_the_order_of_views_and_axes_does_not_matter(tmp_path, path):
    order = np.random.default_rng(0).permutation(16)
    other = saved(tmp_path / "other.npy", SINOGRAM[:, order].T)
    angles = ",".join(map(str, DEGREES[order] - 360))
    found = recon(other, *FBP, "--axes", "pr", angles=angles)["recon"]
    assert abs(found - recon(path, *FBP)["recon"]).max() < 1e-4


def test_every_slice_of_a_stack(tmp_path, path):
    stack = saved(tmp_path / "stack.npy", [SINOGRAM, sinogram(CHEST[::-1])])
    words = ["--operator", "ct", "--angles", 16, *FBP, "--slice", "all", "--out", tmp_path / "all"]
    succeed("recon", stack, *words)
    found = np.array([np.load(x) for x in sorted((tmp_path / "all").rglob("recon.npy"))])
    assert (found.reshape(2, SIDE, SIDE)[0] == recon(path, *FBP)["recon"]).all()


def test_next_names_degrees_in_the_missing_wedge(tmp_path):
    taken = DEGREES[:11]
    path = saved(tmp_path / "some.npy", SINOGRAM[:, :11])
    words = [*FEW[:6], "--side", SIDE, "--add", 2]
    said = succeed("next", path, *words, "--angles", ",".join(map(str, taken))).stdout
    assert len(said.split()) == 2 and all(120 < float(x) < 175 for x in said.split())
    path = saved(tmp_path / "gaps.npy", SINOGRAM * (np.arange(16) < 11))
    said = succeed("next", path, *words, "--angles", 16, "--out", tmp_path / "out").stdout
    assert {float(x) for x in said.split()} < set(DEGREES[11:])
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["degrees"][-2:] == [float(x) for x in said.split()]


@pytest.mark.parametrize(
    ("cause", "views"),
    [
        ("-log(I / I0)", np.exp(-0.02 * SINOGRAM)),
        ("wider than that", SINOGRAM[25:-25]),
        ("fan or cone", SINOGRAM * (1 + 0.1 * np.cos(np.radians(2 * DEGREES)))),
    ],
)
def test_what_is_not_a_parallel_sinogram_is_doubted(tmp_path, cause, views):
    (warning,) = recon(saved(tmp_path / "views.npy", views), *FBP)["warnings"]
    assert cause in warning


@pytest.mark.parametrize(
    ("status", "cause", "views", "options"),
    [
        (2, "needs --angles", SINOGRAM, []),
        (2, "radians", SINOGRAM, ["--angles", ",".join(map(str, np.radians(DEGREES)))]),
        (2, "helical beams", SINOGRAM, ["--angles", 16, "--beam", "helical"]),
        (2, "without --water", SINOGRAM, ["--angles", 16, "--window", "lung"]),
        (1, "--axes pr", SINOGRAM.T, ["--angles", 16]),
        (1, "add 1000", -SINOGRAM, ["--angles", 16]),
        (1, "real sinogram", 1j * SINOGRAM, ["--angles", 16]),
        (1, "NaN", SINOGRAM * np.nan, ["--angles", 16]),
        (1, "angles.txt", SINOGRAM, ["--angles", "angles.txt"]),
    ],
)
def test_refusals(tmp_path, status, cause, views, options):
    words = [saved(tmp_path / "views.npy", views), "--operator", "ct", *options]
    refuse(status, cause, "recon", *words, "--out", tmp_path / "out")
