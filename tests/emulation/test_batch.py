import os
import subprocess

import pytest
from program import BUILD, ROOT, succeed
from sweeps import SOLVER, rows


@pytest.mark.parametrize("sampler", ["forward", "dps"])
def test_cells_that_share_a_batch_on_the_gpu_match_the_cpus(tmp_path, sampler):
    emulated = BUILD / "emulated"
    words = [
        "sweep",
        ROOT / "tests/data/phantom.png",
        *SOLVER,
        "--budget",
        10,
        "--coils",
        2,
        "--keep",
        "record",
        "--samples",
        1,
        "--policy",
        "poisson,logdet",
        "--sampler",
        sampler,
        "--precision",
        "f32",
    ]
    succeed(*words, "--out", tmp_path / "cpu")
    subprocess.run(
        [
            emulated / "sightline",
            *map(str, words),
            "--device",
            "cuda",
            "--batch",
            "3",
            "--out",
            tmp_path / "gpu",
        ],
        env=os.environ | {"LD_LIBRARY_PATH": str(emulated), "OMP_NUM_THREADS": "1"},
        check=True,
    )
    found, expected = (
        [float(row["psnr"]) for row in rows(tmp_path / name)] for name in ("gpu", "cpu")
    )
    assert len(found) == 2 and found == pytest.approx(expected, abs=0.01)
