"""Turn a few CT slices into many: other sizes, builds, contrasts and sharpness.

Values are attenuation over that of water, so air is 0 and Hounsfield's 1000 is 2.
"""

import numpy as np
from scipy import ndimage

from .data import Image
from .scans import Real, field

TISSUE = 0.5
LEAST_SIDE, MARGIN = 48, 6
PHANTOM_SHARE = 0.06


def attenuation(image: Image) -> Real:
    """By the engine's rule: Hounsfield units below -500, and else black is air and white is 2."""
    if np.iscomplexobj(image):
        raise ValueError("--kind ct needs real images, and k-space needs --kind mri")
    x: Real = image.astype(np.float32)
    if x.min() < -500:
        return np.maximum(x / 1000 + 1, 0)
    if x.min() < 0 or x.max() > (255 if (x == x.round()).all() else 1):
        raise ValueError("--kind ct needs Hounsfield units with air in view, [0, 1] or bytes")
    return x / np.float32(127.5 if x.max() > 1 else 0.5)


def _shape(rng: np.random.Generator, sides: tuple[int, ...], at: Real, radii: Real) -> Real:
    """An ellipse or a rounded bar at any angle, with an edge about a pixel wide."""
    y, x = np.indices(sides, np.float32) - at[:, None, None]
    turned = (x + 1j * y) * np.exp(2j * np.pi * rng.random())
    power = rng.choice([2, 2, 6])
    reach = (abs(turned.real / radii[0]) ** power + abs(turned.imag / radii[1]) ** power) ** (
        1 / power
    )
    inside: Real = np.clip(0.5 + (1 - reach) * radii.min(), 0, 1).astype(np.float32)
    return inside


def _with_inserts(rng: np.random.Generator, x: Real, count: int, largest: float) -> Real:
    """Lesions, gas, contrast agent and devices, which no prior should paint over."""
    places = np.argwhere(x > 0.1)
    for _ in range(count if len(places) else 0):
        radii = np.exp(rng.uniform(0, np.log(largest), 2)).astype(np.float32)
        inside = _shape(rng, x.shape, rng.choice(places).astype(np.float32), radii)
        value = rng.choice([0, 1, 1, 1.25, rng.uniform(0.2, 2.2)]) + rng.normal(0, 0.06)
        x = x + inside * (np.float32(max(value, 0)) - x)
    return x


def _phantom(rng: np.random.Generator, sides: tuple[int, int]) -> Real:
    radii = (min(sides) * rng.uniform([0.3, 0.08], 0.47)).astype(np.float32)
    body = _shape(rng, sides, np.array(sides, np.float32) / np.float32(2), radii)
    return _with_inserts(rng, body * rng.uniform(0.4, 1.4), int(rng.integers(3, 16)), 30)


def _contrasted(rng: np.random.Generator, x: Real) -> Real:
    """Lungs fill, vessels take up contrast agent, and bones vary."""
    body = ndimage.binary_fill_holes(x > TISSUE)
    lungs = ndimage.gaussian_filter((body & (x < TISSUE)).astype(np.float32), 1)
    patches = field(rng, x.shape, 30) + 0.6 * field(rng, x.shape, rng.uniform(3, 10))
    filled = np.clip(rng.uniform(0.2, 0.8) * (patches + rng.uniform(-2.5, 0.7)), 0, 1)
    x = x + lungs * filled * np.maximum(1.03 - x, 0)
    dense = np.clip(ndimage.gaussian_filter(x, 1) - 1.03, 0, 0.12)
    x = x + dense * np.maximum(field(rng, x.shape, 25), 0) * rng.uniform(0, 2.5) * rng.random()
    contrasted: Real = x + rng.uniform(-0.35, 0.4) * np.maximum(x - 1.15, 0)
    return contrasted


def _warped(rng: np.random.Generator, x: Real, width: int) -> Real:
    """Its longer side becomes about that width."""
    zoom = width / max(x.shape) * np.exp(rng.normal(0, 0.09, 2)) * [1, rng.choice([-1, 1])]
    angle = rng.normal(0, 0.1) if rng.random() < 0.75 else rng.uniform(0, 2 * np.pi)
    side = int(1.15 * width)
    places = np.indices((side, side), np.float32) - side / 2
    for spacing, size in ((width / 4, 0.015 * width), (width / 14, 0.004 * width)):
        places += size * np.array([field(rng, (side, side), spacing) for _ in range(2)])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    source = np.tensordot(turn / zoom[:, None], places, 1) + np.reshape(x.shape, (2, 1, 1)) / 2
    smooth = ndimage.gaussian_filter(x, rng.uniform(0, 0.4) / abs(zoom))
    warped: Real = ndimage.map_coordinates(smooth, source)
    return warped


def _trimmed(rng: np.random.Generator, x: Real, most: int) -> Real:
    """Without the air around it. What is still too large is cut, as a field of view cuts arms."""
    inside = x > TISSUE / 2
    inside[len(x) // 2, x.shape[1] // 2] = True
    for axis in (0, 1):
        first, last = np.flatnonzero(inside.any(1 - axis))[[0, -1]]
        first += rng.integers(max(last - first - most, 0) + 1)
        x = x.take(range(first, min(last + 1, first + most)), axis)
    return np.pad(x, [(max(MARGIN, (LEAST_SIDE - n + 1) // 2),) * 2 for n in x.shape])


def simulate_body(rng: np.random.Generator, x: Real, most: int) -> Real:
    """A variant of a slice, with sides of about `most` at the longest."""
    if rng.random() < PHANTOM_SHARE:
        return _trimmed(rng, _phantom(rng, (most, most)), most)
    width = int(most * np.exp(rng.uniform(np.log(0.8), np.log(1.5))))
    x = _trimmed(rng, _warped(rng, _contrasted(rng, x), width), most)
    x = _with_inserts(rng, x, int(rng.integers(6)), 9)
    x = x + rng.uniform(-0.3, 0.8) * (x - ndimage.gaussian_filter(x, 0.8))
    grain = ndimage.gaussian_filter(rng.standard_normal(x.shape), rng.uniform(0.3, 0.7))
    x = x + 0.03 * rng.random() ** 2 * grain / grain.std() * np.clip(x + 0.3, 0, 1)
    gain = np.exp(rng.normal(0, 0.15)) if rng.random() < 0.25 else 1
    body: Real = (gain * np.clip(x, 0, rng.choice([2, 4]))).astype(np.float32)
    return body
