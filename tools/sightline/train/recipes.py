"""What differs between the kinds and sizes of prior: the network, the batches, the noise levels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from .bodies import attenuation, simulate_body
from .data import Image
from .network import Architecture, Solver
from .problems import draw_problems
from .scans import HEAD_LEVEL, Real, as_calibrated, centred, normalised, resized, simulate_scan
from .sinograms import draw_sinograms
from .unrolled import Measured

Random = np.random.Generator
LEAST_SIDE, LARGEST_WHOLE = 96, 64


@dataclass(frozen=True)
class Size:
    """A network, and what each process gives it in a step."""

    widths: tuple[int, ...]
    blocks: tuple[int, ...]
    pixels: int  # in a batch for denoising
    sides: tuple[int, ...]  # of its crops; the middles of the large ones see no border
    strips: int  # in a batch for the solver
    rows: int  # of each
    rate: float


SIZES = {
    "small": Size((48, 96, 128), (2, 2, 4), 48 * 28 * 28, (48, 48, 96, 192), 2, 40, 1.5e-3),
    "medium": Size((96, 192, 256, 256), (2, 2, 2, 4), 1 << 20, (128, 256, 320), 8, 96, 1e-3),
    "large": Size((128, 256, 384, 512), (3, 3, 3, 6), 1 << 21, (192, 320), 8, 160, 6e-4),
}


@dataclass(frozen=True)
class Recipe:
    shape: Architecture
    prepare: Callable[[Random, Image], Image]  # a slice, as it is kept in memory
    batch: Callable[[Random, Sequence[Image]], Real]  # clean images for a step, from those
    usual: tuple[float, float]  # mean and deviation of ln(sigma)
    extremes: tuple[float, float]  # the range of sigma that the samplers visit
    problems: Callable[[Random, Sequence[Image], str], Measured] | None = None  # for its solver
    unrolled: int = 4  # steps of the solver that a gradient passes through

    def draw_sigma(self, count: int) -> Tensor:
        """Mostly the levels where reconstruction is decided, and a few from the whole range."""
        usual = self.usual[0] + self.usual[1] * torch.randn(count)
        wide = torch.empty(count).uniform_(*map(math.log, self.extremes))
        return torch.where(torch.rand(count) < 0.85, usual, wide).exp()


def pick(rng: Random, images: Sequence[Image], count: int) -> list[Image]:
    return [images[i] for i in rng.integers(len(images), size=max(count, 1))]


def crop(rng: Random, image: Image, side: int) -> Image:
    """Padded with zeros where the image is too small."""
    top, left = (rng.integers(max(n - side, 0) + 1) for n in image.shape)
    return centred(image[top : top + side, left : left + side], (side, side))


def planes(images: Sequence[Image]) -> Real:
    stacked: Real = np.array([[x.real, x.imag] for x in images], np.float32)
    return stacked


def mri(size: Size, examples: Sequence[Image]) -> Recipe:
    def prepare(rng: Random, image: Image) -> Image:
        """A complex image has a real scan's phase and noise already."""
        image = normalised(image, LEAST_SIDE)
        return as_calibrated(rng, image if np.iscomplexobj(image) else simulate_scan(rng, image))

    def tissue(rng: Random, scan: Image, side: int) -> Image:
        while True:
            part = crop(rng, scan, side)
            if abs(part).mean() > HEAD_LEVEL or rng.random() < 0.25:
                return part

    def batch(rng: Random, scans: Sequence[Image]) -> Real:
        side = int(rng.choice(size.sides))
        return planes([tissue(rng, x, side) for x in pick(rng, scans, size.pixels // side**2)])

    shape = Architecture(size.widths, size.blocks, poses="mirrors", solver=Solver())

    def problems(rng: Random, scans: Sequence[Image], device: str) -> Measured:
        chosen = pick(rng, scans, size.strips)
        return draw_problems(rng, chosen, size.rows, max(shape.multiple, 16)).on(device)

    return Recipe(shape, prepare, batch, (-1.9, 1.2), (0.003, 20), problems)


def ct(size: Size, examples: Sequence[Image]) -> Recipe:
    """A view crosses the whole slice, so the solver's problems are whole slices."""
    small = size is SIZES["small"]
    shape = Architecture(
        (32, 64, 96) if small else size.widths,
        size.blocks,
        img_channels=1,
        sigma_data=0.6,
        signal_level=1.0,
        black=0,
        poses="mirrors",
        solver=Solver(steps=24, first_sigma=0.3),
    )

    def prepare(rng: Random, image: Image) -> Image:
        return simulate_body(rng, attenuation(image), 200 if small else max(image.shape))

    def batch(rng: Random, bodies: Sequence[Image]) -> Real:
        side = int(rng.choice(size.sides))
        return np.stack(
            [crop(rng, x, side)[None] for x in pick(rng, bodies, size.pixels // side**2)]
        )

    def problems(rng: Random, bodies: Sequence[Image], device: str) -> Measured:
        return draw_sinograms(rng, pick(rng, bodies, size.strips // 2), shape.multiple, device)

    return Recipe(shape, prepare, batch, (-1.9, 1.2), (0.003, 20), problems, unrolled=2)


def whole_slices(size: Size, sides: tuple[int, int]) -> Recipe:
    """A prior that draws whole slices of one size, each where it lay in its field of view."""

    def prepare(rng: Random, image: Image) -> Image:
        small = resized(image[:, :: rng.choice([-1, 1])].astype(np.complex64), sides)
        return np.asarray(normalised(small, 0) * rng.uniform(0.8, 1.1))

    def batch(rng: Random, images: Sequence[Image]) -> Real:
        return planes(pick(rng, images, size.pixels // math.prod(sides)))

    shape = Architecture(size.widths, size.blocks, poses="none")
    if any(n % shape.multiple for n in sides):
        raise ValueError(f"the sides of --whole must be multiples of {shape.multiple}")
    return Recipe(shape, prepare, batch, (-0.8, 1.5), (0.003, 40))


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


def pictures(size: Size, examples: Sequence[Image]) -> Recipe:
    """One channel. Small squares of one size are learnt whole, and other pictures as crops."""
    sides = {n for image in examples for n in image.shape}
    shape = Architecture(size.widths, size.blocks)
    if size is SIZES["small"] and min(sides) <= LARGEST_WHOLE:
        shape = Architecture()  # two levels see all of such an image
    side = min(*sides, max(LARGEST_WHOLE, size.sides[0])) // shape.multiple * shape.multiple
    if side == 0:
        raise ValueError(f"this --size needs images of at least {shape.multiple} pixels a side")

    def batch(rng: Random, images: Sequence[Image]) -> Real:
        chosen = pick(rng, images, min(size.pixels // side**2, size.pixels // 28**2))
        return np.stack([crop(rng, image, side)[None] for image in chosen])

    own = side * (sides == {side})
    shape = replace(shape, img_channels=1, img_resolution=own, sigma_data=0.6, signal_level=1.0)
    return Recipe(shape, lambda _, x: from_black_to_white(x), batch, (-0.4, 1.3), (0.004, 160))


RECIPES = {"mri": mri, "ct": ct, "images": pictures}
