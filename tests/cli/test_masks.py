"""Mask files as other programs save them."""

import json

import numpy as np
import pytest
from program import phantom, refuse, saved, succeed
from sweeps import rows

LINES = [3, 9, 14, 15, 16, 17, 18, 19, 25, 30]
FROM_1 = [line + 1 for line in LINES]
FLAGS = [int(line in LINES) for line in range(34)]
FEW = ["--samples", 1, "--steps", 2, "--refit-maps", "off"]


def column(values, form="{1}", first=0):
    return "".join(form.format(i, value) + "\n" for i, value in enumerate(values, first))


def row(values, between=","):
    return between.join(map(str, values)) + "\n"


def printed_by_r(values):
    return "".join(
        f"[{i + 1}] ".rjust(5) + row(values[i : i + 4], " ") for i in range(0, len(values), 4)
    )


def replay(data, mask, out, *options):
    """The lines, and the warnings that name the file."""
    said = succeed("run", data, "--policy", f"file:{mask}", "--out", out, *options).stderr
    result = json.loads((out / "result.json").read_text())
    warnings = [text for text in result["warnings"] if str(mask) in text]
    assert all(f"warning: {text}" in said for text in warnings)
    return result["lines"], warnings


def read(tmp_path, scan, text, *options):
    (tmp_path / "lines.csv").write_text(text)
    return replay(scan, tmp_path / "lines.csv", tmp_path / "out", *FEW, *options)


FORMS = {
    "header": "line\n" + column(LINES),
    "title and header": "My mask;\r\n;\r\nVar1;\r\n" + column(LINES, "{1};\r"),
    "pandas": ",0\n" + column(LINES, "{},{}"),
    "pandas, named": ",line\n" + column(LINES, "{},{}"),
    "pandas, filtered": ",line\n" + column(LINES, "{1},{1}"),
    "pandas, no header": column(LINES, "{}\t{}"),
    "pandas, printed": "    0\n" + column(LINES, "{}  {}"),
    "pandas, one row": "," + row(range(10)) + row([0, *LINES]),
    "pandas, flags": "line,taken\n" + column(map(bool, FLAGS), "{},{}"),
    "R's write.csv": '"","x"\n' + column(LINES, '"{}",{}', 1),
    "R's vector": printed_by_r(LINES),
    "R's logicals": printed_by_r([str(bool(flag)).upper() for flag in FLAGS]),
    "R's matrix": "     [,1]\n" + column(LINES, "[{},] {}", 1),
    "MATLAB's table": row(f"Var{i}" for i in range(1, 11)) + row(LINES),
    "NumPy's column": str(np.array(LINES)[:, None]),
}


@pytest.mark.parametrize("form", FORMS)
def test_headers_indices_and_labels_are_left_out(tmp_path, scan, form):
    assert read(tmp_path, scan, FORMS[form]) == (LINES, [])


@pytest.mark.parametrize(
    ("text", "lines", "other"),
    [
        (column([0, *LINES]), [0, *LINES], "may be pandas' header"),
        (column([0, 0, *LINES]), [0, *LINES], "taken for pandas' header"),
        (column([0, *FLAGS]), LINES, "taken for pandas' header"),
        (row(range(10)) + row(LINES), LINES, "taken for pandas' header"),
        (row(FROM_1), FROM_1, "--mask-base 1"),
        (printed_by_r(FROM_1), FROM_1, "1-based"),
        ("3 9\n14 15\n16 17\n18 19\n25 30\n", LINES, "may be an index"),
    ],
)
def test_a_file_with_two_readings_warns_of_the_other(tmp_path, scan, text, lines, other):
    found, (warning,) = read(tmp_path, scan, text)
    assert found == lines and other in warning


def test_a_given_base_settles_it(tmp_path, scan):
    assert read(tmp_path, scan, row(FROM_1), "--mask-base", 1) == (LINES, [])
    assert read(tmp_path, scan, row(FROM_1), "--mask-base", 0) == (FROM_1, [])
    assert read(tmp_path, scan, row(FLAGS), "--mask-base", 1) == (LINES, [])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (row([*FROM_1, 34]), [], "give --mask-base 1"),
        (row([0, *LINES]), ["--mask-base", 1], "the lines are 1 to 34"),
        ("[1] 3 9 14\n[7] 18 19\n", [], "row 2 does not begin with [4]"),
        ("line,echo\n16,4\n17,8\n", [], "several columns"),
        ("lines=3,\n16,17", [], '"lines=3" in row 1'),
        ("\uff13\n16\n17\n", [], "in row 1"),
        ("NA\n16\n17\n", [], '"NA"'),
        ("line\n16\n17\ntotal\n", [], '"total" in row 4'),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, scan, text, options, cause):
    (tmp_path / "m.csv").write_text(text, "utf-8")
    refuse(1, cause, "run", scan, "--policy", f"file:{tmp_path}/m.csv", "--out", tmp_path, *options)


@pytest.mark.parametrize("lines", [[0, *LINES], FROM_1])
def test_our_own_mask_never_warns(tmp_path, scan, kspace, lines):
    acquired = saved(tmp_path / "acquired.npy", kspace * np.isin(np.arange(34), lines))
    succeed("recon", acquired, "--out", tmp_path / "first", *FEW)
    assert (tmp_path / "first/mask.txt").read_text() == column(lines)
    assert replay(scan, tmp_path / "first/mask.txt", tmp_path / "out", *FEW) == (lines, [])


def test_even_angles_from_1_warn(tmp_path):
    image = saved(tmp_path / "image.npy", phantom(28, 28))
    (tmp_path / "m.csv").write_text(row(range(1, 28, 4)))
    options = ["--operator", "ct", "--samples", 1, "--steps", 2]
    assert "1-based" in replay(image, tmp_path / "m.csv", tmp_path / "out", *options)[1][0]


def test_a_sweep_keeps_the_warning_until_the_base_is_given(tmp_path, scan):
    (tmp_path / "m.csv").write_text(row(FROM_1))
    out = tmp_path / "out"
    words = ["sweep", scan, "--policy", f"file:{tmp_path}/m.csv", "--out", out, *FEW]
    assert succeed(*words, "--seed", "0,1").stderr.count("looks 1-based") == 1
    assert ["looks 1-based" in cell["message"] for cell in rows(out)] == [True, True]
    page = (out / "report.html").read_text()
    assert "looks 1-based" in page and "--mask-base 1 if" in page
    succeed(*words, "--mask-base", 0)
    assert "1-based" not in (out / "report.html").read_text()
