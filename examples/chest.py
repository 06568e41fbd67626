"""Draw a chest phantom in Hounsfield units, to try CT without a patient's data.

python examples/chest.py slice.npy
"""

import argparse

import numpy as np
from numpy.typing import NDArray

AIR, LUNG, FAT, MUSCLE, BLOOD, MARROW, BONE = -1000, -850, -100, 45, 200, 250, 900


def chest(side: int) -> NDArray[np.float32]:
    """Places are complex numbers, x + iy, and the field of view runs from -1 to 1."""
    rng = np.random.default_rng(0)
    y, x = (np.indices((side, side)) + 0.5) * 2 / side - 1
    image = np.full((side, side), float(AIR))

    def oval(value: float, centre: complex, width: float, height: float, turn: float = 0) -> None:
        at = (x + 1j * y - centre) * np.exp(-1j * turn)
        depth = (1 - np.hypot(at.real / width, at.imag / height)) * min(width, height)
        image[...] += np.clip(0.5 + depth * side / 2, 0, 1) * (value - image)

    oval(FAT, 0, 0.9, 0.64)
    oval(MUSCLE, 0.01j, 0.82, 0.56)
    for hand in (-1, 1):
        oval(LUNG, hand * 0.37, 0.29, 0.42, -hand * 0.2)
        for _ in range(24):
            away = rng.uniform(0.15, 0.85) * np.exp(2j * np.pi * rng.random())
            centre = hand * 0.37 + 0.27 * away.real + 0.4j * away.imag
            oval(0, centre, rng.uniform(0.008, 0.03), 0.007, np.angle(centre - hand * 0.15))
        for angle in np.linspace(-1.15, 1.15, 6):
            centre = hand * 0.75 * np.cos(angle) + 0.5j * np.sin(angle)
            turn = hand * np.arctan2(0.75 * np.sin(angle), 0.5 * np.cos(angle))
            oval(BONE, centre, 0.022, 0.05, turn)
            oval(MARROW, centre, 0.011, 0.035, turn)
    oval(MUSCLE, 0.07 - 0.14j, 0.28, 0.23, -0.5)
    oval(BLOOD, 0.13 - 0.13j, 0.15, 0.11, -0.5)
    oval(BLOOD, 0.12 + 0.19j, 0.06, 0.06)
    for centre, width, height in ((0.33j, 0.1, 0.09), (0.49j, 0.02, 0.06), (-0.5j, 0.08, 0.03)):
        oval(BONE, centre, width, height)
        oval(MARROW, centre, width - 0.014, height - 0.014)
    oval(MUSCLE, -0.48 + 0.14j, 0.03, 0.028)  # a nodule
    return image.astype(np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--side", type=int, default=256)
    o = parser.parse_args()
    np.save(o.file, chest(o.side))
