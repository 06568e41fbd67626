"""sightline beside PyTorch: the same work, checked to agree, and timed in turn."""

import argparse
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

import bart
from peer.networks import PAPER_MNIST, PAPER_MRI, write_random
from race import HERE, Runner, race
from runs import add_build_option

CPU_JOBS, GPU_JOBS = ("mnist", "large", "run"), ("round", "protocol")
# The distance between answers over their size. A GPU's eager convolutions round to TF32.
EXACT, ROUNDED = 1e-3, 0.1


@dataclass(frozen=True)
class Sizes:
    """Of the GPU's jobs."""

    network: dict[str, Any]
    scan: tuple[int, int, int]  # coils, height, width
    acs: int
    product: int  # the side of the matrices that give the ceiling, on a GPU


FULL = Sizes(PAPER_MRI, (16, 384, 320), 20, 8192)
SMALL = Sizes(
    PAPER_MRI
    | {"img_resolution": 16, "channel_mult": [1, 1], "num_blocks": 1, "attn_resolutions": [8]},
    (2, 16, 24),
    8,
    128,
)


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.device, self.agreed = options, scratch, "cpu", True
        self.input = scratch / "input.safetensors"
        self.sizes = SMALL if options.small else FULL

    def ours(self, job: str, *paths: Path, automatic: bool = False) -> Runner:
        precision = "f32" if self.device == "cpu" or job == "product" else "bf16"
        precision = "auto" if automatic else precision
        worker = self.options.build / "bench-worker"
        return Runner(f"sightline {precision}", [worker, job, self.device, precision, *paths])

    def peer(self, job: str, form: str, *paths: Path) -> Runner:
        device = self.options.peer_device or self.device
        return Runner(form, [sys.executable, "-m", "peer", job, device, form, *paths])

    def peers(self, job: str, forms: list[str], *paths: Path) -> list[Runner]:
        return [self.peer(job, form, *paths) for form in ["eager", *(forms * self.options.tuned)]]

    @functools.cached_property
    def bf16(self) -> list[str]:
        return ["+bf16"] * ("_bf16" in Path("/proc/cpuinfo").read_text())

    @functools.cached_property
    def large_prior(self) -> Path:
        return write_random(self.sizes.network, self.scratch / "large")

    def ceiling(self) -> float:
        """Operations a second in the fastest large matrix product of our own precision."""
        on_gpu, paths = self.device != "cpu", (self.scratch, self.input)
        save_file(
            {"side": torch.tensor([float(self.sizes.product if on_gpu else 2048)])}, self.input
        )
        peers = [self.peer("product", form, *paths) for form in ["eager", *["bf16"] * on_gpu]]
        runners = race([self.ours("product", *paths), *peers], self.options.repeats or 7)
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

    def protocol(self) -> None:
        steps = [max(2, round(n * self.options.share)) for n in (180, 300)]
        coils, _, width = self.sizes.scan
        maps = torch.randn(*self.sizes.scan, 2) / (2 * coils) ** 0.5
        columns = torch.arange(width)
        taken = (abs(columns - width // 2 + 0.5) < self.sizes.acs / 2) | (columns % 18 == 4)
        tensors = {
            "maps": maps,
            "kspace": torch.randn(maps.shape) / 8 * taken[:, None],
            "lines": columns[taken].float(),
            "steps": torch.tensor(steps).float(),
        }
        save_file(tensors, self.input)
        paths = (self.large_prior, self.input)
        peers = self.peers("protocol", ["last+bf16", "last+bf16+compile"], *paths)
        title = f"DPS with {coils} coils: 8 x {steps[0]} steps, then {steps[1]}"
        ours = self.compare(title, [self.ours("protocol", *paths), *peers], 3)
        for peer in peers:
            if peer.facts.get("batch", 8) < 8:
                print(f"\n{peer.name} had memory for {peer.facts['batch']:.0f} samples at a time.")
        rate = ours.facts["operations"] / ours.median
        print(f"\nThat is {rate / 1e12:.3g} TFLOP/s: {rate / self.ceiling():.0%} of the ceiling.")

    def round(self) -> None:
        """`next --samples 1`, on the calibration lines of a simulated ellipse."""
        coils, height, width = self.sizes.scan
        y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
        angles = 2 * np.pi * np.arange(coils)[:, None, None] / coils
        maps = np.exp((1 + 0.5j) * (x * np.cos(angles) + y * np.sin(angles)))
        images = maps / np.linalg.norm(maps, axis=0) * (np.hypot(y / 0.8, x / 0.7) < 1)
        kspace = np.fft.fftshift(
            np.fft.fft2(np.fft.ifftshift(images, (1, 2)), norm="ortho"), (1, 2)
        )
        kspace += np.random.default_rng(0).normal(0, 0.01, (*kspace.shape, 2)) @ [1, 1j]
        taken = abs(np.arange(width) - width // 2 + 0.5) < self.sizes.acs / 2
        np.save(scan := self.scratch / "acquired.npy", (kspace * taken).astype(np.complex64))
        priors = {"shipped": HERE.parent / "weights" / "mri", "paper's": self.large_prior}
        for name, prior in priors.items():
            title = f"One round with its calibration, and the {name} network"
            self.compare(title, [self.ours("round", prior, scan, automatic=True)], 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {CPU_JOBS + GPU_JOBS}; the default is all")
    add_build_option(parser)
    parser.add_argument("--scan", type=Path, help="a measured .cfl slice with even sides")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--share", type=float, default=1, help="of the protocol's steps")
    parser.add_argument("--eager", dest="tuned", action="store_false", help="no tuned peers")
    parser.add_argument("--small", action="store_true", help="tiny GPU jobs, to test this script")
    parser.add_argument("--peer-device", help="PyTorch's device, if not the same as ours")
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
