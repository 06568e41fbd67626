"""Cartesian ISMRMRD data sets, in fastMRI's layout."""

import io
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np

from .output import Array, Conversion, npy

NOISE, REVERSED = 19, 22
NOT_IMAGING = (NOISE, 23, 24, 26, 27, 28, 29, 30, 31)  # navigators, corrections, feedback, dummies
REPEATS = ("contrast", "phase", "repetition", "set")


def flagged(heads: Array, *bits: int) -> Array:
    found: Array = heads["flags"] & np.uint64(sum(1 << (bit - 1) for bit in bits)) != 0
    return found


def samples(row: Array) -> Array:
    values: Array = row["data"].astype("f4").view("c8").reshape(row["head"]["active_channels"], -1)
    return values


def number(encoding: ElementTree.Element, path: str, default: int) -> int:
    return int(encoding.findtext("{*}" + path.replace("/", "/{*}"), str(default)))


def places(
    encoding: ElementTree.Element, counters: Array, step: int, axis: str
) -> tuple[Array, int]:
    """Each acquisition's index along a centred axis, and that axis' length."""
    given = counters[f"kspace_encode_step_{step}"].astype(int)
    size = max(number(encoding, f"encodedSpace/matrixSize/{axis}", 0), int(given.max()) + 1)
    moved = (
        given
        + size // 2
        - number(encoding, f"encodingLimits/kspace_encoding_step_{step}/center", size // 2)
    )
    return moved if moved.min() >= 0 and moved.max() < size else given, size


def ismrmrd(path: Path) -> Conversion:
    with h5py.File(path) as file:
        groups = [item for item in file.values() if isinstance(item, h5py.Group) and "xml" in item]
        if not groups:
            raise ValueError("it is not an ISMRMRD data set; a fastMRI file needs no converting")
        xml, rows = groups[0]["xml"][0], groups[0]["data"][()]
    encoding = ElementTree.fromstring(xml).findall("{*}encoding")[0]
    if (trajectory := encoding.findtext("{*}trajectory", "cartesian")) != "cartesian":
        raise ValueError(f"its trajectory is {trajectory}, and only Cartesian scans are supported")
    noise, lines = rows[flagged(rows["head"], NOISE)], rows[~flagged(rows["head"], *NOT_IMAGING)]
    if len(lines) == 0 or flagged(lines["head"], REVERSED).any():
        raise ValueError("it has no imaging lines, or has reversed readouts")
    counters = lines["head"]["idx"]
    first = np.all([counters[name] == counters[name].min() for name in REPEATS], 0) & (
        lines["head"]["encoding_space_ref"] == 0
    )
    lines, counters = lines[first], counters[first]

    (ys, width), (zs, depth) = (
        places(encoding, counters, 1, "y"),
        places(encoding, counters, 2, "z"),
    )
    depth, zs = (depth, zs) if len(set(zs)) > 1 else (1, 0 * zs)
    slices = np.unique(counters["slice"], return_inverse=True)[1]
    kspace = np.zeros((slices.max() + 1, depth, *samples(lines[0]).shape, width), np.complex64)
    counts = np.zeros((len(kspace), depth, 1, 1, width), np.float32)
    for line, s, z, y in zip(lines, slices, zs, ys, strict=True):
        kspace[s, z, ..., y] += samples(line)
        counts[s, z, ..., y] += 1
    kspace /= np.maximum(counts, 1)
    if (counts.any(1, keepdims=True) != (counts > 0)).any() and depth > 1:
        raise ValueError(
            "its 3D k-space is undersampled across the slices, so they do not separate"
        )
    echo, length = int(lines["head"]["center_sample"][0]), kspace.shape[3]
    if 0 < echo < length and abs(echo - length // 2) > 1:  # a partial echo
        half = max(echo, length - echo)
        kspace = np.pad(kspace, [(0, 0)] * 3 + [(half - echo, half + echo - length), (0, 0)])
    kspace = np.fft.fftshift(np.fft.ifft(np.fft.ifftshift(kspace, 1), axis=1, norm="ortho"), 1)
    kspace = kspace.reshape(-1, *kspace.shape[2:]).astype(np.complex64)

    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file["kspace"], file["ismrmrd_header"] = kspace, xml
    files = {"noise.npy": npy(np.hstack([samples(row) for row in noise]))} if len(noise) else {}
    full = len(set(ys)) == ys.max() - ys.min() + 1
    text = f"k-space of {list(kspace.shape)} and {len(noise)} noise scans"
    text += "" if first.all() else "; only the first contrast, phase, repetition and set is kept"
    command = [
        "run" if full else "recon",
        "kspace.h5",
        *["--noise-scan", "noise.npy"] * bool(files),
    ]
    return Conversion({**files, "kspace.h5": stream.getvalue()}, text, command)
