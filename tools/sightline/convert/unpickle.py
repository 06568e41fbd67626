"""Read pickles and PyTorch's files as data: every class or function they name becomes a record."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

TYPES = {
    "Float": "f4",
    "Double": "f8",
    "Half": "f2",
    "BFloat16": "u2",
    "Long": "i8",
    "Int": "i4",
    "Short": "i2",
    "Char": "i1",
    "Byte": "u1",
    "Bool": "?",
    "ComplexFloat": "c8",
    "ComplexDouble": "c16",
}
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


class Record(dict[Any, Any]):
    """A call that was not made, with the items and the state that were then given to its result."""

    name = ""
    args: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *args: object, **_: object) -> "Record":
        record = super().__new__(cls)
        record.args = args
        return record

    def __init__(self, *_: object, **__: object) -> None:
        super().__init__()

    def __setstate__(self, state: object) -> None:
        self.state = state

    def append(self, item: object) -> None:
        self[len(self)] = item


class Storage:
    def __init__(self, kind: type[Record]) -> None:
        name = kind.name.removesuffix("Storage")
        if name not in TYPES:
            raise ValueError(f"it holds tensors of the type {kind.name}, which is not supported")
        self.type, self.bfloat, self.content = np.dtype(TYPES[name]), name == "BFloat16", b""


class Reader(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], storages: dict[str, Storage]) -> None:
        super().__init__(stream, encoding="latin1")
        self.storages = storages

    def find_class(self, module: str, name: str) -> type[Record]:
        return type("Record", (Record,), {"name": name})

    def persistent_load(self, identity: tuple[str, type[Record], str]) -> Storage:
        return self.storages.setdefault(identity[2], Storage(identity[1]))


def read_stream(stream: IO[bytes]) -> object:
    """A bare pickle, or PyTorch's older format: five pickles, then each storage's values."""
    storages: dict[str, Storage] = {}
    first = Reader(stream, storages).load()
    if not isinstance(first, int) or first != LEGACY_MAGIC:
        return first
    _, _, content, keys = (Reader(stream, storages).load() for _ in range(4))
    for key in keys:
        count = int.from_bytes(stream.read(8), "little")
        storages[key].content = stream.read(count * storages[key].type.itemsize)
    return content


def read(path: Path) -> object:
    if not zipfile.is_zipfile(path):
        with path.open("rb") as stream:
            return read_stream(stream)
    with zipfile.ZipFile(path) as archive:
        top, storages = archive.namelist()[0].split("/")[0], dict[str, Storage]()
        content = Reader(io.BytesIO(archive.read(f"{top}/data.pkl")), storages).load()
        for key, storage in storages.items():
            storage.content = archive.read(f"{top}/data/{key}")
    return content


def tensor(
    storage: Storage | Record, offset: int, shape: tuple[int, ...], steps: tuple[int, ...]
) -> NDArray[Any]:
    found = (
        read_stream(io.BytesIO(raw(storage.args[0]))) if isinstance(storage, Record) else storage
    )
    if not isinstance(found, Storage):
        raise ValueError("a tensor has no storage")
    size = found.type.itemsize
    # NumPy checks that the view stays inside the content.
    view: NDArray[Any] = np.ndarray(
        shape, found.type, found.content, offset * size, [size * step for step in steps]
    )
    if view.nbytes > max(len(found.content), 1 << 28):
        raise ValueError(f"a tensor of {shape} is far larger than its storage")
    return (view.astype("u4") << 16).view("f4") if found.bfloat else view


def raw(content: bytes | str | Record) -> bytes:
    """Older pickles write bytes as a call that encodes a string."""
    text = content.args[0] if isinstance(content, Record) else content
    return text.encode("latin1") if isinstance(text, str) else bytes(text)


def numbers(kind: Record, content: bytes) -> NDArray[Any]:
    return np.frombuffer(raw(content), np.dtype(kind.args[0]).newbyteorder(kind.state[1]))


def array(value: object) -> NDArray[Any] | None:
    """What a number, a tensor or a NumPy array holds; None for anything else."""
    if isinstance(value, int | float):
        return np.array(value)
    if not isinstance(value, Record):
        return None
    if value.name.startswith("_rebuild_parameter"):
        return array(value.args[0])
    if value.name.startswith("_rebuild_tensor"):
        return tensor(*value.args[:4])
    if value.name == "scalar":
        return numbers(*value.args).reshape(())
    if value.name == "_reconstruct":
        _, shape, kind, fortran, content = value.state
        return numbers(kind, content).reshape(shape, order="F" if fortran else "C")
    return None
