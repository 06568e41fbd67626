import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import h5py
import ismrmrd
import nibabel
import numpy as np
import pytest
from program import GOLDEN, HEADER, SHARED, centred, info, succeed
from safetensors.numpy import load_file
from scipy.io import savemat

from sightline.convert.__main__ import main

SNAPSHOT = GOLDEN / "edm-tiny/network-snapshot.pkl"


@pytest.fixture
def convert(tmp_path, monkeypatch):
    def call(path, *options):
        monkeypatch.setattr(
            sys, "argv", ["sightline-convert", str(path), str(tmp_path / "out"), *options]
        )
        main()
        return tmp_path / "out"

    return call


def test_a_snapshot_converts_with_numpy_alone_and_verifies(tmp_path):
    for name in ("torch", "scipy", "h5py", "safetensors", "nibabel"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    scripts, environment = Path(sys.executable).parent, os.environ | {"PYTHONPATH": str(tmp_path)}
    said = subprocess.check_output(
        [scripts / "sightline-convert", SNAPSHOT, "prior"], cwd=tmp_path, env=environment, text=True
    )
    assert "124,570 parameters" in said and "widths [8, 8, 16, 16]" in said
    subprocess.run(
        [scripts / "sightline", "verify", "prior", SNAPSHOT.with_name("case.safetensors")],
        cwd=tmp_path,
        check=True,
    )
    ours, golden = (
        load_file(folder / "model.safetensors") for folder in (tmp_path / "prior", SNAPSHOT.parent)
    )
    assert ours.keys() == golden.keys() and all((ours[name] == golden[name]).all() for name in ours)


def test_no_code_in_a_file_is_run(tmp_path, convert):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"ema": Planted()}))
    with pytest.raises(SystemExit, match="error: "):
        convert(tmp_path / "a.pkl")
    assert [path.name for path in tmp_path.iterdir()] == ["a.pkl"]


def test_a_damaged_snapshot_ends_in_a_message(tmp_path, convert):
    rng, good, refused = random.Random(0), SNAPSHOT.read_bytes(), 0
    for attempt in range(40):
        bad = bytearray(good[: rng.randrange(len(good))] if attempt % 4 == 0 else good)
        for _ in range(8):
            bad[rng.randrange(len(bad))] = rng.randrange(256)
        (tmp_path / "a.pkl").write_bytes(bad)
        try:
            assert (convert(tmp_path / "a.pkl") / "config.json").exists()
        except SystemExit as stop:
            refused += str(stop).startswith("error: ")
    assert refused >= 10


