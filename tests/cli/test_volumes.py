"""A report under fastMRI's convention, beside NumPy and scikit-image."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
from program import command, cropped, refuse, saved, sightline, succeed, volume, write_fastmri
from skimage.metrics import structural_similarity
from sweeps import VOLUMES, cell_folders, edit, rows, summary, sweep

GRID = [*VOLUMES, "--accel", 3, "--policy", "poisson,equispaced"]
FIRST = "evaluator/R3_poisson_zero-filled_seed0"
SCORES = ("nmse", "psnr", "ssim")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """a.h5 has blank ends, and b.h5 is tall. Both are padded, and their slices differ in level."""
    top = tmp_path_factory.mktemp("volumes")
    (data := top / "data").mkdir()
    levels = np.array([0, 1, 0.3, 0])[:, None, None, None]
    write_fastmri(data / "a.h5", volume(4, scale=1e-4) * levels, (30, 30))
    write_fastmri(data / "b.h5", volume(2, scale=1e-4) * levels[1:3], (34, 28))
    sweep(data, top / "out", *GRID)
    return data, top / "out"


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made[1], tmp_path / "out")


def read(path, name="reconstruction"):
    with h5py.File(path) as file:
        return file[name][()].astype(float)


def scores(target, images):
    side = target.shape[-1]
    target, images = cropped(target, side, side), cropped(images, side, side)
    error, peak = (target - images) ** 2, target.max()
    ssim = [
        structural_similarity(*pair, data_range=peak) for pair in zip(target, images, strict=True)
    ]
    return [error.sum() / (target**2).sum(), 10 * np.log10(peak**2 / error.mean()), np.mean(ssim)]


def assert_scored(row, target, path):
    expected = scores(target, read(path))
    assert [float(row[name]) for name in SCORES] == pytest.approx(expected, rel=1e-5)


def files(out):
    return {str(p.relative_to(out)): p.stat().st_ino for p in out.glob("evaluator/**/*.*")}


def test_volumes_and_tables_are_scored_as_fastmri_does(made):
    data, out = made
    found = rows(out, "volumes.csv")
    assert ",".join(found[0]) == "file,accel,policy,solver,seed,nmse,psnr,ssim,slices"
    assert [row["slices"] for row in found] == ["4", "4", "2", "2"]
    for row, name in zip(found, ["a.h5", "a.h5", "b.h5", "b.h5"], strict=True):
        folder = "evaluator/R{accel}_{policy}_{solver}_seed{seed}".format(**row)
        assert_scored(row, read(data / name, "reconstruction_rss"), out / folder / name)
    report = summary(out)
    (group,) = report["groups"]
    assert (report["unit"], group["volumes"], group["slices"]) == ("volume", 2, 6)
    assert report["cells"] == {"total": 12, "done": 12, "failed": 0, "missing": 0}
    for i, arm in enumerate(group["arms"]):
        expected = [np.mean([float(row[name]) for row in found[i::2]]) for name in SCORES]
        assert [arm[name]["mean"] for name in SCORES] == pytest.approx(expected)
        assert f"| {expected[0]:.5f} ± " in (out / "tables.md").read_text()


def test_the_scored_image_is_the_one_with_the_expected_noise(made, out):
    def add_figures(result):
        result.update(recon_metrics={"nrmse": 0.25, "psnr": 21, "ssim": 0.5})
        result["settings"]["acceleration"] = 2.75

    cells = [cell_folders(out)["b.h5", n][0] for n in (0, 1)]
    images = [np.hypot(np.load(cell / "recon.npy"), np.float32(1e-5)) for cell in cells]
    for cell, image in zip(cells, images, strict=True):
        np.save(cell / "expected_rss.npy", image)
        edit(cell / "result.json", add_figures)
    succeed("report", out)
    assert (read(out / FIRST / "b.h5") == images).all()
    target = read(made[0] / "b.h5", "reconstruction_rss")
    assert_scored(rows(out, "volumes.csv")[2], target, out / FIRST / "b.h5")
    table = rows(out)
    added = ("acceleration", "recon_nrmse", "recon_psnr", "recon_ssim")
    assert [table[8][name] for name in added] == ["2.75", "0.25", "21", "0.5"]
    mean = (2.75 + float(table[2]["acceleration"])) / 2
    assert summary(out)["groups"][0]["arms"][0]["acceleration"] == pytest.approx(mean)
    assert "noise of the samples not taken, and no anatomy" in (out / "tables.tex").read_text()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (shutil.rmtree, "1 of its 2 slices"),
        (lambda cell: (cell / "reference.npy").unlink(), "reference.npy"),
        (lambda cell: (cell / "reference.npy").write_text("cut"), "not a .npy"),
        (lambda cell: np.save(cell / "reference.npy", np.ones((28, 34))), "size"),
        (lambda cell: np.save(cell / "reference.npy", np.full((34, 28), np.nan)), "NaN"),
    ],
)
def test_a_volume_is_whole_or_has_no_score_and_no_file(out, harm, cause):
    harm(cell_folders(out)["b.h5", 1][0])
    succeed("report", out)
    found, report = rows(out, "volumes.csv"), summary(out)
    assert [bool(row["psnr"]) for row in found] == [True, True, False, True]
    assert len(files(out)) == 3 and not (out / FIRST / "b.h5").exists()
    assert cause in report["volumes"]["problems"][0]["status"]
    assert "1 of 4 volumes have no score" in (out / "tables.md").read_text()
    means = [arm["psnr"]["mean"] for arm in report["groups"][0]["arms"]]
    assert means == pytest.approx([float(row["psnr"]) for row in found[:2]])


def test_only_what_changed_is_done_again(out):
    before, table = files(out), rows(out, "volumes.csv")
    whole = (out / FIRST / "a.h5").read_bytes()
    (out / FIRST / "a.h5").write_bytes(whole[:2000])
    succeed("report", out)
    assert [name for name, inode in files(out).items() if inode != before[name]] == [
        f"{FIRST}/a.h5"
    ]
    assert rows(out, "volumes.csv") == table and (out / FIRST / "a.h5").stat().st_size == len(whole)


def test_another_grid_removes_our_stale_files_and_spares_the_users(made, out):
    shutil.copytree(out / FIRST, out / "evaluator/kept")
    (out / FIRST / "mine.h5").write_text("mine")
    theirs = {"evaluator/kept/a.h5", "evaluator/kept/b.h5", f"{FIRST}/mine.h5"}
    options = [*VOLUMES, "--policy", "random", "--budget", "12,14", "--slice", "2,1"]
    sweep(made[0] / "a.h5", out, *options)
    ours = [f"evaluator/{n}lines_random_zero-filled_seed0/a.h5" for n in (12, 14)]
    assert set(files(out)) == {*theirs, *ours} and len(list(out.glob("evaluator/*"))) == 4
    for row, name, budget in zip(rows(out, "volumes.csv"), ours, ("12", "14"), strict=True):
        assert list(row.items())[-2:] == [("slices", "2"), ("budget", budget)]
        assert_scored(row, read(made[0] / "a.h5", "reconstruction_rss")[1:3], out / name)
    sweep(made[0] / "a.h5", out, *options, "--convention", "paper")
    assert set(files(out)) == theirs and not (out / "volumes.csv").exists()


@pytest.mark.parametrize("name", ["volumes.csv", f"{FIRST}/b.h5"])
def test_no_file_of_the_users_is_replaced(out, name):
    (out / name).write_text("mine")
    refuse(1, f"no sweep wrote {out / name}", "report", out)
    assert (out / name).read_text() == "mine"


def test_the_users_volumes_csv_matters_only_under_this_convention(tmp_path, scan):
    (tmp_path / "volumes.csv").write_text("mine")
    refuse(1, "no sweep wrote", "sweep", scan, *GRID, "--out", tmp_path)
    assert not (tmp_path / "cells").exists()
    sweep(scan, tmp_path, *GRID, "--convention", "paper")
    assert (tmp_path / "volumes.csv").read_text() == "mine"


def test_inputs_of_one_name_keep_apart(made, tmp_path):
    for folder in ("x/val", "y/val"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(made[0] / "b.h5", tmp_path / "x/val")
    write_fastmri(tmp_path / "y/val/b.h5", volume(1), (30, 30))
    saved(tmp_path / "y/val/b.npy", volume(1))
    words = [*GRID, "--policy", "poisson", "--out", "out"]
    succeed("sweep", "x/val", "y/val", *words, cwd=tmp_path)
    assert {name: read(tmp_path / "out" / name).shape for name in files(tmp_path / "out")} == {
        f"{FIRST}/val/b.h5": (2, 34, 28),
        f"{FIRST}/val_2/b.h5": (1, 30, 30),
        f"{FIRST}/val_2/b.npy.h5": (1, 37, 34),
    }


def test_cells_that_kept_no_reference_report_by_slice_and_say_so(out):
    for path in out.glob("cells/*/*/*/reference.npy"):
        path.unlink()
    succeed("report", out)
    report, table = summary(out), rows(out)
    assert report["unit"] == "slice" and "kept no reference" in (out / "report.html").read_text()
    assert {row["status"] for row in table} == {"ok"} and report["groups"][0]["slices"] == 4
    expected = np.mean([float(row["psnr"]) for row in table[::2] if row["psnr"]])
    assert report["groups"][0]["arms"][0]["psnr"]["mean"] == pytest.approx(expected)


def test_a_file_that_cannot_be_read_has_a_row(tmp_path):
    (tmp_path / "cut.npy").write_text("cut")
    inputs = tmp_path / "cut.npy", saved(tmp_path / "whole.npy", volume(1))
    assert sightline("sweep", *inputs, *GRID, "--out", tmp_path / "out").returncode == 1
    assert [row["slices"] for row in rows(tmp_path / "out", "volumes.csv")] == ["0", "0", "1", "1"]


def test_reports_at_once_give_what_one_gives(made, out):
    shutil.rmtree(out / "evaluator")
    reports = [subprocess.Popen(command("report", out)) for _ in range(6)]
    assert [report.wait() for report in reports] == [0] * 6
    assert rows(out, "volumes.csv") == rows(made[1], "volumes.csv")
    assert all((read(out / name) == read(made[1] / name)).all() for name in files(made[1]))
    assert files(out).keys() == files(made[1]).keys()
