"""Turn magnitude slices into complex images like those that a scanner gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

Real = NDArray[np.float32]
Complex = NDArray[np.complex64]

HEAD_LEVEL = 0.08  # of the 99th percentile
POOL_IMAGES = 96


def normalised(image: NDArray[Any], least_side: int) -> NDArray[Any]:
    """With a 99th percentile of 1, and padded with zeros where it is too small."""
    image = image.astype(np.complex64 if np.iscomplexobj(image) else np.float32)
    level = float(np.percentile(abs(image), 99) or abs(image).max() or 1)
    return np.pad(image / level, [(max(least_side - n + 1, 0) // 2,) * 2 for n in image.shape])


def _field(rng: np.random.Generator, shape: tuple[int, ...], spacing: float) -> Real:
    """A smooth random field of about unit size, with features `spacing` pixels apart."""
    rows, columns = (np.arange(n) / spacing + rng.random() for n in shape)
    bumps = [np.exp(-((p[:, None] - np.arange(-1, p[-1] + 2)) ** 2) / 0.7) for p in (rows, columns)]
    grid = rng.standard_normal((bumps[0].shape[1], bumps[1].shape[1]))
    field: Real = (bumps[0] @ grid @ bumps[1].T).astype(np.float32)
    return field


def _phase(rng: np.random.Generator, magnitude: Real) -> Real:
    """Coil and shim phase, rough susceptibility phase, and phase that follows the tissue."""
    phase = rng.uniform(0, 2.0) * _field(rng, magnitude.shape, 110)
    roughness = rng.random()
    for spacing, size in ((24, 0.6), (7, 0.3), (2.5, 0.15)):
        phase += roughness * rng.uniform(0, size) * _field(rng, magnitude.shape, spacing)
    return phase + rng.uniform(-0.6, 0.6) * rng.random() * magnitude


def _with_fat(rng: np.random.Generator, magnitude: Real) -> Complex:
    """Give the bright part of the scalp its own gain, phase and chemical shift."""
    head = ndimage.binary_fill_holes(ndimage.gaussian_filter(magnitude, 2) > HEAD_LEVEL)
    scalp = np.clip((rng.uniform(9, 15) - ndimage.distance_transform_edt(head)) / 3, 0, 1)
    bright = np.clip((magnitude - rng.uniform(0.15, 0.6)) / rng.uniform(0.1, 0.4), 0, 1)
    fat = magnitude * scalp * bright
    offset = rng.uniform(-np.pi, np.pi) * rng.random()
    angle = offset + rng.uniform(0, 0.7) * _field(rng, magnitude.shape, rng.uniform(2, 10))
    shifted = np.roll(fat * np.exp(1j * angle), rng.integers(-2, 3), int(rng.integers(2)))
    image: Complex = (magnitude - fat + rng.uniform(0.7, 1.8) * shifted).astype(np.complex64)
    return image


def _truncate(rng: np.random.Generator, image: Complex) -> Complex:
    """Keep the middle of k-space: the pixels get larger and sharper, and edges ring."""
    keep = min(1.0, rng.uniform(0.55, 1.15))
    spectrum = fft.fftshift(fft.fft2(image))
    for axis, n in enumerate(image.shape):
        m = min(n, max(96, int(n * keep * rng.uniform(0.9, 1.1))))
        spectrum = spectrum.take(np.arange(m) + n // 2 - m // 2, axis)
    small: Complex = fft.ifft2(fft.ifftshift(spectrum))
    return small


def simulate_scan(rng: np.random.Generator, magnitude: Real) -> Complex:
    """One noiseless complex image, with random contrast, shading, phase and resolution."""
    magnitude = np.maximum(magnitude - rng.uniform(0, 0.04), 0) ** rng.uniform(0.75, 1.3)
    detail = magnitude - ndimage.gaussian_filter(magnitude, 1.0)
    magnitude = np.maximum(magnitude + rng.uniform(0, 1) * detail, 0)
    image = _with_fat(rng, magnitude) if rng.random() < 0.7 else magnitude
    shading = rng.uniform(0, 0.3) * _field(rng, magnitude.shape, 90)
    scan = _truncate(rng, (image * np.exp(shading + 1j * _phase(rng, magnitude))).astype("c8"))
    scan *= rng.uniform(0.7, 1.35) / max(float(np.percentile(np.abs(scan), 99)), 1e-30)
    return scan


class Crops:
    """Batches of crops `[batch, 2, side, side]` from a pool of scans that is slowly renewed."""

    def __init__(self, rng: np.random.Generator, slices: list[NDArray[Any]]) -> None:
        self.rng, self.slices = rng, slices
        self.pool = [self._scan() for _ in range(POOL_IMAGES)]

    def _scan(self) -> Complex:
        """A complex image has a real scan's phase and noise already."""
        image = self.slices[self.rng.integers(len(self.slices))]
        if np.iscomplexobj(image):
            return np.asarray(image * self.rng.uniform(0.7, 1.35), np.complex64)
        return simulate_scan(self.rng, image)

    def _crop(self, side: int) -> Complex:
        rng = self.rng
        scan = self.pool[rng.integers(POOL_IMAGES)]
        while True:
            top, left = (rng.integers(n - side + 1) for n in scan.shape)
            crop = scan[top : top + side, left : left + side]
            if np.abs(crop).mean() > HEAD_LEVEL or rng.random() < 0.25:
                break
        crop = np.rot90(crop if rng.random() < 0.5 else crop.T, int(rng.integers(4)))
        turned: Complex = crop * np.exp(2j * np.pi * rng.random())
        return turned

    def batch(self, count: int, side: int) -> Real:
        self.pool[self.rng.integers(POOL_IMAGES)] = self._scan()
        crops = np.stack([self._crop(side) for _ in range(count)])
        clean = np.stack([crops.real, crops.imag], 1)
        noise = np.exp(self.rng.uniform(np.log(0.002), np.log(0.02), (count, 1, 1, 1)))
        noisy: Real = (clean + noise * self.rng.standard_normal(clean.shape)).astype(np.float32)
        return noisy
