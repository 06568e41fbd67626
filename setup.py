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
    """Renames the libraries and all that they define.

    NumPy, h5py and PyTorch bring their own C++ runtime, BLAS or HDF5, which the loader would
    otherwise mix with ours.
    """
    others = sorted((native / "lib").iterdir())
    listing = subprocess.check_output(["nm", "-D", "--defined-only", *others], text=True)
    symbols = set(re.findall(r"^\w+ [^A] ([^@\s]+)", listing, re.M))
    table = native / "symbols.txt"
    table.write_text("".join(f"{name} sl.{name}\n" for name in sorted(symbols)))
    names = {path.name: f"libsightline-{path.name[3:]}" for path in others}
    needed = [word for pair in names.items() for word in ("--replace-needed", *pair)]
    for path in [*others, native / "libsightline.so.0"]:
        subprocess.run(["patchelf", "--rename-dynamic-symbols", table, path], check=True)
        subprocess.run(["patchelf", *needed, path], check=True)
    for path in others:
        subprocess.run(
            [
                "patchelf",
                "--set-soname",
                names[path.name],
                "--force-rpath",
                "--set-rpath",
                "$ORIGIN",
                path,
            ],
            check=True,
        )
        # LLVM's OpenMP registers itself under this name, and aborts if another copy has.
        path.write_bytes(
            path.read_bytes().replace(b"_KMP_REGISTERED_LIB_", b"_SLN_REGISTERED_LIB_")
        )
        path.rename(path.with_name(names[path.name]))
    table.unlink()


def prefer_nvidia_wheels(module: Path) -> None:
    """Has the CUDA module look first where pip puts the libraries that PyTorch uses.

    Both then load the same set, whichever is imported first.
    """
    packages = ("cu13", "cudnn", "cuda_runtime", "cublas", "cufft", "cusolver")
    folders = [f"$ORIGIN/../../nvidia/{name}/lib" for name in packages]
    folders.append(
        subprocess.check_output(["patchelf", "--print-rpath", module], text=True).strip()
    )
    subprocess.run(["patchelf", "--set-rpath", ":".join(folders), module], check=True)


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
        if (module := native / "libsightline-cuda.so").exists():
            prefer_nvidia_wheels(module)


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
