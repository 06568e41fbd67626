"""Results must not change while a sweep's keys stay the same, or a resumed sweep mixes two solvers.

After a change to the version or to host/protocol/tuning.def, run this file to record the goldens
again. It refuses to record another image under the same key.
"""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from program import GOLDEN, ROOT, succeed
from sweeps import rows

RECORD = GOLDEN / "keyed.npz"
PHANTOM, DIGIT = [ROOT / "tests/data/phantom.png"], [ROOT / "bench/data/digits.npy", "--slice", 3]
BODY = ROOT / "tests/data/body.png"
CASES = {
    "mri": [*PHANTOM, "--budget", 14, "--policy", "equispaced"],
    "mri-dps": [*PHANTOM, "--budget", 14, "--policy", "poisson", "--sampler", "dps", "--steps", 6],
    "mri-local": [*PHANTOM, "--budget", 14, "--acs", 8],
    # Without noise the split is so ill-conditioned that it shows each CPU's own rounding.
    "ct": [*DIGIT, "--operator", "ct", "--policy", "uniform", "--samples", 2, "--noise", 0.05],
    "ct-body": [BODY, "--operator", "ct", "--budget", 12, "--samples", 2, "--noise", 0.05],
    "rows": [*DIGIT, "--operator", "rows", "--policy", "guided", "--samples", 2],
}


def cell_of(case, out):
    """The key, and the image above its uncertainty."""
    exact = ["--precision", "f32", "--device", "cpu", "--keep", "all"]
    succeed("sweep", *CASES[case], *exact, "--out", out)
    cell = out / rows(out)[0]["cell"]
    names = ["recon", "filled", "interval" if (cell / "interval.npy").exists() else "std"]
    return cell.parent.name, np.stack([np.load(cell / f"{name}.npy") for name in names])


def complaint(stored, case, key, images):
    golden = stored[case]
    same = images.shape == golden.shape and abs(images - golden).max() <= 1e-4 * abs(golden).max()
    if key != stored[f"{case}-key"]:
        return "the keys have changed: record the goldens again, by running this file"
    return None if same else "the result has changed under the same keys: raise SL_VERSION"


@pytest.mark.parametrize("case", CASES)
def test_a_result_changes_only_with_its_key(tmp_path, case):
    key, images = cell_of(case, tmp_path)
    with np.load(RECORD) as stored:
        assert complaint(stored, case, key, images) is None
        assert "raise SL_VERSION" in complaint(stored, case, key, images * 1.0002)
        assert "raise SL_VERSION" in complaint(stored, case, key, images * np.nan)


if __name__ == "__main__":
    recorded = dict(np.load(RECORD))
    for name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            found = cell_of(name, Path(folder))
        if name in recorded and "SL_VERSION" in (said := complaint(recorded, name, *found) or ""):
            raise SystemExit(f"error: {name}: {said}")
        recorded[f"{name}-key"], recorded[name] = found
    np.savez(RECORD, **recorded)
