"""The paper's sample_N.pt, MATLAB files and NIfTI volumes, as .npy files."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .output import Array, Conversion, npy
from .priors import tensors_of


def sample(content: dict[str, Any]) -> Conversion:
    arrays = tensors_of(content)
    files = {
        f"{name}.npy": npy(value)
        for name, value in arrays.items()
        if re.fullmatch(r"mask_\d+", name)
    }
    files |= {
        f"{new}.npy": npy(arrays[old])
        for old, new in (("gt", "reference"), ("s_map", "maps"), ("ksp", "kspace"))
    }
    command = [
        "run",
        "kspace.npy",
        "--maps",
        "maps.npy",
        "--reference",
        "reference.npy",
        "--scale",
        "1",
    ]
    return Conversion(
        files, f"k-space of {arrays['ksp'].shape}, with its maps, reference and masks", command
    )


def in_our_order(name: str, value: Array, axes: str | None) -> Array:
    """MATLAB puts the readout and the phase first, and the coils last."""
    value = value.squeeze()
    usual = ("rp", "rpc", "rpsc") if np.iscomplexobj(value) else ("rp", "rps", "")
    letters = axes or (usual[value.ndim - 2] if value.ndim <= 4 else "")
    unusual = not axes and "c" in letters and value.shape[-1] > min(value.shape[:2])
    if unusual or len(letters) != value.ndim or len(set(letters) & set("scrp")) != value.ndim:
        raise ValueError(
            f"{name} is {list(value.shape)}: name its axes with --axes, from s(lice), c(oil), "
            "r(eadout) and p(hase)"
        )
    if "s" in letters and "c" not in letters and np.iscomplexobj(value):
        raise ValueError(f"{name} has slices of one coil: save one slice at a time")
    return value.transpose([letters.index(letter) for letter in "scrp" if letter in letters])


def matlab(path: Path, axes: str | None) -> Conversion:
    with path.open("rb") as file:
        newer = file.read(10) == b"MATLAB 7.3"
    if newer:
        import h5py

        with h5py.File(path) as file:
            found = {
                name: item[()].T for name, item in file.items() if isinstance(item, h5py.Dataset)
            }
        found = {
            name: x["real"] + 1j * x["imag"] if x.dtype.names else x for name, x in found.items()
        }
    else:
        from scipy.io import loadmat

        found = loadmat(path)
    found = {
        name: x
        for name, x in found.items()
        if isinstance(x, np.ndarray)
        and x.dtype.kind in "biufc"
        and x.squeeze().ndim >= 2
        and name.isidentifier()
    }
    if not found:
        raise ValueError("it holds no numeric array of two or more axes")
    arrays = {
        name: in_our_order(name, x, axes if axes and x.squeeze().ndim == len(axes) else None)
        for name, x in found.items()
    }
    names = {
        name: name if len(arrays) > 1 else "kspace" if np.iscomplexobj(x) else "image"
        for name, x in arrays.items()
    }
    largest = max(arrays, key=lambda name: arrays[name].nbytes)
    text = "; ".join(
        f"{name} of {list(found[name].shape)} as {list(x.shape)}" for name, x in arrays.items()
    )
    return Conversion(
        {f"{names[name]}.npy": npy(x) for name, x in arrays.items()},
        text,
        ["run", f"{names[largest]}.npy"],
    )


def nifti(path: Path) -> Conversion:
    import nibabel

    volume = nibabel.as_closest_canonical(nibabel.squeeze_image(nibabel.load(path)))
    if volume.ndim != 3:
        raise ValueError(f"it is {list(volume.shape)}, and only 3D volumes are supported")
    # The thickest axis holds the slices, and the axial one wins a near tie.
    across = int(np.argmax(np.array(volume.header.get_zooms()) * (1, 1, 1.2)))
    values = np.asarray(volume.dataobj)
    values = np.moveaxis(abs(values) if np.iscomplexobj(values) else values, across, 0)
    upright = values.transpose(0, 2, 1)[:, ::-1, ::-1].astype(np.float32)
    text = f"{('sagittal', 'coronal', 'axial')[across]} slices of {list(upright.shape)}"
    return Conversion({"image.npy": npy(upright)}, text, ["run", "image.npy", "--axes", "srp"])
