"""recon, info and --train on folders."""

import json

import h5py
import numpy as np
import pytest
from program import (
    ROOT,
    centred,
    info,
    kspace_of,
    phantom,
    refuse,
    rss,
    saved,
    sightline,
    succeed,
    volume,
    write_fastmri,
)

FEW = ["--samples", 1, "--steps", 2, "--refit-maps", "off", "--threads", 1]
MASK = (np.arange(34) % 3 == 0) | (abs(np.arange(34) - 17) < 4)


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    write_fastmri(folder / "a.h5", volume(2), (30, 28), mask=MASK)
    write_fastmri(folder / "c.h5", volume(3)[2:], (32, 32), mask=MASK)
    (folder / "notes.txt").write_text("not a scan")
    return folder


def reconstruction(path):
    with h5py.File(path) as file:
        return file["reconstruction"][()]


def test_recon_leaves_an_evaluators_file_for_each(tmp_path, data):
    out = tmp_path / "out"
    succeed("recon", data, "--out", out, *FEW)
    assert sorted(path.name for path in out.iterdir()) == ["a", "a.h5", "c", "c.h5", "result.json"]
    for name, shape in (("a", (2, 30, 28)), ("c", (1, 32, 32))):
        succeed("recon", data / f"{name}.h5", "--slice", "all", "--out", tmp_path / "one", *FEW)
        alone = reconstruction(tmp_path / f"one/{name}.h5")
        assert alone.shape == shape and np.array_equal(reconstruction(out / f"{name}.h5"), alone)
        assert np.array_equal(np.load(out / name / "recon.npy"), alone)


def test_recon_goes_on_past_bad_files(tmp_path, data):
    out = tmp_path / "out"
    out.mkdir()
    (data / "b.h5").write_text("cut short")
    (out / "b.h5").write_text("earlier")
    saved(data / "c.npy", volume(1)[0] * MASK)
    done = sightline("recon", data, "--out", out, *FEW)
    assert done.returncode == 1 and f"error: 2 of 4 files failed: {data}/b.h5" in done.stderr
    assert "b.h5 is not an HDF5 file" in done.stderr and "b.h5 is still that of" in done.stderr
    assert "would both be written to c.h5" in done.stderr
    files = json.loads((out / "result.json").read_text())["files"]
    assert [file.get("volume") for file in files] == ["a.h5", None, "c.h5", None]
    assert reconstruction(out / "c.h5").shape == (1, 32, 32)


def test_recon_spares_the_scans(tmp_path, data):
    before, out = (data / "c.h5").read_bytes(), tmp_path / "out"
    refuse(1, "among the scans", "recon", data, "--out", data)
    refuse(2, "every slice", "recon", data, "--out", out, "--slice", 0)
    out.mkdir()
    (data / "c.h5").rename(out / "a.h5")
    (data / "c.h5").symlink_to(out / "a.h5")
    refuse(1, "would replace the input", "recon", data, "--out", out)
    assert (data / "c.h5").read_bytes() == before


def test_info_describes_each_file(data):
    each = [{**info(data / name)["input"], "sha256": None} for name in ("a.h5", "c.h5")]
    assert info(data)["files"] == each
    (data / "b.npy").write_text("cut short")
    done = sightline("info", data)
    assert done.returncode == 1 and f"1 of 3 files failed: {data}/b.npy" in done.stderr
    first, bad, last = json.loads(done.stdout)["files"]
    assert [first, last] == each and "b.npy" in bad["problem"]
    assert "prior" in info(ROOT / "weights/digits")


@pytest.mark.parametrize("policy", ["guided", "logdet-knn"])
def test_training_on_oversampled_files_of_several_widths(tmp_path, policy):
    """It chooses as it does from those images, cropped or padded by NumPy."""
    train, images = tmp_path / "train", []
    train.mkdir()
    for width in (30, 34, 40):
        kspace = np.stack([kspace_of(np.roll(phantom(37, width), i, 1)) for i in (-2, 0, 3)])
        with h5py.File(write_fastmri(train / f"{width}.h5", kspace, (37, 28))) as file:
            whole = np.pad(rss(file["kspace"][()]), [(0, 0), (0, 0), (2, 2)])
        images += [*whole[:, 18:55, width // 2 - 15 : width // 2 + 19]]
    scan = write_fastmri(tmp_path / "scan.h5", volume(1), (37, 28))
    words = ["score", scan, "--policy", policy, "--budget", 14, "--acs", 6, "--threads", 1]
    words += ["--cloud", 2, "--cloud-steps", 2, "--train"]
    ours, wanted = (
        json.loads(succeed(*words, source).stdout)
        for source in (train, saved(tmp_path / "images.npy", np.stack(images)))
    )
    assert ours["lines"] == wanted["lines"]
    assert ours["geometry"]["logdet"] == pytest.approx(wanted["geometry"]["logdet"], rel=1e-4)
    write_fastmri(train / "big.h5", centred(np.fft.fft2, np.ones((1, 1, 80, 34))), (80, 34))
    refuse(1, "big.h5 are 80 x 34, but the scan is 37 x 34", *words, train)
