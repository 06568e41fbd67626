import json

import numpy as np
import pytest
from program import QUICK, centred, kspace_of, phantom, refuse, rss, run, saved, succeed

FIXED = ["--policy", "equispaced", "--budget", 17, "--acs", 10, "--samples", 1, "--steps", 12]


def test_whitening_saves_a_scan_with_one_noisy_coil(tmp_path):
    rng, clean = np.random.default_rng(0), kspace_of(phantom(64, 48), 8)
    levels = np.array([0.15, *[0.005] * 7])
    noisy = clean + levels[:, None, None] * rng.standard_normal((8, 64, 96)).view(complex)
    noise = saved(
        tmp_path / "noise.npy", levels[:, None] * rng.standard_normal((8, 4000)).view(complex)
    )

    def psnr(*options):
        """Of the model's image: the picture gets the noisy coil's samples back."""
        run(saved(tmp_path / "k.npy", noisy), tmp_path, *FIXED, "--save", "complex", *options)
        error = abs(np.load(tmp_path / "complex.npy")) - rss(clean)
        return -10 * np.log10(np.mean(error[rss(clean) > 0.08] ** 2))

    plain, found, given = psnr("--whiten", "off"), psnr(), psnr("--noise-scan", noise)
    assert found > plain + 3 and abs(given - found) < 1


def test_compression_loses_nothing_of_coils_that_repeat(tmp_path, kspace):
    mix = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 8)).view(complex))[0]
    many = saved(tmp_path / "many.npy", np.tensordot(mix, kspace, 1))
    few = run(saved(tmp_path / "few.npy", kspace), tmp_path / "out", *FIXED, "--whiten", "off")
    kept = run(many, tmp_path / "out", *FIXED, "--whiten", "off", "--virtual-coils", 4)
    assert kept["settings"]["virtual-coils"] == 4 and abs(kept["recon"] - few["recon"]).max() < 0.02


def test_the_users_maps_and_scale_are_used(tmp_path, scan):
    maps = centred(np.fft.ifft2, kspace_of(np.full((37, 34), 1e3)))
    right, wrong = (
        run(
            scan,
            tmp_path / "out",
            *FIXED,
            "--scale",
            1.25,
            "--maps",
            saved(tmp_path / "maps.npy", m),
        )
        for m in (maps, maps[::-1])
    )
    assert right["calibration"]["scale"] == 1.25 and right["metrics"]["psnr_head"] > 25
    assert not any("coil maps" in text for text in right["warnings"])
    assert any("coil maps leave" in text for text in wrong["warnings"])


def test_given_maps_are_refitted_only_on_request(tmp_path):
    k, maps = kspace_of(phantom(64, 48), 8), kspace_of(np.full((64, 48), 1e3), 8)
    tilts = np.exp(0.4j * np.linspace(-1, 1, 48) * np.cos(2 * np.arange(8))[:, None, None])
    tilted = saved(tmp_path / "maps.npy", tilts * centred(np.fft.ifft2, maps))
    kept, refitted = (
        run(saved(tmp_path / "k.npy", k), tmp_path / "out", *FIXED, "--maps", tilted, *more)
        for more in ([], ["--refit-maps", "on"])
    )
    assert kept["settings"]["refit-maps"] == "off" and kept["evaluations"]["forward"] == 12
    assert refitted["metrics"]["psnr_head"] > kept["metrics"]["psnr_head"] + 1
    assert refitted["trust"]["residual"] < kept["trust"]["residual"] / 2


def test_dps_cannot_refit_maps(tmp_path, scan):
    words = ["--sampler", "dps", "--refit-maps", "on", "--out", tmp_path]
    refuse(2, "--refit-maps needs the forward sampler", "run", scan, *words)


def test_the_papers_recipe_says_that_it_reads_every_line(tmp_path, scan):
    result = run(
        scan,
        tmp_path / "out",
        "--prepare",
        "paper",
        "--policy",
        "random",
        "--samples",
        1,
        "--steps",
        2,
    )
    assert result["recon"].shape == (384, 320) and len(result["lines"]) == 53
    assert any("would not have acquired" in text for text in result["warnings"])


def test_a_head_that_folds_over_gets_a_warning_and_a_cautious_image(tmp_path):
    images = centred(np.fft.ifft2, kspace_of(phantom(64, 112), 8))
    folded = images[..., 28:84] + np.concatenate([images[..., 84:], images[..., :28]], -1)
    k = centred(np.fft.fft2, folded)
    result = run(
        saved(tmp_path / "k.npy", k),
        tmp_path / "out",
        "--budget",
        22,
        "--acs",
        16,
        "--policy",
        "poisson",
    )
    assert result["metrics"]["psnr_head"] > result["zero_filled"]["psnr_head"]
    acquired = saved(tmp_path / "acquired.npy", k * np.isin(np.arange(56), result["lines"]))
    assert "coil maps" in succeed("recon", acquired, "--steps", 2, "--out", tmp_path / "out").stderr
    whole = run(saved(tmp_path / "k.npy", centred(np.fft.fft2, images)), tmp_path / "out", *FIXED)
    assert whole["calibration"]["folded_share"] < 0.001


def test_an_acs_that_fills_the_budget_is_the_mask(tmp_path, scan):
    result = run(scan, tmp_path, *QUICK, "--acs", 14)
    assert sorted(result["lines"]) == list(range(10, 24))


@pytest.mark.parametrize("name", ["a b.pkl", "a.MAT", "a.nii.gz", "a.mrd", "sample_0.pt"])
def test_a_file_for_the_converter_names_the_command(tmp_path, name):
    (tmp_path / name).write_bytes(b"content")
    refuse(1, "sightline-convert", "run", tmp_path / name, "--out", tmp_path / "out")


def test_the_origin_labels_the_data(tmp_path, scan):
    succeed("run", scan, *FIXED, "--origin", "prior", "--out", tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["data"] == "drawn from the prior"


def test_an_object_that_spans_the_readout_does_not_fold_over(tmp_path):
    k = kspace_of(phantom(128, 48)[40:88], 8)
    result = run(saved(tmp_path / "k.npy", k), tmp_path, *FIXED)
    assert (
        not result["warnings"]
        and result["metrics"]["psnr_head"] > result["zero_filled"]["psnr_head"] + 6
    )
