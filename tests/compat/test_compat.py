"""What was written against a release keeps working, and what it stored still opens."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from program import BUILD, GOLDEN, refuse, succeed
from sweeps import rows, stamps

RELEASES = sorted(Path(__file__).parent.glob("*.*.*/"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def output(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def lost_keys(old, new):
    if not isinstance(old, dict):
        return [] if old is None or isinstance(new, type(old)) else ["its type"]
    return [
        f"{key}.{lost}"
        for key in old
        for lost in (lost_keys(old[key], new[key]) if key in new else [""])
    ]


def test_its_commands_write_all_that_they_wrote(tmp_path, release):
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    output(release / "commands.sh", release, cwd=tmp_path, env=environment)
    records = [*release.glob("made/*/result.json"), release / "made/sweep/summary.json"]
    assert len(records) == 9
    for path in records:
        now = tmp_path / path.relative_to(release / "made")
        old, new = (json.loads(file.read_text()) for file in (path, now))
        old.pop("hardware", None)  # a summary's keys name the machine
        assert not lost_keys(old, new), path
        if "metrics" in old:
            assert new["metrics"]["psnr"] > old["metrics"]["psnr"] - 0.1, path
    for path in (release / "made/result").iterdir():
        assert (tmp_path / "result" / path.name).exists()
        if path.suffix == ".npy":
            assert np.load(tmp_path / "result" / path.name).shape == np.load(path).shape
    old, new = (list(rows(top / "sweep")[0]) for top in (release / "made", tmp_path))
    assert new[: len(old)] == old and len((tmp_path / "next.txt").read_text().split()) == 3


def test_its_c_program_runs(tmp_path, release):
    library = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsightline"]
    output("cc", release / "program.c", *library, "-o", tmp_path / "program")
    printed = output(tmp_path / "program", release / "scan.npy", tmp_path / "out")
    assert printed == (release / "made/program.txt").read_text()


def test_its_python_script_runs(release):
    printed = output(sys.executable, release / "script.py", release)
    assert printed == (release / "made/script.txt").read_text()


def test_its_prior_and_its_results_serve_as_inputs(tmp_path, release):
    succeed("verify", release / "prior", GOLDEN / "edm-tiny/case.safetensors")
    made = release / "made/result"
    words = ["--policy", f"file:{made}/mask.txt", "--reference", made / "reference.npy"]
    succeed("run", release / "scan.npy", *words, "--steps", 4, "--out", tmp_path)
    assert (tmp_path / "mask.txt").read_text() == (made / "mask.txt").read_text()


def test_its_sweep_reports_before_and_after_a_new_command_joins_it(tmp_path, release):
    sweep = shutil.copytree(release / "made/sweep", tmp_path / "sweep")
    released, kept = rows(sweep), stamps(sweep)
    (sweep / "results.csv").unlink()
    succeed("report", sweep)
    table = rows(sweep)
    assert len(kept) == 4
    for old, new in zip(released, table, strict=True):
        assert list(new.items())[: len(old)] == list(old.items())

    shutil.copy(release / "scan.npy", tmp_path)
    command = json.loads((sweep / "sweep.json").read_text())["command"].split()[1:]
    said = succeed(*command, cwd=tmp_path).stderr
    assert "4 new" in said and f"`sightline report sweep/earlier/{release.name}`" in said
    assert len(stamps(sweep)) == 8 and kept.items() <= stamps(sweep).items()
    earlier = sweep / "earlier" / release.name
    succeed("report", earlier)
    assert rows(earlier) == table != rows(sweep)
    assert "warning" not in succeed(*command, cwd=tmp_path).stderr
    refuse(2, "can only be reported", *command[:-1], earlier, cwd=tmp_path)
