"""The paper's tables and figures. The same command resumes."""

import argparse
import sys
from pathlib import Path

from runs import Runs, add_build_option, load_slices

from . import mri
from .digits import Digits


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m paper", description=__doc__)
    add_build_option(parser)
    parser.add_argument("--out", type=Path, default=Path("build/paper"))
    parser.add_argument("--prior", type=Path, help="for MRI, such as the paper's")
    parser.add_argument("--size", type=int, nargs=2, help="of its images; default: 384 320")
    parser.add_argument("--masks", type=int, default=3, help="seeds of each random mask")
    parser.add_argument("--options", default="", help="further ones, for the runs of Table 4")
    parser.add_argument("--digit-prior", type=Path, help="such as 1aurent/ddpm-mnist, downloaded")
    parser.add_argument("--slices", type=Path, help="a folder of .npz files of test slices")
    parser.add_argument("--cases", type=int, default=12, help="of each kind, for Table 4")
    parser.add_argument("--only", choices=("digits", "mri"))
    parser.add_argument("--workers", type=int, help="runs at once; give 1 on a GPU")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, as a test of this script")
    o = parser.parse_args()
    runs = Runs(o.build, o.out, o.workers, filter(None, (o.prior, o.digit_prior)))
    steps: list[object] = ["--steps", 4] * o.quick
    quick = [*steps, *["--cloud", 3, "--cloud-steps", 2] * o.quick]
    parts = ["A quick run, whose figures mean nothing.\n"] * o.quick

    def publish(text: str) -> None:
        print(text, flush=True)
        parts.append(text)
        (o.out / "tables.partial").write_text("\n".join(parts), encoding="utf-8")
        (o.out / "tables.partial").replace(o.out / "tables.md")

    if o.only != "mri":
        digits = Digits(
            runs, 2 if o.quick else 100, quick + ["--prior", o.digit_prior] * bool(o.digit_prior)
        )
        for make in (digits.geometry, digits.rows, digits.angles):
            publish(make())
    if o.only != "digits":
        prior, cases = ["--prior", o.prior] * bool(o.prior), 1 if o.quick else o.cases
        size = (24, 128) if o.quick else o.size or ((384, 320) if o.prior else (192, 160))
        images = mri.draws(runs, cases, size, prior + steps)
        words = [*prior, *quick, *o.options.split()]
        publish(mri.compare(runs, "images drawn from the prior", images, words, "drawn", o.masks))
        if o.slices:
            images = load_slices(o.slices, "*", cases)
            publish(mri.compare(runs, "real slices", images, words, "slices", o.masks))
        else:
            publish("Table 4 on real slices was not run: give --slices.\n")


try:
    main()
except (OSError, ValueError) as error:
    sys.exit(f"error: {error}")
