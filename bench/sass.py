"""Reports the hot kernels' registers, spills and inner loops, from the compiled module's SASS.

`make gpu-sass` runs this. It fails if a hot kernel uses local memory inside a loop. Instructions
are counted as they stand in the code, on both sides of every branch. They are counts, not times.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

TOOLS = next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin"), Path())
HOT = re.compile(
    r"(sense_rows|encode_rows|line_product|local_gain|whiten|small_products|eigenmaps<(16|32)"
    r"|shuffle|epilogue|modulate|norm_|combine)"
)
# A width, its size in kernels/fft.cuh, and the combinations of coils that a row keeps.
ROWS = [(320, 16, 20, 8), (368, 16, 23, 8), (368, 16, 23, 15), (370, 24, 16, 8), (396, 18, 22, 8)]
WARP, BLOCK_ROWS = 32, 8


@dataclass
class Kernel:
    registers: int
    shared: int
    code: list[str]

    def loops(self) -> list[range]:
        jumps = ((i, re.search(r"\bBRA\b.*0x(\w+)", line)) for i, line in enumerate(self.code))
        spans = (range(int(jump[1], 16) // 16, i + 1) for i, jump in jumps if jump)
        return sorted((span for span in spans if len(span) > 1), key=len)

    def places(self, pattern: str) -> list[int]:
        return [i for i, line in enumerate(self.code) if re.search(pattern, line)]

    def inner_loops(self) -> list[range]:
        loops = self.loops()
        return [a for a in loops if not any(b != a and b[0] in a and b[-1] in a for b in loops)]

    def spills(self) -> list[int]:
        return self.places(r"\b(STL|LDL)\b")


def output_of(*words: object, text: str | None = None) -> str:
    path = {"PATH": f"{TOOLS}:{os.environ['PATH']}"}
    return subprocess.check_output(list(map(str, words)), input=text, text=True, env=path)


def read_kernels(module: Path, sm: int) -> dict[str, Kernel]:
    dump = output_of("cuobjdump", "--gpu-architecture", f"sm_{sm}", "-sass", "-res-usage", module)
    usage = {m[1]: m for m in re.finditer(r"Function (\S+):\s+REG:(\d+) \S+ SHARED:(\d+)", dump)}
    kernels = {}
    for body in dump.split("Function : ")[1:]:
        symbol = body.split(maxsplit=1)[0]
        name = re.sub(r"^void |\(anonymous namespace\)::", "", output_of("c++filt", symbol))
        code = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?) *;", body)
        kernels[name.split("(")[0]] = Kernel(int(usage[symbol][2]), int(usage[symbol][3]), code)
    return kernels


def row_instructions(kernel: Kernel, width: int, outer: int, inner: int, coils: int) -> int:
    """Warp instructions for A'A on one row: each part of the loop over coils, times its warps.

    The loop's four barriers separate the columns going in, the outer pass, both inner passes, the
    outer pass back, and the columns coming out.
    """
    barriers = kernel.places(r"\bBAR\b")
    loop = next(span for span in kernel.loops() if sum(i in span for i in barriers) == 4)
    edges = [loop.start, *(i for i in barriers if i in loop), loop.stop]
    rows = coils * (1 if width == outer * inner else 2)
    total = 0
    for first in range(0, rows, BLOCK_ROWS):
        held = min(rows - first, BLOCK_ROWS)
        threads = [outer * inner, held * inner, held * outer, held * inner, width]
        total += sum(
            (end - start) * math.ceil(count / WARP)
            for start, end, count in zip(edges, edges[1:], threads, strict=False)
        )
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("--sm", type=int, default=80)
    options = parser.parse_args()
    kernels = {k: v for k, v in read_kernels(options.module, options.sm).items() if HOT.match(k)}
    print(f"{f'sm_{options.sm}':56} registers shared spills instructions  in each inner loop")
    for name, k in sorted(kernels.items()):
        loops = " ".join(str(len(loop)) for loop in reversed(k.inner_loops()[-6:]))
        print(
            f"{name:56} {k.registers:9} {k.shared:6} {len(k.spills()):6} {len(k.code):12}  {loops}"
        )
    print("\nWarp instructions for one row of A'A, at most")
    for width, outer, inner, coils in ROWS:
        kernel = kernels[f"sense_rows<fft_size<{outer}, {inner}> >"]
        count = row_instructions(kernel, width, outer, inner, coils)
        print(f"width {width}, {coils:2} combinations of coils: {count}")
    spilled = [n for n, k in kernels.items() if any(i in s for i in k.spills() for s in k.loops())]
    if spilled:
        sys.exit(f"error: these spill inside a loop: {'; '.join(spilled)}")


if __name__ == "__main__":
    main()
