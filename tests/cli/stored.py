"""A sweep's cells as they are stored, without its report."""

import json

# Cells that use no network.
ZERO_FILLED = ["--solver", "zero-filled", "--policy", "poisson", "--acs", 6, "--accel", 3]


def plan(out):
    return json.loads((out / "sweep.json").read_text())


def cells(out):
    """The point, slice and folder of each, from the plan and the index."""
    found = []
    for file in plan(out)["inputs"]:
        keys = [
            entry["key"] for entry in json.loads((out / f"index/{file['id']}.json").read_text())
        ]
        found += [
            (point, index, out / f"cells/{key[:2]}/{key[:32]}/{index}")
            for index in file["slices"]
            for point, key in zip(plan(out)["points"], keys, strict=True)
        ]
    return found
