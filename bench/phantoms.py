"""Long thin objects in Hounsfield units, at any angle: where choosing CT angles should pay."""

import numpy as np
from scipy import ndimage

from runs import Array

AIR = -1000


def plates(seed: int, side: int = 256) -> Array:
    """Sheets of bone and of air in a slab of soft tissue, all within 3 degrees of one direction."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((side, side)) / side - 0.5
    places = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
    image = np.full((side, side), float(AIR))

    def paint(at: Array, length: float, width: float, value: float) -> None:
        inside = np.minimum(length / 2 - abs(at.real), width / 2 - abs(at.imag))
        image[...] += np.clip(0.5 + side * inside, 0, 1) * (value - image)

    paint(places, 0.86, 0.22, 30)
    for across in np.linspace(-0.08, 0.08, 6):
        at = places - complex(rng.uniform(-0.1, 0.1), across)
        turn = np.exp(1j * np.radians(rng.uniform(-3, 3)))
        paint(at * turn, rng.uniform(0.2, 0.6), rng.uniform(0.006, 0.016), rng.choice([-900, 700]))
    return image.astype(np.float32)


def flattened(body: Array, seed: int) -> Array:
    """A slice pressed to a quarter of its height, and turned."""
    angle = np.random.default_rng(seed).uniform(0, np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix, centre = np.diag([4.4, 1.1]) @ turn, (np.array(body.shape) - 1) / 2
    smooth = ndimage.gaussian_filter(body, (1.5, 0))
    pressed: Array = ndimage.affine_transform(smooth, matrix, centre - matrix @ centre, cval=AIR)
    return pressed.clip(AIR, -AIR)
