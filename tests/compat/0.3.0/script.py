"""A script written against 0.3.0. Its argument is this folder."""

import sys
from pathlib import Path

import numpy as np

import sightline

here = Path(sys.argv[1])
kspace, prior = np.load(here / "scan.npy"), sightline.Prior()
quick = {"acs": 8, "cloud": 3, "cloud_steps": 3, "device": "cpu", "prior": prior}

result = sightline.run(kspace, budget=14, steps=4, **quick)
print(len(result.lines), result.recon.shape, result.std.shape, result.metrics["psnr"] > 20)
acquired = kspace * np.isin(np.arange(kspace.shape[-1]), result.lines)
print(len(sightline.next(acquired, 2, **quick).gains))
print(sightline.recon(acquired, steps=4, device="cpu", prior=prior).interval.shape)
own = sightline.run(kspace, budget=10, steps=4, policy=lambda now: range(len(now.open)), **quick)
print(own.lines[8:], own.settings["policy"])
print(sightline.info(here / "prior")["prior"]["family"], sightline.image(kspace).dtype)
try:
    sightline.run(kspace, accel=0)
except sightline.SettingError:
    print("refused")
