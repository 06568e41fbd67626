"""The command `sightline`: the program that the package carries."""

import os
import signal
import sys

from .library import FOLDER


def main() -> None:
    signal.signal(
        signal.SIGPIPE, signal.SIG_DFL
    )  # Python ignores it, and the program would inherit that
    os.execv(FOLDER / "sightline", ["sightline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
