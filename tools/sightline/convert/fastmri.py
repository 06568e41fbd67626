"""Writing k-space in fastMRI's layout, with a header that is true of it."""

import copy
import io
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import h5py

from .output import Array
from .raw import Axis

NAMESPACE = "http://www.ismrm.org/ISMRMRD"


def put(parent: Element, path: str, value: object) -> None:
    for name in path.split("/"):
        child = parent.find(name)
        parent = ElementTree.SubElement(parent, name) if child is None else child
    parent.text = str(value)


def header(
    source: Element,
    encoded: tuple[int, int],
    shown: tuple[int, int],
    axes: tuple[Axis, Axis],
    columns: range,
) -> bytes:
    """The source's header without its subject. Pairs are (readout, phase), and `columns` are those
    that can hold data. As in fastMRI's own files, the limits count from the first of them."""
    root = copy.deepcopy(source)
    root.set("xmlns", NAMESPACE)
    for private in root.findall("subjectInformation"):
        root.remove(private)
    encoding = root.findall("encoding")[0]
    for space, sizes in (("encodedSpace", encoded), ("reconSpace", shown)):
        for letter, size, whole, axis in zip("xy", sizes, encoded, axes, strict=True):
            put(encoding, f"{space}/matrixSize/{letter}", size)
            if axis.field_of_view:
                put(encoding, f"{space}/fieldOfView_mm/{letter}", axis.field_of_view * size / whole)
        depth = encoding.findtext(f"{space}/matrixSize/z", "1")
        if thickness := encoding.findtext(f"{space}/fieldOfView_mm/z"):
            put(encoding, f"{space}/fieldOfView_mm/z", float(thickness) / max(int(depth), 1))
        put(encoding, f"{space}/matrixSize/z", 1)
    for limits in encoding.findall("encodingLimits"):
        limits.clear()
    for name, value in (
        ("minimum", 0),
        ("maximum", len(columns) - 1),
        ("center", encoded[1] // 2 - columns.start),
    ):
        put(encoding, f"encodingLimits/kspace_encoding_step_1/{name}", value)
    put(encoding, "trajectory", "cartesian")
    text: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return text


def h5(datasets: dict[str, Array | bytes]) -> bytes:
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file.update(datasets)
    return stream.getvalue()
