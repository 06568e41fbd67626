"""Turn magnitude slices into complex images like those that a scanner gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

Real = NDArray[np.float32]
Complex = NDArray[np.complex64]

HEAD_LEVEL = 0.08  # of the 99th percentile
ANY_PHASE_SHARE = 0.12


def normalised(image: NDArray[Any], least_side: int) -> NDArray[Any]:
    """With a 99th percentile of 1, and padded with zeros where it is too small."""
    image = image.astype(np.complex64 if np.iscomplexobj(image) else np.float32)
    level = float(np.percentile(abs(image), 99) or abs(image).max() or 1)
    return np.pad(image / level, [(max(least_side - n + 1, 0) // 2,) * 2 for n in image.shape])


def field(rng: np.random.Generator, shape: tuple[int, ...], spacing: float) -> Real:
    """A smooth random field of about unit size, with features `spacing` pixels apart."""
    rows, columns = (np.arange(n) / spacing + rng.random() for n in shape)
    bumps = [np.exp(-((p[:, None] - np.arange(-1, p[-1] + 2)) ** 2) / 0.7) for p in (rows, columns)]
    grid = rng.standard_normal((bumps[0].shape[1], bumps[1].shape[1]))
    field: Real = (bumps[0] @ grid @ bumps[1].T).astype(np.float32)
    return field


def _phase(rng: np.random.Generator, magnitude: Real) -> Real:
    """Coil and shim phase, rough susceptibility phase, and phase that follows the tissue."""
    phase = rng.uniform(0, 2.0) * field(rng, magnitude.shape, 110)
    roughness = rng.random() ** 2
    for spacing, size in ((24, 0.6), (7, 0.3), (2.5, 0.15)):
        phase += roughness * rng.uniform(0, size) * field(rng, magnitude.shape, spacing)
    return phase + rng.uniform(-0.6, 0.6) * rng.random() * magnitude


def _with_fat(rng: np.random.Generator, magnitude: Real) -> Complex:
    """Give the bright part of the scalp its own gain, phase and chemical shift."""
    head = ndimage.binary_fill_holes(ndimage.gaussian_filter(magnitude, 2) > HEAD_LEVEL)
    scalp = np.clip((rng.uniform(9, 15) - ndimage.distance_transform_edt(head)) / 3, 0, 1)
    bright = np.clip((magnitude - rng.uniform(0.15, 0.6)) / rng.uniform(0.1, 0.4), 0, 1)
    fat = magnitude * scalp * bright
    offset = rng.uniform(-np.pi, np.pi) * rng.random() ** 2
    angle = offset + 0.7 * rng.random() ** 2 * field(rng, magnitude.shape, rng.uniform(2, 10))
    shifted = np.roll(fat * np.exp(1j * angle), rng.integers(-2, 3), int(rng.integers(2)))
    image: Complex = (magnitude - fat + rng.uniform(0.7, 1.8) * shifted).astype(np.complex64)
    return image


def _vessels(rng: np.random.Generator, magnitude: Real) -> Complex:
    """Flow gives some of the thin bright structures a gain and a phase of their own."""
    thin = np.maximum(magnitude - ndimage.gaussian_filter(magnitude, 1.5) - 0.03, 0)
    some = np.clip(2 * field(rng, magnitude.shape, 8) - 1, 0, 1)
    turn = np.exp(1j * rng.uniform(0, 2) * field(rng, magnitude.shape, 4))
    vessels: Complex = (rng.uniform(0.5, 3) * thin * some * turn).astype(np.complex64)
    return vessels


def _contrast(rng: np.random.Generator, magnitude: Real) -> Real:
    """A random rising curve of grey levels, and sharper detail."""
    magnitude = np.maximum(magnitude - rng.uniform(0, 0.04), 0) ** rng.uniform(0.75, 1.3)
    frequency = rng.uniform(4, 14)
    bend = rng.uniform(-0.8, 0.8) * rng.random() * np.sin(frequency * magnitude) / frequency
    magnitude = (magnitude + bend).astype(np.float32)
    detail = magnitude - ndimage.gaussian_filter(magnitude, 1.0)
    sharper: Real = np.maximum(magnitude + rng.uniform(0, 1) * detail, 0)
    return sharper


def resized(image: NDArray[Any], shape: tuple[int, ...]) -> Complex:
    """Keep the middle of k-space: the pixels get larger and sharper, and edges ring."""
    spectrum = centred(fft.fftshift(fft.fft2(image, norm="forward")), shape)
    small: Complex = fft.ifft2(fft.ifftshift(spectrum), norm="forward")
    return small


def centred(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Cropped or padded with zeros about its middle."""
    margins = [max(m // 2 - n // 2, 0) for n, m in zip(image.shape, shape, strict=True)]
    padded = np.pad(image, [(margin, margin + 1) for margin in margins])
    top, left = (max(n // 2 - m // 2, 0) for n, m in zip(image.shape, shape, strict=True))
    return padded[top : top + shape[0], left : left + shape[1]]


def simulate_scan(rng: np.random.Generator, magnitude: Real) -> Complex:
    """One noiseless complex image, with random contrast, shading, phase and resolution."""
    magnitude = _contrast(rng, magnitude)
    image = _with_fat(rng, magnitude) if rng.random() < 0.7 else magnitude
    image = image + _vessels(rng, magnitude) if rng.random() < 0.5 else image
    shading = rng.uniform(0, 0.3) * field(rng, magnitude.shape, 90)
    image = (image * np.exp(shading + 1j * _phase(rng, magnitude))).astype(np.complex64)
    keep = min(1.0, rng.uniform(0.6, 1.15))
    sides = (min(n, max(96, int(n * keep * rng.uniform(0.9, 1.1)))) for n in image.shape)
    scan = resized(image, tuple(sides))
    return scan / max(float(np.percentile(np.abs(scan), 99)), 1e-30)


def _hann(n: int, lines: int) -> Real:
    away = np.abs(fft.fftfreq(n, 1 / n)) / (lines + 1)
    window: Real = np.where(away < 0.5, np.cos(np.pi * away) ** 2, 0).astype(np.float32)
    return window


def as_calibrated(rng: np.random.Generator, scan: Complex) -> Complex:
    """A scan as the engine's prior sees it, mirrored at random and with a little noise.

    Our coil maps carry the phase of the calibration lines, so the image is nearly real. Users' own
    maps need not, so a few images keep any phase.
    """
    scan = (scan.T if rng.random() < 0.3 else scan)[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    noise = np.exp(rng.uniform(np.log(0.002), np.log(0.015)))
    noise *= rng.standard_normal((*scan.shape, 2), np.float32).view(np.complex64)[..., 0]
    scan = (scan * rng.uniform(0.7, 1.35) + noise).astype(np.complex64)
    if rng.random() < ANY_PHASE_SHARE:
        angle = 2 * np.pi * rng.random() + rng.random() * field(rng, scan.shape, 110)
    else:
        window = _hann(len(scan), 32)[:, None] * _hann(scan.shape[1], int(rng.integers(10, 20)))
        angle = -np.angle(fft.ifft2(fft.fft2(scan) * window))
    calibrated: Complex = (scan * np.exp(1j * angle)).astype(np.complex64)
    return calibrated
