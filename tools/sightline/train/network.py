"""The ResUNet denoiser; `host/prior/resunet.c` builds the same graph from its files.

No layer normalises, so a network trained on small crops holds for whole slices. The noise
level enters as a gain and a shift for each channel.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle, pixel_unshuffle, silu


@dataclass(frozen=True)
class Solver:
    """The forward-only sampler that a network is trained inside. docs/method.md has the symbols."""

    steps: int = 16
    first_sigma: float = 0.25
    last_sigma: float = 0.01
    weight: float = 0.4
    overshoot: float = 0.5
    momentum: float = 0.6
    cooling: float = 0.7


@dataclass(frozen=True)
class Architecture:
    """The contents of `config.json`. Each level halves the sides, the first one too."""

    widths: tuple[int, ...] = (48, 96)
    blocks: tuple[int, ...] = (2, 3)
    img_channels: int = 2
    img_resolution: int = 0  # the side of its own images, if they have one
    sigma_data: float = 0.35
    signal_level: float = 0.9  # the 99th percentile that the engine scales a scan to
    black: int | None = None  # 0 for attenuation over that of water; otherwise black is -1
    time_features: int = 32
    time_width: int = 64
    time_scale: float = 8.0
    time_period: float = 100.0
    poses: str | None = None  # that it may see an image in: none, mirrors, or phases as well
    solver: Solver | None = None

    def config(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        solver = {f"solver_{name}": value for name, value in given.pop("solver", {}).items()}
        return {"model_type": "ResUNet", **given, **solver}

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Architecture":
        own = {f.name: config[f.name] for f in fields(Architecture) if f.name in config}
        own.update(widths=tuple(own["widths"]), blocks=tuple(own["blocks"]))
        if "solver_steps" in config:
            own["solver"] = Solver(*(config[f"solver_{f.name}"] for f in fields(Solver)))
        return Architecture(**own)

    @property
    def multiple(self) -> int:
        """Of an image's sides."""
        return 1 << len(self.widths)


def _zeroed(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Modulation(nn.Module):
    """x * exp(gain(e)) + shift(e). The exponential lets a gain follow a power of sigma."""

    def __init__(self, time_width: int, width: int) -> None:
        super().__init__()
        self.gain = _zeroed(nn.Linear(time_width, width))
        self.shift = _zeroed(nn.Linear(time_width, width))

    def forward(self, x: Tensor, e: Tensor) -> Tensor:
        return torch.addcmul(self.shift(e)[..., None, None], x, self.gain(e).exp()[..., None, None])


class Block(nn.Module):
    def __init__(self, time_width: int, width: int) -> None:
        super().__init__()
        self.conv0 = nn.Conv2d(width, width, 3, padding=1)
        self.level = Modulation(time_width, width)
        self.conv1 = _zeroed(nn.Conv2d(width, width, 3, padding=1))

    def forward(self, x: Tensor, e: Tensor) -> Tensor:
        update: Tensor = self.conv1(silu(self.level(self.conv0(silu(x)), e)))
        return x + update


class Level(nn.Module):
    """One resolution: blocks, then (unless it is the deepest) the levels below and more blocks."""

    def __init__(self, shape: Architecture, depth: int) -> None:
        super().__init__()
        width, count = shape.widths[depth], shape.blocks[depth]
        self.enc = nn.ModuleList(Block(shape.time_width, width) for _ in range(count))
        self.deepest = depth + 1 == len(shape.widths)
        if not self.deepest:
            self.down = nn.Conv2d(4 * width, shape.widths[depth + 1], 1)
            self.below = Level(shape, depth + 1)
            self.up = _zeroed(nn.Conv2d(shape.widths[depth + 1], 4 * width, 1))
            self.dec = nn.ModuleList(Block(shape.time_width, width) for _ in range(count))

    def forward(self, x: Tensor, e: Tensor) -> Tensor:
        for block in self.enc:
            x = block(x, e)
        if self.deepest:
            return x
        x = x + pixel_shuffle(self.up(self.below(self.down(pixel_unshuffle(x, 2)), e)), 2)
        for block in self.dec:
            x = block(x, e)
        return x


class ResUNet(nn.Module):
    """D(x; sigma), with EDM's preconditioning.

    While `solving`, x is a state of the architecture's solver, and its error is mostly aliasing.
    The two uses share their convolutions, and differ in every gain and shift.
    """

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        width = shape.widths[0]
        self.time0 = nn.Linear(shape.time_features, shape.time_width)
        self.time1 = nn.Linear(shape.time_width, shape.time_width)
        if shape.solver:
            self.solving = nn.Embedding(1, shape.time_width)
            nn.init.zeros_(self.solving.weight)
        self.stem = nn.Conv2d(4 * shape.img_channels, width, 3, padding=1)
        self.stem_level = Modulation(shape.time_width, width)
        self.body = Level(shape, 0)
        self.head_level = Modulation(shape.time_width, width)
        self.head = _zeroed(nn.Conv2d(width, 4 * shape.img_channels, 3, padding=1))

    def embed(self, sigma: Tensor, solving: bool) -> Tensor:
        half = self.shape.time_features // 2
        frequency = self.shape.time_period ** (-torch.arange(half).to(sigma) / half)
        angle = (self.shape.time_scale * sigma.log() / 4)[:, None] * frequency
        hidden = self.time0(torch.cat([angle.sin(), angle.cos()], 1))
        return silu(self.time1(silu(hidden + self.solving.weight if solving else hidden)))

    def forward(self, x: Tensor, sigma: Tensor, solving: bool = False) -> Tensor:
        e = self.embed(sigma, solving)
        s, sigma = self.shape.sigma_data, sigma[:, None, None, None]
        q = (sigma**2 + s**2).sqrt()
        h = pixel_unshuffle(x / q, 2).contiguous(memory_format=torch.channels_last)
        h = self.body(self.stem_level(self.stem(h), e), e)
        raw = pixel_shuffle(self.head(silu(self.head_level(h, e))), 2)
        denoised: Tensor = (s / q) ** 2 * x + sigma * s / q * raw
        return denoised
