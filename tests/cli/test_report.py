import html
import json
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from program import BUILD, GOLDEN, saved, sightline, succeed, volume
from scipy import stats
from sweeps import GRID, SOLVER, rows, sweep, table, write_volumes


def summary(out):
    return json.loads((out / "summary.json").read_text())


def test_the_statistics_match_scipy(tmp_path):
    sizes = [1, 3, 2, 1, 2, 3, 1, 2]
    options = [
        *SOLVER,
        "--accel",
        3,
        "--policy",
        "local,poisson,random",
        "--seed",
        "0,1",
        "--keep",
        "record",
    ]
    found = sweep(write_volumes(tmp_path / "data", sizes), tmp_path / "out", *options)
    scores = {
        key: np.array([float(row[key]) for row in found]).reshape(-1, 3, 2).mean(2)
        for key in ("nrmse", "ssim", "psnr")
    }
    (group,) = summary(tmp_path / "out")["groups"]
    best = 1 + scores["psnr"][:, 1:].mean(0).argmax()
    assert (group["slices"], group["volumes"], group["best_fixed"]) == (
        15,
        8,
        group["arms"][best]["rule"],
    )
    for i, arm in enumerate(group["arms"]):
        for key, values in scores.items():
            assert [arm[key]["mean"], arm[key]["sd"]] == pytest.approx(
                [stats.tmean(values[:, i]), stats.tstd(values[:, i])], rel=1e-4
            )
        assert np.mean(arm["lines"]) == pytest.approx(11 / 34, abs=2e-3) and arm["lines"][128] == 1
        if i == best:
            continue
        gains = scores["psnr"][:, i] - scores["psnr"][:, best]
        sums = np.add.reduceat(gains, np.cumsum([0, *sizes[:-1]]))
        expected = stats.bootstrap(
            (sums, sizes),
            lambda s, n, axis: s.sum(axis) / n.sum(axis),
            paired=True,
            method="percentile",
            n_resamples=200000,
            rng=0,
        )
        # At 10,000 resamples, such a percentile has a deviation of 0.03 standard errors.
        assert [arm["gain"]["low"], arm["gain"]["high"]] == pytest.approx(
            list(expected.confidence_interval), abs=0.12 * expected.standard_error
        )
        assert [arm["gain"]["mean"], arm["gain"]["wins"]] == pytest.approx(
            [gains.mean(), np.mean(gains > 0)], abs=1e-5
        )


def test_a_partial_sweep_compares_only_whole_slices(tmp_path, swept):
    data, whole = swept
    succeed("sweep", data, *GRID, "--shard", "0/12", "--out", tmp_path)
    succeed("sweep", data, *GRID, "--shard", "2/3", "--out", tmp_path)
    assert not (tmp_path / "report.html").exists()
    succeed("report", tmp_path)
    found = summary(tmp_path)
    assert (
        found["cells"] == {"total": 36, "done": 15, "failed": 0, "missing": 21}
        and len(found["problems"]) == 21
    )
    assert (
        found["groups"][0]["slices"] == 1 and found["groups"][0]["arms"][0]["gain"]["low"] is None
    )
    expected = np.mean([float(row["psnr"]) for row in rows(whole)[24:26]])
    assert found["groups"][0]["arms"][0]["psnr"]["mean"] == pytest.approx(expected)


def test_the_page_stands_alone_and_so_does_the_folder(tmp_path, swept):
    out = shutil.copytree(swept[1], tmp_path / "moved")
    succeed("report", out)
    page = (out / "report.html").read_text()
    assert table(out) == table(swept[1]) and "Data: measured" in page
    assert (
        len(re.findall("src='data:image/png;base64,iVBOR", page)) == page.count("src=") == 3
        and "href" not in page
    )
    charts = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.S)]
    assert len(charts) == 4 and len(charts[0].findall("{*}circle")) == 6
    cases = summary(out)["cases"]
    own = [
        float(row["psnr"]) for row in rows(out) if (row["policy"], row["accel"]) == ("local", "3")
    ]
    assert [case["psnr"] for case in cases] == pytest.approx(np.sort(own)[[5, 2, 0]])


def test_names_stay_text_and_the_command_reproduces(tmp_path):
    name = '=1+1 <b>&"é"; $(touch x) it\'s_100%|\\{a}'
    saved(tmp_path / f"{name}.npy", volume(1))
    (tmp_path / f"{name}.txt").write_text(" ".join(map(str, range(12, 22))))
    (tmp_path / "<i>,\n.npy").write_text("")
    words = [
        "sweep",
        f"{name}.npy",
        "<i>,\n.npy",
        *SOLVER,
        "--budget",
        10,
        "--policy",
        f"local,file:{name}.txt",
        "--out",
        "o ut",
    ]
    assert sightline(*words, cwd=tmp_path).returncode == 1
    out = tmp_path / "o ut"
    first, page = table(out), (out / "report.html").read_text()
    assert [row["file"] for row in first] == ["<i>,\n.npy"] * 2 + [f"./{name}.npy"] * 2
    assert "<b>&" not in page and "<i>" not in page and f"file:{name}.txt" in html.unescape(page)
    assert r"\textless{}b\textgreater{}\&" in (latex := (out / "tables.tex").read_text())
    assert r"\$(touch x) it's\_100\%\textbar{}\textbackslash{}\{a\}" in latex
    lines = [line for line in (out / "tables.md").read_text().splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in lines} == {11}
    shutil.rmtree(out)
    script = html.unescape(re.findall("<pre>(.*)</pre>", page, re.S)[0])
    subprocess.run(
        ["/bin/sh", "-c", f"PATH={shlex.quote(str(BUILD))}\n{script}"], capture_output=True
    )
    assert table(out) == first and not (tmp_path / "x").exists()


def test_a_stored_sweep_of_format_1_opens_whole(tmp_path):
    out = shutil.copytree(GOLDEN / "sweep-1", tmp_path / "out")
    expected = rows(out)
    succeed("report", out)
    assert len(expected) == 2 and all(
        a.items() <= b.items() for a, b in zip(expected, rows(out), strict=True)
    )
