import json
import resource
import shutil
import signal
import subprocess

import pytest
from program import (
    GOLDEN,
    QUICK,
    ROOT,
    command,
    info,
    refuse,
    run,
    saved,
    sightline,
    succeed,
    volume,
)


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("--colour", ["--colour", "red"]),
        ("--accel needs a value", ["--accel"]),
        ('not "6,5"', ["--accel", "6,5"]),
        ('not "nan"', ["--accel", "nan"]),
        ("--accel", ["--accel", 0.5]),
        ("not both", ["--accel", 2, "--budget", 10]),
        ("budget is 35 lines", ["--budget", 35]),
        ("budget is 0 lines", ["--accel", 100]),
        ("exceed the budget", ["--budget", 10, "--acs", 12]),
        ("exceed the budget", ["--preset", "paper"]),
        ("prefix of 20", ["--budget", 10, "--prefix", 20]),
        ("--cloud", ["--cloud", 1]),
        ("whole number", ["--steps", 2.5]),
        ("local|logdet", ["--policy", "best"]),
        ("is k-space", ["--noise", 0.1]),
        ("--slice is 1", ["--slice", 1]),
        ("cuda[:N]", ["--device", "gpu"]),
        ('"second.npy"', ["second.npy"]),
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(tmp_path, scan, cause, options):
    refuse(2, cause, "run", scan, "--out", tmp_path / "out", *options)
    assert not list(tmp_path.iterdir())


def test_missing_words_are_named_and_help_lists_the_options(scan):
    refuse(2, "name a command")
    refuse(2, '"walk"', "walk")
    refuse(2, "--out", "run", scan)
    assert "--accel R" in succeed("run", "--help").stdout
    assert "verify" in succeed("--help").stdout


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("2 channels", ["--prior", GOLDEN / "diffusers-tiny"]),
        ("not a folder", ["--prior", "absent"]),
        ("--memory", ["--memory", 0.001]),
        ("diverged", ["--sampler", "dps", "--guidance", 1e9]),
    ],
)
def test_a_failed_run_exits_1_and_writes_nothing(tmp_path, scan, cause, options):
    refuse(1, cause, "run", scan, "--out", tmp_path / "out", "--quiet", *QUICK, *options)
    assert not list(tmp_path.iterdir())


def test_a_diverged_cloud_is_named_in_its_own_round(tmp_path, scan):
    prior = shutil.copytree(ROOT / "weights/mri", tmp_path / "prior")
    weights = bytearray((prior / "model.safetensors").read_bytes())
    start = 8 + int.from_bytes(weights[:8], "little")
    first, end = json.loads(weights[8:start])["head.bias"]["data_offsets"]
    weights[start + first : start + end] = b"\xff\x7b" * ((end - first) // 2)  # 65504
    (prior / "model.safetensors").write_bytes(weights)
    done = sightline("run", scan, "--prior", prior, "--out", tmp_path / "out", *QUICK)
    assert done.returncode == 1 and "diverged" in done.stderr and "cloud 2/3" not in done.stderr


def test_a_gpu_that_is_not_there_is_one_line(tmp_path, scan):
    absent = len(info()["devices"]) - 1
    refuse(1, "no GPU", "run", scan, "--out", tmp_path, "--device", f"cuda:{absent}")


def test_an_output_that_cannot_be_written_is_refused_before_the_work(scan):
    refuse(1, str(scan), "run", scan, "--out", scan / "out")


def test_a_full_disk_keeps_the_earlier_result(tmp_path, scan):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    run(scan, tmp_path, *QUICK)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    options = ["--out", tmp_path, "--quiet", "--seed", 1, *QUICK]
    refuse(1, "figure.png", "run", scan, *options, preexec_fn=limit)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_leaves_nothing(tmp_path, scan, number):
    words = command("run", scan, "--out", tmp_path / "out", *QUICK, "--steps", 10000)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "the run needs" in process.stderr.readline()
        assert "cloud" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait(60) == 1
    assert not list(tmp_path.iterdir())


def test_a_signal_stops_a_volume_inside_its_first_slice(tmp_path):
    data = saved(tmp_path / "volume.npy", volume(2))
    # Too few calibration lines give a warning, by which we know that the slice has begun.
    endless = [*QUICK, "--acs", 4, "--steps", 10000, "--samples", 64]
    words = command("run", data, "--slice", "all", "--out", tmp_path / "out", *endless)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "calibration lines" in process.stderr.readline()
            process.terminate()
            assert process.wait(10) == 1 and "slice 0: cancelled" in process.stderr.read()
        finally:
            process.kill()
    assert not (tmp_path / "out").exists()
