"""Few-view CT problems to train the solver on, with the engine's projector and ramp filter."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from scipy import linalg, ndimage, sparse
from torch import Tensor

from .scans import Real, centred
from .unrolled import Measured

ITERATIONS = 4  # of the data step
GOLDEN = (np.sqrt(5) - 1) / 2


def projector(shape: tuple[int, ...], degrees: Real, bins: int) -> sparse.csr_array:
    """Joseph's matrix, transposed to [pixels, angles * bins], over the root of the longer side."""
    angles = np.radians(degrees, dtype=np.float32)
    y, x = (np.indices(shape).reshape(2, -1, 1) - (np.reshape(shape, (2, 1, 1)) - 1) / 2).astype(
        np.float32
    )
    place = (x * np.cos(angles) - y * np.sin(angles) + (bins - 1) / 2)[..., None]
    longer = np.maximum(abs(np.cos(angles)), abs(np.sin(angles)))[:, None]
    near = np.floor(place) + np.arange(2, dtype=np.float32)
    weights = np.maximum(1 - abs(place - near) / longer, 0) / longer / max(shape) ** 0.5
    weights *= (near >= 0) & (near < bins)
    columns = near.clip(0, bins - 1).astype(np.int32)
    columns += bins * np.arange(len(angles), dtype=np.int32)[:, None]
    starts = 2 * len(angles) * np.arange(len(x) + 1, dtype=np.int32)
    matrix = sparse.csr_array(
        (weights.ravel(), columns.ravel(), starts), (len(x), len(angles) * bins)
    )
    matrix.eliminate_zeros()
    return matrix


def ramp(angles: int, bins: int, side: int) -> Real:
    """[bins, bins]. It levels off where the views no longer overlap in frequency."""
    knee = angles / (np.pi * side)
    reach, away = min(knee, 0.5), np.arange(bins)
    kernel = reach / knee * ((away == 0) - reach * np.sinc(reach * away) ** 2)
    matrix: Real = linalg.toeplitz(kernel).astype(np.float32)
    return matrix


def draw_angles(rng: np.random.Generator, side: int) -> Real:
    """Even, golden, or half even and half gathered about one direction."""
    count, kind = round(side * np.exp(rng.uniform(np.log(0.06), np.log(0.26)))), rng.random()
    count = max(count, 4)
    turns = np.arange(count) * (GOLDEN if kind < 0.1 else 1 / count)
    if kind > 0.7:
        even = np.arange(count // 2) / (count // 2)
        more = rng.random() + rng.uniform(0.1, 0.5) * rng.standard_normal(count - len(even))
        turns = np.concatenate([even, more])
    degrees: Real = (180 * (turns + rng.random() * (rng.random() < 0.6))).astype(np.float32)
    return degrees


def on_device(matrix: sparse.csr_array, device: str) -> Tensor:
    starts, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse")
        return torch.sparse_csr_tensor(starts, columns, values, matrix.shape).to(device)


def draw_sinograms(
    rng: np.random.Generator, bodies: Sequence[Real], multiple: int, device: str
) -> Measured:
    """The detector blurs a little, and the rays through the most matter are the noisiest."""
    sides = np.max([x.shape for x in bodies], 0)
    height, width = (-(-int(n) // multiple) * multiple for n in sides)
    truth, side = np.stack([centred(x, (height, width)) for x in bodies]), max(height, width)
    degrees, bins = draw_angles(rng, side), int(side * rng.uniform(1.05, 1.4))
    back = projector((height, width), degrees, bins)
    y = (truth.reshape(len(truth), -1) @ back).reshape(len(truth), -1, bins)
    blur = rng.uniform(-0.02, 0.1)
    y = ndimage.convolve1d(y, [blur, 1 - 2 * blur, blur])
    spread = np.exp(rng.uniform(0, 3) * y / (y.max() or 1))
    noise = np.exp(rng.uniform(np.log(0.01), np.log(0.2), len(y))) * (rng.random(len(y)) < 0.35)
    y += noise[:, None, None] * spread / np.sqrt(np.mean(spread**2)) * rng.standard_normal(y.shape)
    backward, forward = on_device(back, device), on_device(back.T.tocsr(), device)
    weights = torch.from_numpy(ramp(len(degrees), bins, side)).to(device)

    def filtered_back(views: Tensor) -> Tensor:
        with torch.autocast(views.device.type, enabled=False):
            filtered = (views.reshape(-1, bins) @ weights).reshape(len(truth), -1)
            return torch.stack([backward @ v for v in filtered]).reshape(truth.shape)

    def normal(x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return filtered_back(torch.stack([forward @ image.flatten() for image in x]))

    truths, views, noises = (
        torch.tensor(a, dtype=torch.float32).to(device) for a in (truth, y, noise)
    )
    return Measured(truths, filtered_back(views), noises, normal, ITERATIONS)
