"""Undersampled MRI problems to train the solver on. Each is a strip of whole image rows, since
after a transform along the readout every row is measured alone."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.fft import fft, ifft

from .scans import HEAD_LEVEL, Complex, Real, centred, field
from .unrolled import Measured

COILS = 6
ITERATIONS = 5  # of the data step, as in host/protocol/tuning.def


@dataclass(frozen=True)
class Problems:
    truth: Complex  # [batch, rows, width]
    maps: Complex  # [batch, coils, rows, width], as the solver knows them
    coil_images: Complex  # with noise, and through the true maps
    masks: Real  # [batch, width], with the centre of k-space first
    noise: Real  # [batch], as the solver knows it

    def on(self, device: str) -> Measured:
        p = {name: torch.from_numpy(x).to(device) for name, x in vars(self).items()}
        maps, masks = p["maps"], p["masks"][:, None, None]
        conjugates = maps.conj().resolve_conj()

        def combined(images: Tensor) -> Tensor:
            image: Tensor = (conjugates * ifft(masks * fft(images))).sum(1)
            return image

        def normal(x: Tensor) -> Tensor:
            return combined(maps * x[:, None])

        return Measured(
            p["truth"], combined(p["coil_images"]), p["noise"], normal, ITERATIONS, by_rows=True
        )


def coil_maps(rng: np.random.Generator, rows: int, width: int) -> Complex:
    """Of unit norm, from up to COILS loops around the field of view."""
    count = rng.choice([1, 3, 4, 5, COILS], p=[0.06, 0.09, 0.3, 0.2, 0.35])
    angles = 2 * np.pi * (rng.random() + np.arange(COILS) / count) + rng.normal(0, 0.25, COILS)
    down = rng.uniform(-0.7, 0.7) + 2 * (np.arange(rows)[:, None] - rows / 2) / width
    places = rng.uniform(1.35, 2) * np.exp(1j * angles)[:, None, None]
    away = np.linspace(-1, 1, width) + 1j * np.clip(down, -0.8, 0.8) - places
    turn = rng.uniform(0.5, 2) * np.angle(away / -places)
    maps = np.exp(1j * turn) / abs(away) ** rng.uniform(1, 3)
    maps[count:] = 0
    unit: Complex = (maps / np.linalg.norm(maps, axis=0)).astype(np.complex64)
    return unit


def line_mask(rng: np.random.Generator, width: int) -> Real:
    """Central lines, and then lines that thin out, lines drawn at random, or even ones."""
    budget = round(width / np.exp(rng.uniform(np.log(3), np.log(10))))
    central = min(max(int(budget * rng.uniform(0.25, 0.4)), 8), 2 * budget // 3)
    count, reach, kind = budget - central, (width - central) / 2 - 1, rng.random()
    jitter = 0.5 if kind < 0.6 else 1.5 if kind < 0.85 else 0
    ranks = (np.arange(count) + rng.random() + jitter * rng.uniform(-0.5, 0.5, count)) % count
    side = 2 * ranks / count - 1
    fall = width * (rng.uniform(0.08, 0.3) if kind < 0.8 else 100)
    away = -fall * np.log1p(abs(side) * np.expm1(-reach / fall))
    mask = np.zeros(width, np.float32)
    mask[np.rint(np.sign(side) * (central / 2 + 1 + away)).astype(int)] = 1
    mask[np.arange(central) - central // 2] = 1
    return mask


def strip(rng: np.random.Generator, scan: Complex, rows: int) -> Complex:
    """Rows through the object, without the air on either side of it."""
    inside = abs(scan) > 2 * HEAD_LEVEL
    inside[len(scan) // 2, scan.shape[1] // 2] = True
    left, right = np.flatnonzero(inside.any(0))[[0, -1]]
    middle = rng.choice(np.flatnonzero(inside.any(1)))
    top = max(min(middle - rows // 2, len(scan) - rows), 0)
    return scan[top : top + rows, max(left - 4, 0) : right + 5]


def draw_problems(
    rng: np.random.Generator, scans: list[Complex], rows: int, multiple: int
) -> Problems:
    strips = [strip(rng, scan, rows) for scan in scans]
    widest = max(48, *(x.shape[1] for x in strips))
    width = -(-int(widest * rng.uniform(1, 1.3)) // multiple) * multiple
    truth = np.stack([centred(x, (rows, width)) for x in strips])
    maps = np.stack([coil_maps(rng, rows, width) for _ in scans])
    fields = np.array([field(rng, (rows, width), 30) for _ in range(2 * COILS)])
    errors = rng.uniform(0, 0.008, (len(scans), 1, 1, 1)) * (fields[::2] + 1j * fields[1::2])
    noise = np.exp(rng.uniform(np.log(0.003), np.log(0.04), len(scans)))
    white = rng.standard_normal((*maps.shape, 2), np.float32).view(np.complex64)[..., 0]
    images = (maps + errors) * truth[:, None] + noise[:, None, None, None] * white
    return Problems(
        truth,
        maps,
        images.astype(np.complex64),
        np.stack([line_mask(rng, width) for _ in scans]),
        (noise * rng.uniform(0.8, 1.2, len(scans))).astype(np.float32),
    )
