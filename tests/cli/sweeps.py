"""A small sweep, and its table."""

import csv

from program import saved, succeed, volume

SOLVER = [
    "--acs",
    6,
    "--cloud",
    2,
    "--cloud-steps",
    2,
    "--samples",
    2,
    "--steps",
    3,
    "--threads",
    1,
]
GRID = ["--accel", "2,3", "--policy", "local,logdet,poisson", "--seed", "0,1", *SOLVER]


def write_volumes(folder, slices=(2, 1)):
    folder.mkdir()
    for i, count in enumerate(slices):
        saved(folder / f"v{i}.npy", volume(count + i)[i:])
    return folder


def rows(out):
    with (out / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def table(out):
    """Times aside."""
    return [{**row, "seconds": None} for row in rows(out)]


def sweep(data, out, *options):
    succeed("sweep", data, "--out", out, *options)
    return table(out)


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("cells/*/*/*/result.json")}
