"""PSNR over the head for each policy on one measured BART scan, with BART on the same lines."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import bart

POLICIES = ("local", "logdet", "poisson", "poisson --mask-gap 3")
SEEDS = (0, 1, 2)
BART_WEIGHTS = (0.001, 0.003, 0.01, 0.03)


def head_psnr(image: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    error = (image - reference)[reference > 0.08 * reference.max()]
    return float(10 * np.log10(reference.max() ** 2 / np.mean(error**2)))


def score(program: Path, scan: Path, options: str) -> tuple[float, float]:
    """Our PSNR, and BART's with whichever of its weights turns out best."""
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            [program, "run", scan, "--quiet", "--out", out, *options.split()], check=True
        )
        result = json.loads(Path(out, "result.json").read_text())
        ours, reference = (np.load(Path(out, f"{name}.npy")) for name in ("recon", "reference"))
    kspace, lines, acs = bart.read_kspace(scan), result["lines"], result["settings"]["acs"]
    rivals = [bart.reconstruct(kspace, lines, acs, weight)[0] for weight in BART_WEIGHTS]
    return head_psnr(ours, reference), max(head_psnr(image, reference) for image in rivals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="fully sampled k-space, as a .cfl file")
    parser.add_argument("--accel", default="6")
    parser.add_argument("--program", type=Path, default=Path("build/sightline"))
    options = parser.parse_args()
    print("| Policy | sightline | BART on the same lines |\n|---|---|---|")
    for policy in POLICIES:
        words = f"--accel {options.accel} --policy {policy} --seed"
        scores = [score(options.program, options.scan, f"{words} {seed}") for seed in SEEDS]
        cells = [
            f"{statistics.mean(column):.2f} ({min(column):.2f} to {max(column):.2f})"
            for column in zip(*scores, strict=True)
        ]
        print(f"| `{policy}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
