"""The training images, from the user's files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sightline
from sightline.context import Call, Context

Image = NDArray[Any]
SCANS = (".h5", ".hdf5", ".npy", ".cfl", ".png")
IDX_IMAGES = b"\x00\x00\x08\x03"


def slice_count(path: Path, options: dict[str, Any]) -> int:
    """As `sightline.info` gives it, but without reading the whole file for its hash."""

    def describe(call: Call) -> sightline.Result:
        call.set(options)
        return sightline.Result(call.make("describe_scan", call.scan(path, hashed=False)))

    return int(Context().do(describe).record["input"]["slices"])


def readers(path: Path, options: dict[str, Any]) -> list[Callable[[], Image]]:
    """One for each slice of the file."""
    if path.suffix.lower() in SCANS:
        slices = slice_count(path, options)
        return [partial(sightline.image, path, slice=i, **options) for i in range(slices)]
    if path.suffix.lower() == ".npz":
        with np.load(path) as file:
            if (
                "slices" not in file
                or (images := file["slices"]).ndim != 3
                or not np.isfinite(images).all()
            ):
                raise ValueError(f"{path} needs the key `slices`, of finite [n, H, W]")
    elif (content := path.read_bytes()).startswith(IDX_IMAGES):
        images = np.frombuffer(content, np.uint8, offset=16).reshape(
            np.frombuffer(content, ">u4", 3, 4)
        )
    else:
        raise ValueError(f"{path} is not a {', '.join(SCANS)}, .npz or uncompressed IDX file")
    return [image.copy for image in images]


def load(data: list[Path], most: int, options: dict[str, Any]) -> list[Image]:
    """Real or complex [H, W]: at most that many, spread evenly over the files and folders."""
    paths = [
        path
        for top in data
        for path in (sorted(top.glob("[!.]*")) if top.is_dir() else [top])
        if path == top or path.suffix.lower() in (*SCANS, ".npz")
    ]
    every = [read for path in paths for read in readers(path, options)]
    count, images = min(most, len(every)), []
    for i in range(count):
        try:
            images.append(every[i * len(every) // count]())
        except sightline.InputError as error:
            if "is all zeros" not in str(error):  # as at the ends of many volumes
                raise
    if not images:
        raise ValueError(f"there is no image to train on in {', '.join(map(str, data))}")
    return images
