"""A small chest in Hounsfield units, and sinograms from scikit-image."""

import json
import runpy

import numpy as np
from program import ROOT, succeed
from skimage.transform import radon

chest = runpy.run_path(str(ROOT / "examples/chest.py"))["chest"]
SIDE = 64
CHEST = chest(SIDE)
DEGREES = np.arange(16) * 180 / 16
FEW = ["--operator", "ct", "--cloud", 3, "--cloud-steps", 3, "--samples", 2, "--steps", 4]


def sinogram(image=CHEST, degrees=DEGREES):
    """[bins, angles], in which a pixel of water adds 1."""
    return radon(image / 1000 + 1, degrees, circle=False)


def psnr(image, truth=CHEST):
    return 10 * np.log10(2000**2 / np.mean((image.clip(-1000, 1000) - truth) ** 2))


def recon(path, *options, angles=16):
    out = path.parent / "recon"
    succeed("recon", path, "--operator", "ct", "--angles", angles, "--out", out, *options)
    return {**json.loads((out / "result.json").read_text()), "recon": np.load(out / "recon.npy")}
