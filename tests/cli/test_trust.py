import json

import numpy as np
from PIL import Image
from program import ROOT, kspace_of, phantom, refuse, run, saved, succeed

BRAIN = np.asarray(Image.open(ROOT / "bench/data/colin27_t1.png")).astype("f4")
SMALL = ["--cloud", 4, "--cloud-steps", 6]


def test_the_split_is_the_null_space_for_rows(tmp_path):
    digit = np.load(ROOT / "bench/data/digits.npy")[3]
    result = run(
        saved(tmp_path / "d.npy", digit), tmp_path, "--operator", "rows", "--policy", "uniform"
    )
    filled, determined = (np.load(tmp_path / f"{name}.npy") for name in ("filled", "determined"))
    taken = np.isin(np.arange(28), result["lines"])
    assert abs(filled + determined - result["recon"]).max() < 1e-3
    assert abs(filled[taken]).max() < 0.2 and abs(determined[~taken] - 127.5).max() < 1e-3


def test_the_interval_covers_a_brain_and_widens_with_r(tmp_path):
    found = []
    for accel in (4, 6):
        result = run(
            saved(tmp_path / "b.npy", BRAIN), tmp_path, "--accel", accel, "--policy", "poisson"
        )
        inside, interval = 0.08 * BRAIN.max() < BRAIN, np.load(tmp_path / "interval.npy")
        assert 0.8 < np.mean((abs(result["recon"] - BRAIN) <= interval)[inside]) < 0.98
        assert not result["warnings"]
        found.append(
            [interval.mean(), result["trust"]["predicted_nrmse"], result["trust"]["filled_share"]]
        )
    assert (np.diff(found, axis=0) > 0).all()


def test_next_predicts_the_error_that_recon_would_have(tmp_path):
    k, errors = kspace_of(BRAIN[::3, ::3] / 255), []
    middle = k.shape[2] // 2
    for step in (6, 3):
        taken = (abs(np.arange(k.shape[2]) - middle) < 7) | (np.arange(k.shape[2]) % step == 0)
        words = [saved(tmp_path / "k.npy", k * taken), "--last-line", k.shape[2] - 1, "--out"]
        done = succeed("next", *words, tmp_path / "next", "--add", 2, *SMALL)
        succeed("recon", *words, tmp_path / "recon")
        named, made = (
            json.loads((tmp_path / n / "result.json").read_text()) for n in ("next", "recon")
        )
        errors.append(named["trust"]["predicted_nrmse"])
        assert errors[-1] == made["trust"]["predicted_nrmse"]
        assert f"{errors[-1]:.3g}" in done.stderr and len(done.stdout.split()) == 2
    assert errors[0] > errors[1] > 0
    quick = succeed("next", *words, tmp_path / "next", "--add", 2, *SMALL, "--samples", 1)
    assert quick.stdout == done.stdout and "predicted" not in quick.stderr


def test_a_target_stops_at_the_first_round_that_meets_it(tmp_path):
    options = [
        saved(tmp_path / "b.npy", BRAIN[60:100, :96]),
        tmp_path,
        "--budget",
        60,
        "--acs",
        12,
        "--rounds",
        4,
        *SMALL,
    ]
    loose, strict = (run(*options, "--target-nrmse", target) for target in (0.5, 1e-4))
    assert len(loose["lines"]) == 24 and strict["lines"][:24] == loose["lines"]
    assert len(strict["lines"]) == 60 and any(
        "budget ran out" in text for text in strict["warnings"]
    )
    between = (loose["trust"]["predicted_nrmse"] + strict["trust"]["predicted_nrmse"]) / 2
    middle = run(*options, "--target-nrmse", between)
    assert 24 < len(middle["lines"]) < 60 and middle["trust"]["predicted_nrmse"] <= between
    refuse(
        2,
        "adaptive",
        "run",
        options[0],
        "--out",
        tmp_path,
        "--target-nrmse",
        0.1,
        "--policy",
        "poisson",
    )


def test_digits_under_the_brain_prior_get_a_warning(tmp_path):
    for digit in np.load(ROOT / "bench/data/digits.npy")[:4]:
        result = run(saved(tmp_path / "d.npy", digit), tmp_path, "--accel", 2, *SMALL)
        assert any("unlike the prior" in text for text in result["warnings"]), result["trust"]


def test_lines_that_the_coils_cannot_explain_get_a_warning(tmp_path):
    k = kspace_of(phantom(48, 48), 8)
    k[..., :12] += 0.5 * np.random.default_rng(0).standard_normal((8, 48, 12))
    result = run(
        saved(tmp_path / "k.npy", k), tmp_path, "--accel", 1.2, "--acs", 14, "--policy", "random"
    )
    assert any("times the noise" in text for text in result["warnings"]), result["trust"]
