"""Reading Cartesian ISMRMRD data sets."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import h5py
import numpy as np

from .output import Array
from .raw import Axis, RawScan, Readout, Role, signal

NOISE, CALIBRATION, CALIBRATION_AND_IMAGING, REVERSED = 19, 20, 21, 22
NOT_IMAGING = (NOISE, 23, 24, 26, 27, 28, 29, 30, 31)  # navigators, corrections, feedback, dummies
IMAGE_COUNTERS = ("contrast", "phase", "repetition", "set")


def flagged(rows: Array, *bits: int) -> Array:
    found: Array = rows["head"]["flags"] & np.uint64(sum(1 << (bit - 1) for bit in bits)) != 0
    return found


def only_calibrates(rows: Array) -> Array:
    found: Array = flagged(rows, CALIBRATION) & ~flagged(rows, CALIBRATION_AND_IMAGING)
    return found


def samples(row: Array) -> Array:
    values: Array = np.asarray(row["data"], "f4").view("c8")
    return values.reshape(row["head"]["active_channels"], -1)


def discard(row: Array) -> tuple[int, int]:
    return int(row["head"]["discard_pre"]), int(row["head"]["discard_post"])


def number(encoding: Element, path: str) -> float:
    value = float(encoding.findtext(path) or 0)
    if not 0 <= value < math.inf:
        raise ValueError(f"its header's {path} is {value}")
    return value


def axis(encoding: Element, letter: str) -> Axis:
    """Fields of view say what the image keeps. Matrix sizes also change with the resolution."""
    size, kept, whole, shown = (
        number(encoding, f"{space}/{measure}/{letter}")
        for measure in ("matrixSize", "fieldOfView_mm")
        for space in ("encodedSpace", "reconSpace")
    )
    share = shown / whole if shown and whole else kept / size if kept and size else 1
    return Axis(int(size), share, whole)


def centre(encoding: Element, step: int, counters: Array) -> int:
    """The counter of k = 0 on a phase-encoding axis."""
    size = int(number(encoding, f"encodedSpace/matrixSize/{'xyz'[step]}"))
    stated = int(number(encoding, f"encodingLimits/kspace_encoding_step_{step}/center"))
    middle = max(size, int(counters.max()) + 1) // 2
    # A centre of 0 is either half Fourier, or a field that its writer left unset.
    return stated if stated or 0 < counters.max() < middle else middle


def centres(encoding: Element, rows: Array, step: int, imaging: Array) -> Array:
    """That counter for each row. A calibration scan may number its lines on its own."""
    counters = rows["head"]["idx"][f"kspace_encode_step_{step}"].astype(int)
    found = np.full(len(rows), centre(encoding, step, counters[imaging]))
    own = counters[~imaging]
    if len(own) and 0 == own.min() < own.max() < found[0]:
        found[~imaging] = (own.max() + 1) // 2
    return found


def limits(encoding: Element, middle: int) -> tuple[int, int] | None:
    first, last = (
        int(number(encoding, f"encodingLimits/kspace_encoding_step_1/{end}"))
        for end in ("minimum", "maximum")
    )
    if last <= first:
        return None
    # Some writers give the number of lines as the maximum.
    size = int(number(encoding, "encodedSpace/matrixSize/y"))
    return first - middle, last - (last == size) - middle


def readout(row: Array, line: int, partition: int) -> Readout:
    head, counters = row["head"], row["head"]["idx"]
    role = Role.BOTH if flagged(row, CALIBRATION_AND_IMAGING) else Role.IMAGING
    return Readout(
        samples(row),
        int(head["center_sample"]),
        discard(row),
        bool(flagged(row, REVERSED)),
        int(counters["kspace_encode_step_1"]) - line,
        int(counters["kspace_encode_step_2"]) - partition,
        int(counters["slice"]),
        tuple(head["position"].tolist()),
        tuple(head["slice_dir"].tolist()),
        tuple((name, int(counters[name])) for name in IMAGE_COUNTERS),
        Role.CALIBRATION if only_calibrates(row) else role,
    )


def calibrates(other: Element, encoding: Element) -> bool:
    """Lines of another encoding lie on the same grid only if its field of view is the same."""
    return all(
        math.isclose(axis(other, x).field_of_view, axis(encoding, x).field_of_view, rel_tol=0.01)
        for x in "xy"
    )


def read(path: Path) -> RawScan | None:
    """None for an HDF5 file of another kind."""
    with h5py.File(path) as file:
        groups = [item for item in file.values() if isinstance(item, h5py.Group) and "xml" in item]
        if not groups:
            return None
        if "data" not in groups[0]:
            raise ValueError("it has a header but no acquisitions")
        header, rows = ElementTree.fromstring(groups[0]["xml"][0]), groups[0]["data"][()]
    for element in header.iter():
        element.tag = element.tag.rpartition("}")[2]
    if not (encodings := header.findall("encoding")):
        raise ValueError("its header has no encoding")
    encoding = encodings[0]
    if (trajectory := encoding.findtext("trajectory", "cartesian").strip()) != "cartesian":
        raise ValueError(f"its trajectory is {trajectory}, and only Cartesian scans are supported")
    noise = [signal(samples(row), discard(row)) for row in rows[flagged(rows, NOISE)]]
    rows = rows[~flagged(rows, *NOT_IMAGING)]
    spaces = rows["head"]["encoding_space_ref"]
    main = rows[spaces == 0]
    if not len(main):
        raise ValueError("it has no imaging lines")
    imaging = ~only_calibrates(main) | only_calibrates(main).all()
    lines, partitions = (centres(encoding, main, step, imaging).tolist() for step in (1, 2))
    readouts = list(map(readout, main, lines, partitions))
    mode = encoding.findtext("parallelImaging/calibrationMode", "").strip() or None
    for index, other in enumerate(encodings[1:], 1):
        extra = rows[(spaces == index) & only_calibrates(rows)]
        if len(extra) and calibrates(other, encoding):
            counters = extra["head"]["idx"]
            line, partition = (
                centre(other, i, counters[f"kspace_encode_step_{i}"]) for i in (1, 2)
            )
            readouts += [readout(row, line, partition) for row in extra]
            mode = "separate"
    left_out = len(rows) - len(readouts)
    return RawScan(
        readouts,
        noise,
        axis(encoding, "x"),
        axis(encoding, "y"),
        axis(encoding, "z").size,
        limits(encoding, lines[imaging.argmax()]),
        mode,
        header,
        [f"{left_out} readouts of other encodings are left out"] * bool(left_out),
    )
