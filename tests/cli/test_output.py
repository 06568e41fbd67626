"""Writing a result loses nothing of the user's, and leaves nothing of an earlier one."""

import shutil

import numpy as np
import pytest
from program import ROOT, phantom, refuse, saved, succeed, volume, write_fastmri

FEW = ["--samples", 2, "--steps", 2]
FIXED = ["--policy", "equispaced", "--budget", 14, *FEW]
SAMPLE = ["sample", "--samples", 1, "--steps", 2, "--height", 8, "--width", 8]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def result(tmp_path, scan, baseline):
    return shutil.copytree(scan.parent / "out", tmp_path / "result")


@pytest.mark.parametrize("option", ["--maps", "--reference", "--noise-scan", "--train"])
def test_a_side_file_is_not_replaced(tmp_path, scan, kspace, option):
    side = saved(tmp_path / "reference.npy", kspace)
    before = contents(tmp_path)
    refuse(1, "would replace the input", "run", scan, option, side, "--out", tmp_path)
    assert contents(tmp_path) == before


def test_the_scan_is_not_replaced_under_any_name(tmp_path, kspace):
    (tmp_path / "out").mkdir()
    (tmp_path / "link.npy").symlink_to(saved(tmp_path / "out/recon.npy", kspace))
    before = contents(tmp_path / "out")
    for data in ("out/recon.npy", "link.npy"):
        refuse(1, "out/recon.npy", "run", data, "--out", "out/../out", cwd=tmp_path)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    "options",
    [
        ["--train", "."],
        ["--prefix-policy", "file:mask.txt"],
        ["--policy", "file:mask.txt", "--mask-base", 1],
    ],
)
def test_an_earlier_result_that_is_an_input_is_not_replaced(scan, result, options):
    refuse(1, "would replace the input", "run", scan, *options, "--out", ".", cwd=result)


def test_an_input_that_comes_back_the_same_stays(scan, result, baseline):
    (result / "mask.txt").write_text(f"# mine\n{baseline['lines']}\n")
    before = contents(result)
    own = ["--policy", "file:mask.txt", "--reference", "reference.npy"]
    succeed("run", scan, *own, *FEW, "--out", ".", cwd=result)
    changed = {name for name, data in contents(result).items() if data != before[name]}
    assert "recon.npy" in changed and not changed & {"mask.txt", "reference.npy"}


def test_a_reference_that_would_lose_slices_is_not_replaced(tmp_path):
    data, out = saved(tmp_path / "volume.npy", volume(2)), tmp_path / "out"
    succeed("run", data, "--slice", "all", *FIXED, "--out", out)
    before = contents(out)
    own = ["--reference", out / "reference.npy", "--quiet"]
    refuse(1, "would replace the input", "run", data, *own, *FIXED, "--out", out)
    assert contents(out) == before


def test_an_earlier_results_files_go_and_the_users_stay(result):
    (result / "notes.txt").write_text("mine")
    saved(result / "std.npy", phantom())
    succeed(*SAMPLE, "--out", result)
    kept = {"notes.txt", "std.npy"}
    assert set(contents(result)) == kept | {"result.json", "samples.npy", "figure.png"}


def test_a_result_of_the_first_release_goes_but_for_an_input(tmp_path):
    out = shutil.copytree(ROOT / "tests/compat/0.3.0/made/result", tmp_path / "out")
    succeed("score", out / "recon.npy", "--cloud", 2, "--cloud-steps", 2, "--out", out)
    assert set(contents(out)) == {"result.json", "mask.txt", "recon.npy"}


def test_nothing_goes_without_a_record_of_ours(result):
    (result / "result.json").write_text('{"trust": 1, "metrics": 2}')
    before = set(contents(result))
    succeed(*SAMPLE, "--out", result)
    assert set(contents(result)) == before | {"samples.npy"}


def test_volumes_gather_in_one_folder(tmp_path, result):
    for name in ("a.h5", "b.h5"):
        data = write_fastmri(tmp_path / name, volume(1), (32, 32))
        succeed("run", data, "--slice", "all", *FIXED, "--out", result)
    assert {"a.h5", "b.h5"} <= set(contents(result)) and not (result / "mask.txt").exists()
    assert np.load(result / "recon.npy").shape == (1, 32, 32)


@pytest.mark.parametrize("name", ["results.csv", "report.html", "summary.json"])
def test_a_sweep_replaces_no_file_of_the_users(tmp_path, scan, name):
    (tmp_path / name).write_text("mine")
    refuse(1, f"no sweep wrote {tmp_path / name}", "sweep", scan, *FIXED, "--out", tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_nor_does_its_report(tmp_path, scan):
    succeed("sweep", scan, *FIXED, "--out", tmp_path)
    (tmp_path / "results.csv").write_text("mine")
    refuse(1, "no sweep wrote", "report", tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"
