"""What differs between the kinds of prior: the network, the batches and the noise levels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .data import Image
from .network import Architecture
from .scans import Crops, Real, normalised

# (crops, side). Every fourth batch has large crops, whose middles never see a border.
CROPS = ((12, 48), (12, 48), (12, 48), (4, 88))
LEAST_SIDE = 96
PIXELS_IN_A_BATCH, LARGEST_WHOLE = 48 * 28 * 28, 64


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


def mri(images: list[Image], rng: np.random.Generator) -> Recipe:
    crops = Crops(rng, [normalised(image, LEAST_SIDE) for image in images])
    return Recipe(
        Architecture(),
        lambda step: crops.batch(*CROPS[step % len(CROPS)]),
        (-2.4, 1.1),
        (0.003, 20),
    )


def from_black_to_white(image: Image) -> Real:
    """To [-1, 1], by the rule that the engine applies to an image."""
    if np.iscomplexobj(image):
        raise ValueError("--kind images needs real images, and k-space needs --kind mri")
    x = image.astype(np.float32)
    black, white = x.min(), x.max()
    if black >= 0 and white <= (255 if (x == x.round()).all() else 1):
        black, white = 0, 255 if white > 1 else 1
    scaled: Real = 2 * (x - black) / (white - black or 1) - 1
    return scaled


def pictures(images: list[Image], rng: np.random.Generator) -> Recipe:
    """One channel, for CT and rows. Small squares of one size are learnt whole, others as crops."""
    scaled = [from_black_to_white(image) for image in images]
    sides = {n for image in images for n in image.shape}
    side = min(*sides, LARGEST_WHOLE) // 4 * 4

    def crop() -> Real:
        image = scaled[rng.integers(len(scaled))]
        top, left = (rng.integers(n - side + 1) for n in image.shape)
        return image[None, top : top + side, left : left + side]

    return Recipe(
        Architecture(
            img_channels=1,
            img_resolution=side * (sides == {side}),
            sigma_data=0.6,
            signal_level=1.0,
        ),
        lambda _: np.stack([crop() for _ in range(min(48, PIXELS_IN_A_BATCH // side**2))]),
        (-0.4, 1.3),
        (0.004, 160),
    )


RECIPES = {"mri": mri, "images": pictures}
