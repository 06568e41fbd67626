"""Rows and CT, the rules that need training images, masks from files, and scores."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from program import BUILD, GOLDEN, QUICK, ROOT, phantom, refuse, run, saved, succeed

DIGITS = np.load(ROOT / "bench/data/digits.npy")
FEW = ["--cloud", 3, "--cloud-steps", 3, "--samples", 2, "--steps", 4, "--anchors", 2]
POLICIES = (
    "local logdet logdet-knn variance entropy poisson gaussian equispaced random center-out "
    "guided uniform uniform-offset"
)


@pytest.fixture
def digit(tmp_path):
    return saved(tmp_path / "digit.npy", DIGITS[3] / 255)


def score(*words):
    return json.loads(succeed("score", *words).stdout)


@pytest.mark.parametrize(("operator", "budget", "most"), [("rows", 11, 0.2), ("ct", 12, 0.05)])
def test_the_default_run_recovers_a_digit(tmp_path, digit, operator, budget, most):
    result = run(digit, tmp_path / "out", "--operator", operator)
    error = np.linalg.norm(result["recon"] - DIGITS[3] / 255) / np.linalg.norm(
        DIGITS[3] / 255 - 0.5
    )
    assert result["metrics"]["relative_error"] == pytest.approx(error, 1e-4) and error < most
    assert len(set(result["lines"])) == budget and result["warnings"] == []


def test_bytes_and_a_png_give_the_same_digit(tmp_path, digit):
    Image.fromarray(DIGITS[3]).save(tmp_path / "digit.png")
    first = run(digit, tmp_path / "out", "--operator", "ct", *FEW)
    for path, white in (
        (tmp_path / "digit.png", 1),
        (saved(tmp_path / "bytes.npy", DIGITS[3]), 255),
    ):
        other = run(path, tmp_path / "out", "--operator", "ct", *FEW)
        assert (
            other["lines"] == first["lines"]
            and abs(other["recon"] / white - first["recon"]).max() < 1e-3
        )


@pytest.mark.parametrize("policy", POLICIES.split())
@pytest.mark.parametrize(
    ("operator", "sampler"), [("rows", "dps"), ("ct", "forward"), ("mri", "forward")]
)
def test_every_policy_serves_every_operator(tmp_path, policy, operator, sampler):
    train = saved(tmp_path / "train.npy", DIGITS[10:30, :, 3:] / 255)
    image = saved(tmp_path / "image.npy", DIGITS[0, :, 3:] / 255)
    options = ["--operator", operator, "--sampler", sampler, "--policy", policy, "--train", train]
    result = run(image, tmp_path / "out", *options, "--budget", 13, *FEW)
    assert len(set(result["lines"])) == 13 and np.isfinite(result["recon"]).all()
    assert np.loadtxt(tmp_path / "out/mask.txt").tolist() == result["lines"]


@pytest.mark.parametrize("operator", ["rows", "ct"])
def test_local_works_at_256_with_either_kind_of_prior(tmp_path, operator):
    image = saved(tmp_path / "image.npy", phantom(256, 256))
    options = ["--operator", operator, "--budget", 24, "--rounds", 1, *FEW]
    options += ["--prior", ROOT / "weights/mri", "--angles", 60] * (operator == "ct")
    result = run(image, tmp_path / "out", *options)
    assert len(set(result["lines"])) == 24 and result["gains"][-1] > 0
    seen = result["lines"] if operator == "rows" else slice(None)
    assert np.corrcoef(result["recon"][seen].ravel(), result["reference"][seen].ravel())[0, 1] > 0.9
    assert any("28 x 28" in text for text in result["warnings"]) == (operator == "rows")


def test_rows_that_were_not_taken_play_no_part(tmp_path, digit):
    first = run(digit, tmp_path / "out", "--operator", "rows", *FEW)
    other = np.full((28, 28), 0.3)
    other[first["lines"]] = DIGITS[3, first["lines"]] / 255
    second = run(saved(tmp_path / "other.npy", other), tmp_path / "out", "--operator", "rows", *FEW)
    assert second["lines"] == first["lines"] and (second["recon"] == first["recon"]).all()


def test_the_paper_preset_runs_a_diffusers_prior_with_its_settings(tmp_path, digit):
    options = ["--operator", "rows", "--preset", "paper", "--prior", GOLDEN / "diffusers-tiny"]
    result = run(digit, tmp_path / "out", *options)
    assert {"prefix": 7, "prefix-policy": "guided", "guidance": 0.12}.items() <= result[
        "settings"
    ].items()
    assert result["evaluations"] == {"forward": 4 * 75 + 100, "vjp": 4 * 75 + 100}
    assert abs(result["recon"] - result["reference"])[result["lines"]].max() < 1e-5


@pytest.mark.parametrize(
    ("policy", "lines"),
    [
        ("uniform", [0, 5, 11, 16, 22]),
        ("uniform-offset", [2, 8, 14, 19, 25]),
        ("center-out", [14, 13, 15, 12, 16]),
    ],
)
def test_the_even_masks(digit, policy, lines):
    assert score(digit, "--operator", "rows", "--budget", 5, "--policy", policy)["lines"] == lines


def test_scores_match_numpy_and_the_bounds_name_their_assumptions(digit):
    options = ["--lambda", 0.01, "--mu", 100, "--lipschitz", 0.1, "--noise", 0.02, "--epsilon", 0.5]
    result = score(digit, "--operator", "rows", "--policy", "uniform", *options)
    train = np.load(ROOT / "weights/digits/train.npy").reshape(-1, 784).astype(float)
    near = train[np.argsort(((train - DIGITS[3].ravel()) ** 2).sum(1))[:128]]
    basis = np.linalg.svd(near - near.mean(0), full_matrices=False)[2][:16].reshape(16, 28, 28)
    s = np.linalg.svd(basis[:, result["lines"]].reshape(16, -1), compute_uv=False)
    expected = {
        "rank": 16,
        "alpha": s.min(),
        "mean_singular_value": s.mean(),
        "logdet": np.log(s**2 + 1e-3).sum(),
        "observed_energy": (s**2).mean(),
        "beta": 1,
    }
    assert result["geometry"].pop("subspace") == "neighbours"
    assert result["geometry"] == pytest.approx(expected, 1e-3)
    bounds = result["stability"]
    assert bounds["tangent_bound"] == pytest.approx(
        2 * (11 * 28 * 0.02**2 + 0.5) ** 0.5 / s.min(), 1e-3
    )
    assert bounds["conditions_hold"] and "your assumptions" in bounds["note"]


def test_a_score_without_training_images_comes_from_a_cloud(scan):
    geometry = score(scan, "--policy", "poisson", *QUICK[:8])["geometry"]
    assert geometry["subspace"] == "cloud" and geometry["rank"] == 2
    assert 0 < geometry["alpha"] <= geometry["beta"] <= 1.001


def test_a_fitted_design_is_reused_from_its_file(tmp_path):
    train = saved(tmp_path / "train.npy", DIGITS[10:] / 255)
    image = saved(tmp_path / "image.npy", DIGITS[0] / 255)
    options = ["--budget", 12, "--acs", 8, "--policy", "guided", "--train", train, "--anchors", 3]
    fitted = score(image, *options, "--out", tmp_path / "fit")["lines"]
    assert (
        run(image, tmp_path / "out", "--policy", f"file:{tmp_path}/fit/mask.txt", *FEW)["lines"]
        == fitted
    )


LINES = [3, 14, 15, 16, 17, 18, 19, 30]
FLAGS = np.isin(np.arange(34), LINES)


@pytest.mark.parametrize(
    "content",
    [
        "3,14,15,16,17,18,19,30",
        "\ufeff# mine\r\n3\r\n14 15\t16\r\n17; 18, 19\r\n3.0e1\r\n",
        str(LINES),
        " ".join(map(str, 1 * FLAGS)),
        np.array(LINES),
        FLAGS,
        np.tile(FLAGS, (1, 37, 1)).astype(float),
        FLAGS.reshape(1, 1, 34, 1, 1).astype("c8"),
    ],
)
def test_a_mask_as_people_save_it(tmp_path, scan, content):
    path = tmp_path / ("mask é.txt" if isinstance(content, str) else "mask.NPY")
    with path.open("wb") as file:
        file.write(content.encode()) if isinstance(content, str) else np.save(file, content)
    result = run(scan, tmp_path / "out", "--policy", f"file:{path}", "--steps", 2)
    assert sorted(result["lines"]) == LINES and result["settings"]["acs"] == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("16 17 17", "twice"),
        ("16 17 34", "0 to 33"),
        ("16 17 x", '"x"'),
        ("16 17 2.5", "2.5"),
        ("0 1 1 0", "4 entries"),
        ("1 5 9", "calibration needs"),
        ("# none", "no line"),
        ('"16","17",#N/A,"18"', '"#N/A"'),
    ],
)
def test_a_bad_mask_is_refused(tmp_path, scan, text, cause):
    (tmp_path / "mask.txt").write_text(text)
    refuse(
        1, cause, "run", scan, "--policy", f"file:{tmp_path}/mask.txt", "--out", tmp_path / "out"
    )


@pytest.mark.parametrize(
    ("status", "cause", "options"),
    [
        (2, "--train", "--operator rows --policy guided"),
        (2, "--train", "--operator ct --policy logdet-knn"),
        (1, "28 x 28", f"--operator rows --policy guided --train {ROOT}/bench/data/digits.npy"),
        (2, "--operator ct", "--angles 10"),
        (2, '"ten"', "--operator ct --angles 0,ten"),
        (2, "--acs needs --operator mri", "--operator ct --acs 4"),
        (2, "timesteps", "--operator rows --sampler dps --steps 1001"),
        (2, "together", "--lambda 1"),
    ],
)
def test_what_cannot_be_done_is_named(tmp_path, status, cause, options):
    command = "score" if "lambda" in options else "run"
    refuse(
        status,
        cause,
        command,
        saved(tmp_path / "image.npy", phantom()),
        *options.split(),
        "--out",
        tmp_path / "out",
    )


def test_any_angles_and_detector(tmp_path, digit):
    result = run(
        digit,
        tmp_path / "out",
        "--operator",
        "ct",
        "--angles",
        "0, 12.5,90,-30",
        "--bins",
        41,
        "--budget",
        3,
        *FEW,
    )
    assert result["settings"]["angles"] == [0, 12.5, 90, -30] and len(result["lines"]) == 3


def test_the_papers_tables_run_and_resume(tmp_path):
    np.savez(tmp_path / "slices.npz", slices=[phantom(24, 128)])
    words = [
        sys.executable,
        "-m",
        "paper",
        "--quick",
        "--build",
        BUILD,
        "--out",
        tmp_path,
        "--slices",
        tmp_path,
    ]
    stamps = []
    for _ in range(2):
        subprocess.run(words, env={**os.environ, "PYTHONPATH": str(ROOT / "bench")}, check=True)
        stamps.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.npz")})
    tables = (tmp_path / "tables.md").read_text()
    assert stamps[0] == stamps[1] and tables.count("| --- |") >= 5 and "nan" not in tables
    assert len(list(tmp_path.glob("*.png"))) == 6
