"""Runs the manual's `sh` and `python` blocks on small stand-ins for the user's files.

Blocks that take minutes, or need a cluster, a download or PyTorch, are marked `shell` or `py`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from program import GOLDEN, ROOT, kspace_of, phantom, saved, write_fastmri

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_work(tmp_path, page):
    k = kspace_of(phantom(12, 96), 2)
    saved(tmp_path / "scan.npy", k)
    saved(tmp_path / "acquired.npy", k * (abs(np.arange(96) - 48) < 8))
    saved(tmp_path / "digit.npy", np.load(ROOT / "bench/data/digits.npy")[0])
    for name in ("multicoil_val", "multicoil_test"):
        (tmp_path / name).mkdir()
        mask = (np.arange(96) % 4 == 0) | (abs(np.arange(96) - 48) < 8) if "test" in name else None
        write_fastmri(tmp_path / name / "file_brain_1.h5", k[None], (12, 12), mask=mask)
    shutil.copy(GOLDEN / "edm-tiny/network-snapshot.pkl", tmp_path)
    shutil.copy(GOLDEN / "edm-tiny/case.safetensors", tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = BLOCK.findall(page.read_text())
    for kind, words in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        code = "".join(text for language, text in blocks if language == kind)
        done = subprocess.run(
            [*words, code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
