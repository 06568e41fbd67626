"""What differs between the shipped priors: the network, the data and the noise levels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .network import Architecture
from .scans import Crops, Real, load_slices

# (crops, side). Every fourth batch has large crops, whose middles never see a border.
CROPS = ((12, 48), (12, 48), (12, 48), (4, 88))
DIGITS_IN_A_BATCH = 48
IDX_IMAGES = b"\x00\x00\x08\x03"


@dataclass(frozen=True)
class Recipe:
    shape: Architecture
    batch: Callable[[int], Real]  # clean images for a step
    usual: tuple[float, float]  # mean and deviation of ln(sigma)
    extremes: tuple[float, float]  # the range of sigma that the samplers visit

    def draw_sigma(self, count: int) -> Tensor:
        """Mostly the levels where reconstruction is decided, and a few from the whole range."""
        usual = self.usual[0] + self.usual[1] * torch.randn(count)
        wide = torch.empty(count).uniform_(*map(math.log, self.extremes))
        return torch.where(torch.rand(count) < 0.85, usual, wide).exp()


def mri(data: Path, rng: np.random.Generator) -> Recipe:
    crops = Crops(rng, load_slices(data))
    return Recipe(
        Architecture(),
        lambda step: crops.batch(*CROPS[step % len(CROPS)]),
        (-2.4, 1.1),
        (0.003, 20),
    )


def digits(data: Path, rng: np.random.Generator) -> Recipe:
    content = data.read_bytes()
    if not content.startswith(IDX_IMAGES):
        raise ValueError(f"{data} is not an uncompressed IDX file of images")
    count, height, width = np.frombuffer(content, ">u4", 3, 4)
    images = np.frombuffer(content, np.uint8, offset=16).reshape(count, 1, height, width)
    return Recipe(
        Architecture(img_channels=1, img_resolution=int(height), sigma_data=0.6, signal_level=1.0),
        lambda _: (images[rng.integers(count, size=DIGITS_IN_A_BATCH)] / 127.5 - 1).astype("f4"),
        (-0.4, 1.3),
        (0.004, 160),
    )


RECIPES = {"mri": mri, "digits": digits}
