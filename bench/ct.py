"""The tables of docs/ct.md. The same command resumes."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.io import imread
from skimage.transform import radon

import phantoms
from results.rivals import Options, paired
from runs import Array, Runs, add_build_option, load_slices, metric, table

PARTS = ["solvers", "photons", "sinograms", "policies", "thin", "large", "time"]
HEAD = Path(__file__).parent / "data/colin27_t1.png"
TUNING_SLICES, THIN_OBJECTS, LARGE_SLICES, TURNS = 4, 5, 4, 5
WEIGHTS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
SOLVER_HEAD = ["Data", "`fbp`", "`tv`", "Diffusion", "Over `fbp`", "Over `tv`", "`tv`'s weight"]
POLICY_HEAD = ["Objects, angles", "Even", "`golden`", "`logdet`", "`local`"]


def clipped(slices: Sequence[Array]) -> list[Array]:
    return [x.clip(phantoms.AIR, -phantoms.AIR) for x in slices]


def even(count: int) -> Options:
    """Exactly even, where `uniform` among the default candidates is only nearly so."""
    return ["--angles", count, "--budget", count, "--policy", "uniform"]


def framed(body: Array, side: int, air: float = phantoms.AIR) -> Array:
    """Scaled so that its longer side is that, in a square of air."""
    scaled = ndimage.zoom(body, side / max(body.shape))
    margins = [((side - n) // 2, (side - n + 1) // 2) for n in scaled.shape]
    return np.pad(scaled, margins, constant_values=air)


@dataclass
class Study:
    runs: Runs
    tuning: list[Array]
    slices: list[Array]
    budgets: list[int]
    seeds: int

    def psnr(self, slices: Sequence[Array], options: Options, seeds: int = 1) -> Array:
        """Each slice's mean over its seeds, which no other slice has."""
        jobs = (
            (x, ["run", "--operator", "ct", *options, "--seed", i + len(slices) * again])
            for i, x in enumerate(slices)
            for again in range(seeds)
        )
        means: Array = metric(self.runs.many(jobs), "psnr").reshape(-1, seeds).mean(1)
        return means

    def solver_row(self, name: str, options: Options, seeds: int) -> list[str]:
        tv = [*options, "--solver", "tv", "--weight"]
        weight = max(WEIGHTS, key=lambda w: self.psnr(self.tuning, [*tv, w]).mean())
        found = [self.psnr(self.slices, x) for x in ([*options, "--solver", "fbp"], [*tv, weight])]
        return compared(name, [*found, self.psnr(self.slices, options, seeds)], f"{weight:g}")

    def solvers(self) -> str:
        rows = [self.solver_row(f"{n} angles", even(n), self.seeds) for n in self.budgets]
        return table("PSNR from even angles", SOLVER_HEAD, rows)

    def photons(self) -> str:
        n = self.budgets[-1]
        rows = [
            self.solver_row(f"{n} angles, {photons:,} photons", [*even(n), "--photons", photons], 1)
            for photons in (100_000, 10_000)
        ]
        return table("PSNR with Poisson noise", SOLVER_HEAD, rows)

    def sinograms(self) -> str:
        """Through `recon`, which is told nothing of the scale or the noise."""
        n, found = self.budgets[0], []
        views = [radon(x / 1000 + 1, np.arange(n) * 180 / n, circle=False) for x in self.slices]
        words = ["recon", "--operator", "ct", "--angles", n, "--side", len(self.slices[0])]
        for solver in ("fbp", "tv", "diffusion"):
            done = self.runs.many(((y, [*words, "--solver", solver]) for y in views), ["recon"])
            errors = np.array([x["recon"].clip(0, 2) - 1 for x in done]) - np.divide(
                self.slices, 1000
            )
            found.append(10 * np.log10(4 / np.mean(errors**2, (1, 2))))
        row = compared(f"{n} angles from scikit-image", found, "1")
        return table("PSNR from another projector's sinograms", SOLVER_HEAD, [row])

    def policy_row(self, name: str, slices: Sequence[Array], n: int, seeds: int) -> list[str]:
        base = self.psnr(slices, even(n), seeds)
        gains = (
            self.psnr(slices, ["--budget", n, "--policy", policy], seeds) - base
            for policy in ("golden", "logdet", "local")
        )
        return [f"{name}, {n}", f"{base.mean():.2f}", *map(paired, gains)]

    def designed(self, n: int) -> str:
        """One set of angles for all slices, from the tuning ones."""
        folder = self.runs.folder / f"design-{n}-{self.runs.version}"
        if not (folder / "result.json").exists():
            np.save(data := self.runs.folder / "tuning.npy", self.tuning)
            words = ["design", data, "--operator", "ct", "--budget", n, "--quiet", "--out", folder]
            subprocess.run([self.runs.program, *map(str, words)], check=True, capture_output=True)
        found = self.psnr(self.slices, ["--policy", f"file:{folder}/mask.txt"])
        return paired(found - self.psnr(self.slices, even(n)))

    def policies(self) -> str:
        rows = [
            [*self.policy_row("Chests", self.slices, n, 1), self.designed(n)] for n in self.budgets
        ]
        return table("PSNR, and gains over it", [*POLICY_HEAD, "`design`"], rows)

    def thin(self) -> str:
        bodies = self.slices[:: max(len(self.slices) // THIN_OBJECTS, 1)]
        objects = {
            "Flattened chests": [phantoms.flattened(x, i) for i, x in enumerate(bodies)],
            "Plates": [phantoms.plates(i) for i in range(THIN_OBJECTS)],
        }
        rows = [self.policy_row(name, x, self.budgets[0], 1) for name, x in objects.items()]
        return table("PSNR, and gains over it", POLICY_HEAD, rows)

    def large(self) -> str:
        bodies = self.slices[:: max(len(self.slices) // LARGE_SLICES, 1)][:LARGE_SLICES]
        enlarged = clipped([framed(x, 512) for x in bodies])
        row = self.policy_row("Chests enlarged to 512²", enlarged, self.budgets[-1], 1)
        return table("PSNR, and gains over it", POLICY_HEAD, [row])

    def time(self) -> str:
        """They take turns, on all cores. A chest would fold over in MRI, and double its cost."""
        body, seconds = self.slices[0], np.zeros((TURNS, 2))
        head = framed(imread(HEAD).astype(np.float32), len(body), 0).clip(0)
        cases = [(head, []), (body, ["--operator", "ct", "--budget", "20"])]
        with tempfile.TemporaryDirectory() as folder:
            for turn, i in np.ndindex(TURNS, 2):
                np.save(data := f"{folder}/x.npy", cases[i][0])
                words = ["run", data, *cases[i][1], "--quiet", "--out", f"{folder}/out"]
                start = time.perf_counter()
                subprocess.run([self.runs.program, *words], check=True, capture_output=True)
                seconds[turn, i] = time.perf_counter() - start
        mri, ct = np.median(seconds, 0)
        row = [f"{mri:.1f}", f"{ct:.1f}", f"{ct / mri:.2f}"]
        return table("Median seconds of a default run", ["MRI", "CT", "Ratio"], [row])


def compared(name: str, found: Sequence[Array], weight: str) -> list[str]:
    gains = (paired(found[-1] - baseline) for baseline in found[:-1])
    return [name, *(f"{x.mean():.2f}" for x in found), *gains, weight]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuning", type=Path, help="a folder of .npz files with `slices` in HU")
    parser.add_argument("reported", type=Path, help="another, of square slices of other patients")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--budgets", type=int, nargs="+", default=[20, 40])
    parser.add_argument("--seeds", type=int, default=2, help="for each slice, in the first table")
    add_build_option(parser)
    parser.add_argument("--out", type=Path, default=Path("build/ct"))
    parser.add_argument("--workers", type=int, help="runs at once; give 1 on a GPU")
    o = parser.parse_args()
    slices = clipped(load_slices(o.reported, "*"))
    files = sorted(o.tuning.glob("*.npz"))
    each = max(min(TUNING_SLICES, len(slices)) // max(len(files), 1), 1)
    tuning = [framed(x, len(slices[0])) for f in files for x in load_slices(o.tuning, f.stem, each)]
    if not tuning:
        raise ValueError(f"{o.tuning} has no .npz file")
    study = Study(Runs(o.build, o.out, o.workers), clipped(tuning), slices, o.budgets, o.seeds)
    for name in o.only:
        print(getattr(study, name)(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
