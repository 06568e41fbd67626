"""sightline beside PyTorch: the same work, checked to agree, and timed in turn."""

import argparse
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

import bart
from peer.networks import PAPER_MNIST, PAPER_MRI, write_random
from race import HERE, Runner, race

CPU_JOBS, GPU_JOBS = ("mnist", "large", "run"), ("round", "protocol")
# The distance between answers over their size. A GPU's eager convolutions round to TF32.
EXACT, ROUNDED = 1e-3, 0.1


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.device, self.agreed = options, scratch, "cpu", True
        self.input = scratch / "input.safetensors"

    def ours(self, job: str, *paths: Path, automatic: bool = False) -> Runner:
        precision = "f32" if self.device == "cpu" or job == "product" else "bf16"
        precision = "auto" if automatic else precision
        worker = self.options.build / "bench-worker"
        return Runner(f"sightline {precision}", [worker, job, self.device, precision, *paths])

    def peers(self, job: str, forms: list[str], *paths: Path) -> list[Runner]:
        words = [sys.executable, "-m", "peer", job, self.device]
        return [
            Runner(form, [*words, form, *paths])
            for form in ["eager", *(forms * self.options.tuned)]
        ]

    @functools.cached_property
    def bf16(self) -> list[str]:
        return ["+bf16"] * ("_bf16" in Path("/proc/cpuinfo").read_text())

    @functools.cached_property
    def large_prior(self) -> Path:
        return write_random(PAPER_MRI, self.scratch / "large")

    def ceiling(self) -> float:
        """Operations a second in the fastest large matrix product of our own precision."""
        forms, paths = ["bf16"] * (self.device != "cpu"), (self.scratch, self.scratch)
        runners = race([self.ours("product", *paths), *self.peers("product", forms, *paths)], 7)
        return max(r.facts["operations"] / min(r.seconds) for r in runners)

    def compare(self, title: str, runners: list[Runner], repeats: int) -> Runner:
        print(f"\n### {title}\n", flush=True)
        ours, *peers = race(runners, self.options.repeats or repeats)
        self.agreed &= len(runners) == 1 or runners[1] in peers
        print("| Program | Median s | Range | Over ours | Peak GB | Distance |\n|" + "---|" * 6)
        for r in (ours, *peers):
            exact = self.device == "cpu" and "bf16" not in r.name
            agrees = r.facts["error"] <= (EXACT if exact else ROUNDED)
            self.agreed &= agrees or r.name != "eager"
            peak = r.facts.get("peak_bytes" if self.device == "cpu" else "device_bytes", np.nan)
            print(
                f"| {r.name} | {r.median:.4g} | {min(r.seconds):.4g} to {max(r.seconds):.4g} "
                f"| {r.median / ours.median:.2f} | {peak / 1e9:.2f} "
                f"| {r.facts['error']:.0e}{'' if agrees else ' DISAGREES'} |",
                flush=True,
            )
        return ours

    def network(
        self, title: str, prior: Path, shape: tuple[int, ...], forms: list[str], repeats: int
    ) -> None:
        save_file(
            {"x": torch.randn(shape), "v": torch.randn(shape), "time": torch.ones(1)}, self.input
        )
        runners = [
            self.ours("network", prior, self.input),
            *self.peers("network", forms, prior, self.input),
        ]
        ours = self.compare(title, runners, repeats)
        rate, ceiling, facts = ours.facts["operations"] / ours.median, self.ceiling(), ours.facts
        print(
            f"\nAs direct convolutions, that is {rate / 1e9:.0f} GFLOP/s: {rate / ceiling:.0%} of "
            f"the ceiling of {ceiling / 1e9:.0f}. The arena's plan is "
            f"{facts['planned'] / 1e9:.3f} GB, "
            "and resident memory grew by "
            f"{(facts['peak_bytes'] - facts['ready_bytes']) / 1e9:.3f} GB."
        )

    def mnist(self) -> None:
        forms = [f"last{kind}{how}" for kind in ("", *self.bf16) for how in ("", "+compile")]
        prior = write_random(PAPER_MNIST, self.scratch / "mnist")
        self.network(
            "The MNIST network and its gradient, batch 16", prior, (16, 28, 28, 1), forms, 21
        )

    def large(self) -> None:
        self.network(
            "The 65 M network and its gradient", self.large_prior, (1, 384, 320, 2), ["last"], 3
        )

    def run(self) -> None:
        scan, prior = self.options.scan, HERE.parent / "weights" / "mri"
        if not scan:
            print("\nThe whole run is not measured: give --scan.")
            return
        peers = self.peers("run", [f"last{kind}+compile" for kind in ("", *self.bf16)], prior, scan)
        runners = [
            self.ours("run", prior, scan, automatic=True),
            *peers,
            self.ours("run", prior, scan),
        ]
        self.compare(f"The default run on {scan.name}", runners, 5)
        if not shutil.which("bart"):
            print("\nBART is not measured: it is not on the PATH.")
            return
        words = [self.options.build / "sightline", "run", scan, "--quiet", "--device", "cpu"]
        subprocess.run([*words, "--out", self.scratch], check=True)
        result = json.loads((self.scratch / "result.json").read_text())
        given = bart.read_kspace(scan), result["lines"], result["settings"]["acs"], 0.003
        seconds = np.median([bart.reconstruct(*given)[1] for _ in range(3)])
        print(f"\nBART's ecalib and pics take {seconds:.2f} s on the same lines.")

    def write_scan(self, steps: list[int]) -> None:
        maps = torch.randn(16, 384, 320, 2) / 32**0.5
        lines = torch.cat(
            [torch.arange(150, 170), torch.arange(4, 150, 17), torch.arange(180, 320, 18)]
        )
        kspace = torch.randn(maps.shape) / 8 * torch.isin(torch.arange(320), lines)[:, None]
        save_file(
            {
                "maps": maps,
                "kspace": kspace,
                "lines": lines.float(),
                "steps": torch.tensor(steps).float(),
            },
            self.input,
        )

    def protocol(self) -> None:
        steps = [max(2, round(n * self.options.share)) for n in (180, 300)]
        self.write_scan(steps)
        paths = (self.large_prior, self.input)
        runners = [
            self.ours("protocol", *paths),
            *self.peers("protocol", ["last+bf16", "last+bf16+compile"], *paths),
        ]
        ours = self.compare(f"DPS with 16 coils: 8 x {steps[0]} steps, then {steps[1]}", runners, 3)
        rate = 2190e9 * (8 * steps[0] + steps[1] - 9) / ours.median
        print(f"\nThat is {rate / 1e12:.3g} TFLOP/s: {rate / self.ceiling():.0%} of the ceiling.")

    def round(self) -> None:
        self.write_scan([])
        self.compare("One round of choice", [self.ours("round", self.large_prior, self.input)], 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {CPU_JOBS + GPU_JOBS}; the default is all")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--scan", type=Path, help="a measured .cfl slice with even sides")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--share", type=float, default=1, help="of the protocol's steps")
    parser.add_argument("--eager", dest="tuned", action="store_false", help="no tuned peers")
    parser.add_argument("--gpu", default="cuda", help="the device of the GPU's jobs")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*CPU_JOBS, *GPU_JOBS}:
        parser.error(f"there is no job {min(unknown)}")
    info = subprocess.run([options.build / "sightline", "info"], capture_output=True, check=True)
    devices = {
        d["device"].split(":")[0]: d["hardware"] for d in json.loads(info.stdout)["devices"][:2]
    }
    print(f"PyTorch {torch.__version__};", "; ".join(devices.values()))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for job in options.jobs or CPU_JOBS + GPU_JOBS:
            bench.device = options.gpu if job in GPU_JOBS else "cpu"
            if bench.device in devices:
                getattr(bench, job)()
            else:
                print(f"\nThe job `{job}` is not measured: there is no GPU.")
    sys.exit(0 if bench.agreed else "error: the eager peer failed or disagrees")


if __name__ == "__main__":
    main()
