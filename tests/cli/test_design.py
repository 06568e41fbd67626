"""One mask for a volume or a set, and lines for a region."""

import json

import numpy as np
import pytest
from PIL import Image
from program import QUICK, kspace_of, phantom, refuse, run, saved, succeed, volume, write_fastmri
from sweeps import cell_folders, sweep

CHOOSING = ["--budget", 14, "--acs", 8, "--cloud", 3, "--cloud-steps", 3]


def record(out):
    return json.loads((out / "result.json").read_text())


def design(out, *words):
    succeed("design", *words, *CHOOSING, "--out", out)
    return record(out)


def disc(row=18, column=12):
    y, x = np.indices(phantom().shape)
    return (np.hypot(y - row, x - column) < 4).astype("f4")


def test_a_set_of_one_slice_gets_that_slices_lines(tmp_path, kspace, scan, baseline):
    copies = saved(tmp_path / "copies.npy", np.stack([kspace, 0 * kspace, 4 * kspace]))
    assert design(tmp_path / "one", scan)["lines"] == baseline["lines"]
    both = design(tmp_path / "copies", copies)
    assert both["lines"] == baseline["lines"]
    assert [place["slice"] for place in both["designs"][0]["places"]] == [0, 2]
    again = run(scan, tmp_path, *QUICK, "--policy", f"file:{tmp_path / 'one/mask.txt'}")
    assert np.array_equal(again["recon"], baseline["recon"])


def test_every_way_to_a_volumes_design_gives_one_mask(tmp_path):
    data, options = saved(tmp_path / "v.npy", volume(3)), [*QUICK, "--design", "volume"]
    lines = design(tmp_path / "set", data)["lines"]
    whole = run(data, tmp_path / "all", *options, "--slice", "all")
    assert [part["lines"] for part in whole["slices"]] == [lines] * 3
    one = run(data, tmp_path / "one", *options, "--slice", 2)
    assert one["lines"] == lines and one["design"]["slices"] == [0, 1, 2]
    assert one["settings"]["design"] == "volume" and np.array_equal(one["recon"], whole["recon"][2])
    assert len(sweep(data, tmp_path / "sweep", *QUICK, "--design", "volume,slice")) == 6
    cells = cell_folders(tmp_path / "sweep").values()
    shared, own = zip(*([record(cell)["lines"] for cell in pair] for pair in cells), strict=True)
    assert list(shared) == [lines] * 3 and len({*map(tuple, own)}) > 1


def test_a_set_gets_a_mask_for_each_width_and_only_lines_that_all_files_have(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    write_fastmri(data / "a.h5", volume(5), (30, 28), empty=2)
    write_fastmri(data / "b.h5", volume(4), (30, 28), empty=8)
    wide = saved(data / "c.npy", kspace_of(phantom(37, 40)))
    (data / "d.h5").write_text("cut short")
    found = design(out, data, "--most-slices", 3)
    narrow, other = found["designs"]
    assert len(narrow["places"]) == 3 and {*narrow["lines"]} <= {*range(8, 26)}
    assert "lines" not in found and "d.h5" in found["warnings"][0]
    used = run(wide, tmp_path / "run", *QUICK, "--policy", f"file:{out}/mask-{{width}}.txt")
    assert sorted(used["lines"]) == sorted(other["lines"])


def test_a_region_is_the_same_however_it_is_saved(tmp_path, scan, baseline):
    Image.fromarray((255 * disc()).astype("u1")).save(tmp_path / "r.png")
    files = [tmp_path / "r.png", saved(tmp_path / "b.npy", disc() > 0)]
    png, flags = (run(scan, tmp_path / "out", *QUICK, "--roi", file) for file in files)
    assert png["lines"] == flags["lines"] != baseline["lines"]
    error = np.mean((png["recon"] - png["reference"])[disc() > 0] ** 2)
    psnr = 10 * np.log10(png["reference"].max() ** 2 / error)
    assert png["metrics"]["psnr_roi"] == pytest.approx(psnr, abs=1e-4)
    everywhere = saved(tmp_path / "e.npy", 7 + 0 * disc())
    assert run(scan, tmp_path / "out", *QUICK, "--roi", everywhere)["lines"] == baseline["lines"]


def test_a_volumes_design_looks_only_where_its_region_is(tmp_path):
    data = saved(tmp_path / "v.npy", volume(3))
    options = [
        *QUICK,
        "--roi",
        saved(tmp_path / "r.npy", np.stack([disc(), 0 * disc(), 0 * disc()])),
    ]
    shared = run(data, tmp_path / "out", *options, "--design", "volume", "--most-slices", 1)
    assert shared["design"]["slices"] == [0] and "psnr_roi" not in shared["metrics"]
    assert shared["lines"] == run(data, tmp_path / "out", *options, "--slice", 0)["lines"]


def test_another_region_is_another_cell(tmp_path, scan):
    for column in (12, 22):
        sweep(scan, tmp_path / "out", *QUICK, "--roi", saved(tmp_path / "r.npy", disc(18, column)))
    assert len(list(tmp_path.glob("out/cells/*/*/*/result.json"))) == 2


def test_a_region_serves_rows_too(tmp_path):
    image, region = saved(tmp_path / "i.npy", phantom(28, 28)), np.zeros((28, 28))
    region[3:9] = 1
    options = [
        "--operator",
        "rows",
        "--budget",
        6,
        "--prefix",
        2,
        "--roi",
        saved(tmp_path / "r.npy", region),
    ]
    assert {
        *run(image, tmp_path / "out", *options, "--prefix-policy", "center-out")["lines"][2:]
    } <= {*range(2, 10)}


@pytest.mark.parametrize(
    ("status", "cause", "region", "options"),
    [
        (1, "is empty", 0 * disc(), []),
        (1, "negative", disc() - 0.5, []),
        (1, "is 36 x 34, but the image is 37 x 34", disc()[1:], []),
        (2, "--roi needs --policy local", disc(), ["--policy", "variance"]),
        (
            2,
            "--design volume needs --policy local",
            None,
            ["--design", "volume", "--policy", "logdet"],
        ),
        (2, "needs --design slice", None, ["--design", "volume", "--target-nrmse", 0.1]),
    ],
)
def test_refusals(tmp_path, scan, status, cause, region, options):
    region = [] if region is None else ["--roi", saved(tmp_path / "r.npy", region)]
    refuse(status, cause, "run", scan, *QUICK, *region, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_design_names_what_stops_it(tmp_path, kspace, scan):
    words = ["design", *CHOOSING, "--quiet", "--out", tmp_path / "out"]
    gaps = saved(tmp_path / "gaps.npy", kspace * (np.arange(34) != 5))
    refuse(1, "gaps.npy is undersampled", *words, scan, gaps)
    refuse(2, "needs --policy local", *words, scan, "--policy", "poisson")
    refuse(1, "all zeros", *words, saved(tmp_path / "zeros.npy", 0 * kspace))
