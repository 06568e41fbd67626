import os
import re
import shutil
import subprocess

import pytest
from program import BUILD, ROOT


def said(*words, **options):
    return subprocess.check_output(words, text=True, **options)


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="this needs pkg-config")
def test_the_headers_example_works_against_a_moved_installation(tmp_path):
    said(
        "make",
        "install",
        f"BUILD={os.path.relpath(BUILD, ROOT)}",
        f"PREFIX={tmp_path / 'first'}",
        cwd=ROOT,
        env=os.environ | {"MAKEFLAGS": ""},
    )
    top = (tmp_path / "first").rename(tmp_path / "top")
    header = (top / "include/sightline.h").read_text()
    (tmp_path / "example.c").write_text("\n".join(re.findall(r"^ \*     (.*)", header, re.M)))
    flags = said(
        "pkg-config",
        "--cflags",
        "--libs",
        "sightline",
        env=os.environ | {"PKG_CONFIG_PATH": str(top / "lib/pkgconfig")},
    )
    said("cc", "-std=c11", "-Wall", "-Werror", "example.c", *flags.split(), cwd=tmp_path)
    assert (
        float(said("./a.out", ROOT / "tests/data/phantom.png", "out", cwd=tmp_path).split()[0]) > 15
    )
    assert str(top / "lib/sightline/weights") in (tmp_path / "out/result.json").read_text()
    assert (
        "libsightline.so.0 " in (loaded := said("ldd", tmp_path / "a.out"))
        and str(ROOT) not in loaded
    )
    assert said(top / "bin/sightline", "--version").split()[1] in header
    exported = said("nm", "-Dj", "--defined-only", top / "lib/libsightline.so").split()
    assert sorted(exported) == sorted(re.findall(r"^SL_API .*?(sl_\w+)\(", header, re.M))