def save_matlab_73(path, name, shown):
    """The array is as HDF5 shows it."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file[name] = np.ascontiguousarray(shown, complex).view([("real", "f8"), ("imag", "f8")])
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def test_both_matlab_formats(tmp_path, convert, kspace):
    stored = kspace.transpose(1, 2, 0).astype(complex)
    savemat(tmp_path / "old.MAT", {"k": stored, "note": "text", "te": 3.0}, appendmat=False)
    save_matlab_73(tmp_path / "new.mat", "k", stored.T)
    for name in ("old.MAT", "new.mat"):
        assert (np.load(convert(tmp_path / name) / "kspace.npy") == kspace).all()
    savemat(tmp_path / "first.mat", {"k": kspace})
    with pytest.raises(SystemExit, match="--axes"):
        convert(tmp_path / "first.mat")
    assert (
        np.load(convert(tmp_path / "first.mat", "--axes", "crp") / "kspace.npy") == kspace
    ).all()


@pytest.mark.parametrize(
    ("file", "name", "frames", "options"),
    [
        ("a.mat", "kspace_full", (2, 3), []),
        ("a.mat", "kspace", (6, 1), []),
        ("a.mat", "kus", (6,), []),
        ("a.mat", "data", (2, 3), ["--axes", "rpcst"]),
        ("a.mat", "data", (2, 3), ["--axes", "tscpr"]),
        ("a.h5", "kspace_full", (2, 3), []),
        ("a.h5", "data", (2, 3), ["--axes", "tscpr"]),
    ],
)
def test_cmrxrecons_frames_become_slices(tmp_path, convert, kspace, file, name, frames, options):
    slices = np.arange(1, 7).reshape(6, 1, 1, 1) * kspace
    shown = slices.reshape(*frames, *kspace.shape).swapaxes(-1, -2)
    out = convert(save_matlab_73(tmp_path / file, name, shown), *options)
    assert np.array_equal(np.load(out / "kspace.npy"), slices)


def test_frames_of_one_coil_are_not_taken_for_coils(tmp_path, convert, kspace, capsys):
    shown = (kspace * (np.arange(34) % 3 != 1)).reshape(2, 2, 37, 34).swapaxes(-1, -2)
    out = convert(save_matlab_73(tmp_path / "a.mat", "kspace_single_sub04", shown))
    assert "next: sightline recon" in capsys.readouterr().out
    found = info(out / "kspace.h5")["input"]
    assert (found["slices"], found["coils"], found["height"]) == (4, 1, 37)


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "name its axes"), (["--axes", "rpc"], "names 3 axes"), (["--axes", "rpxc"], "once each")],
)
def test_doubtful_or_wrong_axes_are_refused(tmp_path, convert, options, cause):
    with pytest.raises(SystemExit, match=cause):
        convert(save_matlab_73(tmp_path / "a.mat", "kspace", np.ones((3, 10, 16, 16))), *options)


def test_nifti_is_turned_upright_however_it_is_stored(tmp_path, convert):
    values = np.zeros((6, 8, 5), np.int16)
    values[-1, -1, 0] = 7  # right, anterior, lowest
    image = nibabel.Nifti1Image(values, np.diag([1, 1, 3, 1]))
    for order in ([[0, 1], [1, 1], [2, 1]], [[2, -1], [0, -1], [1, 1]]):
        nibabel.save(image.as_reoriented(np.array(order)), tmp_path / "a.nii.gz")
        found = np.load(convert(tmp_path / "a.nii.gz") / "image.npy")
        assert found.shape == (5, 8, 6) and found[0, 0, 0] == 7


def test_ismrmrd_in_3d_out_of_order_with_a_noise_scan(tmp_path, convert, kspace):
    slices = np.stack([kspace * (1 + z) for z in range(4)])
    whole = np.fft.fftshift(
        np.fft.fft(np.fft.ifftshift(slices, 0), axis=0, norm="ortho"), 0
    ).astype("c8")
    noise = np.random.default_rng(0).standard_normal((4, 128), "f4").view("c8")
    with ismrmrd.Dataset(tmp_path / "a.mrd") as data:
        data.write_xml_header(HEADER.format(37, 34, 37, 34, 33, 17))
        line = ismrmrd.Acquisition.from_array(noise)
        line.set_flag(ismrmrd.ACQ_IS_NOISE_MEASUREMENT)
        data.append_acquisition(line)
        for index in np.random.default_rng(0).permutation(4 * 34):
            line = ismrmrd.Acquisition.from_array(
                whole[index // 34, ..., index % 34], center_sample=18
            )
            line.idx.kspace_encode_step_2, line.idx.kspace_encode_step_1 = divmod(index, 34)
            data.append_acquisition(line)
    out = convert(tmp_path / "a.mrd")
    with h5py.File(out / "kspace.h5") as file:
        assert abs(centred(np.fft.ifft2, file["kspace"][()] - slices)).max() < 1e-5
    assert (np.load(out / "noise.npy") == noise).all()
    assert info(out / "kspace.h5", "--noise-scan", out / "noise.npy")["input"]["own_noise"]


@pytest.mark.skipif(not SHARED.exists(), reason="the measured scans are not here")
@pytest.mark.parametrize(
    "name",
    [
        "kspace/brain_16coil_v73.mat",
        "kspace/se_t1_sag_data.mat",
        "kspace/phantom_tse3d.mrd",
        "formats/ms_20_T1W.nii.gz",
        "formats/anatomical.nii",
    ],
)
def test_files_as_their_makers_wrote_them(tmp_path, convert, capsys, name):
    convert(SHARED / name)
    words = capsys.readouterr().out.splitlines()[-1].split()[2:-2]
    succeed(
        *words,
        "--accel",
        2,
        "--policy",
        "equispaced",
        "--samples",
        1,
        "--steps",
        8,
        "--out",
        tmp_path,
    )
    result = json.loads((tmp_path / "result.json").read_text())
    # The crop in anatomical.nii fills the field of view, where no coil maps can be found.
    better = result["metrics"]["psnr_head"] > result["zero_filled"]["psnr_head"]
    assert better or (
        "anatomical" in name and any("coil maps" in text for text in result["warnings"])
    )
