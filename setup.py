"""Builds the C program with make, and puts it into the wheel with its libraries and weights."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

BUILD = os.environ.get("SIGHTLINE_BUILD", "build")


def make_private(native: Path) -> None:
    """Renames the libraries, or a process that has loaded another copy of one would keep that."""
    names = {path.name: f"libsightline-{path.name[3:]}" for path in (native / "lib").iterdir()}
    renames = [word for pair in names.items() for word in ("--replace-needed", *pair)]
    for old, new in names.items():
        path = (native / "lib" / old).rename(native / "lib" / new)
        subprocess.run(["patchelf", "--set-soname", new, *renames, path], check=True)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", path], check=True)
    subprocess.run(["patchelf", *renames, native / "libsightline.so.0"], check=True)


class BuildNative(build_py):
    def run(self) -> None:
        if self.editable_mode:
            raise SystemExit("error: an editable install would lack the C library; leave out -e")
        super().run()
        native = Path(self.build_lib, "sightline", "native")
        shutil.rmtree(native, ignore_errors=True)
        subprocess.run(["make", f"BUILD={BUILD}", "all"], check=True)
        subprocess.run(["tools/stage.sh", BUILD, native], check=True)
        make_private(native)


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class WithBinaries(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r'SL_VERSION "(.*)"', Path("include/sightline.h").read_text())[0],
    cmdclass={"build_py": BuildNative, "bdist_wheel": Wheel},
    distclass=WithBinaries,
    options={"build": {"build_base": f"{BUILD}/python"}},
)
