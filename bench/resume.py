"""How resuming and reporting a finished sweep grows with its cells, which copy one real cell."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from runs import add_build_option

SLICES = 100
GRID = "--accel 2 --policy local,poisson --seed 0,1,2,3,4 --acs 8 --cloud-steps 2 --steps 2 --quiet"


def finished_sweep(program: Path, top: Path, files: int) -> list[str | Path]:
    """Its command."""
    (top / "data").mkdir()
    for i in range(files):
        np.save(
            top / f"data/{i}.npy", np.random.default_rng(i).random((SLICES, 64, 64), np.float32)
        )
    words: list[str | Path] = [program, "sweep", top / "data", *GRID.split(), "--out", top / "out"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as first:
        while not (done := next(top.glob("out/cells/*/*/*/result.json"), None)):
            time.sleep(0.05)
        first.terminate()
    real = {path.name: path.read_bytes() for path in done.parent.glob("[!.]*")}
    for index in top.glob("out/index/*.json"):
        for key in (entry["key"] for entry in json.loads(index.read_bytes())):
            for i in range(SLICES):
                (cell := top / f"out/cells/{key[:2]}/{key[:32]}/{i}").mkdir(
                    parents=True, exist_ok=True
                )
                (cell / "result.json").write_bytes(real["result.json"])
                for name in real.keys() - {"result.json"}:
                    (cell / name).unlink(missing_ok=True)
                    if i:  # the first is a copy, and the rest link to it
                        os.link(cell.with_name("0") / name, cell / name)
                    else:
                        (cell / name).write_bytes(real[name])
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_build_option(parser)
    program = parser.parse_args().build / "sightline"
    print("| Cells | Median s | Range | Peak MB |\n|---|---|---|---|")
    for files in (10, 100):
        with tempfile.TemporaryDirectory() as name:
            words, seconds, peak = (
                finished_sweep(program, Path(name), files),
                [],
                Path(name, "peak"),
            )
            for _ in range(4):
                start = time.perf_counter()
                subprocess.run(["time", "-f%M", "-o", peak, *words], check=True)
                seconds.append(time.perf_counter() - start)
            cells = json.loads(Path(name, "out/summary.json").read_bytes())["cells"]["done"]
            warm = seconds[1:]
            print(
                f"| {cells} | {statistics.median(warm):.2f} | {min(warm):.2f} to {max(warm):.2f} "
                f"| {int(peak.read_text()) / 1e3:.0f} |"
            )


if __name__ == "__main__":
    main()
