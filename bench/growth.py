"""How each stage of the default run grows with the coils, the cloud and the pixels."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bart import Complex, read_kspace
from runs import add_build_option

STAGES = ("calibration", "selection", "cloud", "reconstruction")


def enlarged(kspace: Complex, coils: int, height: int, width: int) -> Complex:
    """The scan with its coils mixed into more, and its k-space continued with noise."""
    rng = np.random.default_rng(0)
    mix = np.linalg.qr(rng.normal(size=(coils, len(kspace))))[0]
    noise = kspace[:, :8, :8].real.std() * rng.normal(size=(coils, height, 2 * width))
    wide: Complex = noise.astype(np.float32).view(np.complex64)
    top, left = height // 2 - kspace.shape[1] // 2, width // 2 - kspace.shape[2] // 2
    wide[:, top : top + kspace.shape[1], left : left + kspace.shape[2]] += np.tensordot(
        mix, kspace, 1
    )
    return wide


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="fully sampled k-space, as a .cfl file")
    add_build_option(parser)
    options = parser.parse_args()
    kspace = read_kspace(options.scan)
    coils, height, width = kspace.shape
    cases = [
        (coils, height, width, 8),
        (10 * coils, height, width, 8),
        (coils, height, width, 80),
        (coils, 16 * round(10**0.5 * height / 16), 16 * round(10**0.5 * width / 16), 8),
        (16, 640, 368, 8),
    ]
    print(
        "| Coils | Pixels | Cloud |",
        " s | ".join(STAGES),
        "s | Sampling | Its memory | All GB |\n|" + "---|" * 10,
    )
    first = None
    for *sizes, cloud in cases:
        with tempfile.TemporaryDirectory() as out:
            np.save(Path(out, "k.npy"), enlarged(kspace, *sizes))
            words = ["run", f"{out}/k.npy", "--quiet", "--cloud", str(cloud), "--out", out]
            subprocess.run([options.build / "sightline", *words], check=True)
            result = json.loads(Path(out, "result.json").read_text())
        seconds = [result["seconds"][stage] for stage in STAGES]
        sampling = np.array([sum(seconds[2:]), result["memory"]["sampling_gb"]])
        first = sampling if first is None else first
        cells = [f"{s:.2f}" for s in seconds] + [f"{ratio:.1f}x" for ratio in sampling / first]
        cells.append(f"{result['memory']['total_gb']:.2f}")
        print(
            f"| {sizes[0]} | {sizes[1]} x {sizes[2]} | {cloud} |",
            " | ".join(cells),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
