import warnings

import numpy as np
import pytest

import sightline

FEW = {"samples": 1, "steps": 2, "device": "cpu"}


def test_neither_out_nor_write_replaces_an_input(tmp_path, kspace, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("recon.npy", kspace)
    stages = []
    with pytest.raises(sightline.Error, match="would replace the input"):
        sightline.run("recon.npy", out=".", progress=lambda *step: stages.append(step), **FEW)
    result = sightline.run("recon.npy", policy="equispaced", budget=14, acs=8, **FEW)
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(sightline.Error, match="would replace the input"):
        result.write(tmp_path)
    assert not stages and (np.load(tmp_path / "recon.npy") == kspace).all()


def test_a_list_of_lines_counts_from_0_and_a_file_may_not(tmp_path, kspace):
    lines = [4, *range(13, 23), 31]
    with warnings.catch_warnings(record=True):
        assert "1-based" not in str(sightline.run(kspace, policy=lines, **FEW).warnings)
    (tmp_path / "m.csv").write_text(str(lines))
    with pytest.warns(sightline.SightlineWarning) as said:
        sightline.run(kspace, policy=f"file:{tmp_path}/m.csv", **FEW)
    assert "1-based" in str(said[0].message) and said[0].filename == __file__
