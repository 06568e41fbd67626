"""Our projector beside scikit-image's and ASTRA's, at 512 x 512 with 360 angles, on the CPU."""

import argparse
import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import astra
import numpy as np
from safetensors.numpy import save_file
from skimage.transform import iradon, radon

from race import Runner
from runs import Array, add_build_option

SIDE, ANGLES, REPEATS = 512, 360, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_build_option(parser)
    build = parser.parse_args().build
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    image = np.exp(-((x - 0.45) ** 2 + 2 * (y - 0.6) ** 2) / 0.01).astype(np.float32)
    degrees = np.arange(ANGLES) * 180 / ANGLES
    projector = astra.create_projector(
        "linear",
        astra.create_proj_geom("parallel", 1, SIDE, np.radians(degrees)),
        astra.create_vol_geom(SIDE, SIDE),
    )
    sinogram = astra.create_sino(image, projector)[1]
    rivals: dict[str, dict[str, Callable[[], Array]]] = {
        "project": {
            "ASTRA": lambda: astra.create_sino(image, projector)[1],
            "scikit-image": lambda: np.transpose(
                radon(image * (np.hypot(x - 0.5, y - 0.5) < 0.49), degrees)
            ),
        },
        "backproject": {
            "ASTRA": lambda: astra.create_backprojection(sinogram, projector)[1],
            "scikit-image": functools.partial(
                iradon,
                sinogram.T * (2 * ANGLES / np.pi),
                degrees,
                filter_name=None,
                circle=False,
                output_size=SIDE,
            ),
        },
    }
    print("| Work | Program | Median s | Distance from ours |\n|---|---|---|---|")
    for job, others in rivals.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            save_file({"image": image, "sinogram": sinogram}, folder / "in")
            ours = Runner(
                "sightline", [build / "bench-worker", job, "cpu", "f32", "-", folder / "in"]
            )
            ours.start(folder)
            seconds: dict[str, list[float]] = {name: [] for name in others}
            answers = {}
            for _ in range(REPEATS):
                ours.step()
                for name, work in others.items():
                    start = time.perf_counter()
                    answers[name] = work()
                    seconds[name].append(time.perf_counter() - start)
            ours.process.communicate()
            expected = np.load(folder / "answer.npy") * SIDE**0.5
        print(f"| {job} | sightline | {ours.median:.3f} | |")
        for name, answer in answers.items():
            distance = np.linalg.norm(answer.ravel() - expected) / np.linalg.norm(expected)
            print(f"| {job} | {name} | {statistics.median(seconds[name]):.3f} | {distance:.0e} |")


if __name__ == "__main__":
    main()
