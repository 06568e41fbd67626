"""Train a folder for `--prior` on your own images or k-space. The same command resumes."""

import argparse
import sys
from pathlib import Path

import sightline

from .data import load


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="sightline-train", description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="+", help="files or folders: what sightline reads, .npz or IDX"
    )
    parser.add_argument("--out", type=Path, required=True, help="folder for the prior")
    parser.add_argument(
        "--kind", choices=("mri", "images"), default="mri", help="images is for CT and rows"
    )
    parser.add_argument("--axes", help="of the files, as for sightline")
    parser.add_argument("--slices", type=positive, default=4000, help="the most to hold in memory")
    parser.add_argument("--steps", type=positive, default=10000)
    parser.add_argument("--rate", type=float, default=2e-3, help="peak learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", help="default: cuda if there is a GPU, else cpu")
    parser.add_argument("--threads", type=positive)
    o = parser.parse_args()
    try:
        import torch

        from .loop import train
    except ModuleNotFoundError as error:
        sys.exit(f"error: training needs a package: pip install {error.name}")
    torch.set_num_threads(o.threads or torch.get_num_threads())
    torch.set_flush_denormal(True)
    device = o.device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        train(
            o.kind, load(o.data, o.slices, {"axes": o.axes}), o.out, o.steps, o.rate, o.seed, device
        )
    except (OSError, ValueError, RuntimeError, sightline.Error) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("error: stopped; the same command resumes from the last checkpoint")


if __name__ == "__main__":
    main()
