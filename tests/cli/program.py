"""Running the program as a user does, and small inputs for it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("SIGHTLINE_BUILD", "build")
GOLDEN = ROOT / "tests/golden"
DEVICE = os.environ.get("SIGHTLINE_TEST_DEVICE", "cpu")

COMPUTING = ("run", "next", "recon", "score", "sample", "sweep", "verify")

# A whole run in a fraction of a second.
QUICK = ["--budget", 14, "--acs", 8, "--cloud", 3, "--cloud-steps", 3, "--samples", 2, "--steps", 4]


def command(*words):
    device = ["--device", DEVICE] if words and words[0] in COMPUTING else []
    return [str(word) for word in (BUILD / "sightline", *words[:1], *device, *words[1:])]


def sightline(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=600, **options)


def succeed(*words):
    done = sightline(*words)
    assert done.returncode == 0, done.stderr
    return done


def refuse(status, cause, *words, **options):
    """The program must end with this status and one line that names the cause."""
    done = sightline(*words, **options)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("warning:")]
    assert done.returncode == status, done.stderr
    assert len(lines) == 1 and lines[0].startswith("error: ") and cause in lines[0], done.stderr


def info(*words):
    return json.loads(succeed("info", *words).stdout)


def run(data, out, *options):
    """result.json, with the arrays under their names."""
    succeed("run", data, "--out", out, *options)
    arrays = {name: np.load(out / f"{name}.npy") for name in ("recon", "reference", "std")}
    return {**json.loads((out / "result.json").read_text()), **arrays}


def centred(transform, x):
    axes = (-2, -1)
    return np.fft.fftshift(transform(np.fft.ifftshift(x, axes), norm="ortho"), axes)


def phantom(height=37, width=34):
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return (np.hypot(y / 0.8, x / 0.7) < 1) * (1 - 0.5 * (np.hypot(y + 0.3, x - 0.2) < 0.25))


def kspace_of(image, coils=4):
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.shape), indexing="ij")
    angles = 2 * np.pi * np.arange(coils)[:, None, None] / coils
    maps = np.exp((1 + 0.5j) * (x * np.cos(angles) + y * np.sin(angles)))
    maps /= np.linalg.norm(maps, axis=0)
    noise = np.random.default_rng(1).normal(0, 0.005, (2, *maps.shape))
    return (centred(np.fft.fft2, maps * image) + noise[0] + 1j * noise[1]).astype(np.complex64)


def saved(path, array):
    np.save(path, array)
    return path
