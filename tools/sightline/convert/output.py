"""The files of a conversion, and writing them so that nothing is lost."""

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Conversion:
    files: dict[str, bytes]  # the last one marks the set as whole
    found: str
    command: list[str]  # what to run next; a word that names a file stands for its path


def npy(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, np.ascontiguousarray(array))
    return stream.getvalue()


def safetensors(tensors: dict[str, Array]) -> bytes:
    header, end = {}, 0
    for name, value in tensors.items():
        header[name] = {
            "dtype": "F32",
            "shape": value.shape,
            "data_offsets": [end, end + 4 * value.size],
        }
        end += 4 * value.size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return b"".join(
        [
            len(text).to_bytes(8, "little"),
            text,
            *(value.astype("<f4").tobytes() for value in tensors.values()),
        ]
    )


def write(files: dict[str, bytes], folder: Path, source: Path) -> None:
    if any((folder / name).resolve() == source.resolve() for name in files):
        raise ValueError(f"writing to {folder} would replace it")
    folder.mkdir(parents=True, exist_ok=True)
    staged = {folder / f".{name}.{os.getpid()}.partial": folder / name for name in files}
    try:
        for partial, content in zip(staged, files.values(), strict=True):
            partial.write_bytes(content)
        for partial, final in staged.items():
            partial.replace(final)
    finally:
        for partial in staged:
            partial.unlink(missing_ok=True)
