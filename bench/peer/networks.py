"""The paper's two networks, layer for layer as EDM and diffusers run them."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as f
from safetensors.torch import save_file
from torch import Tensor

PAPER_MRI: dict[str, Any] = {
    "model_type": "SongUNet",
    "img_resolution": 384,
    "img_channels": 2,
    "resample_mode": "bilinear_square",
    "model_channels": 128,
    "channel_mult": [1, 1, 2, 2, 2, 2, 2],
    "num_blocks": 2,
    "attn_resolutions": [12],
}
PAPER_MNIST: dict[str, Any] = {
    "_class_name": "UNet2DModel",
    "sample_size": 28,
    "in_channels": 1,
    "out_channels": 1,
    "block_out_channels": [32, 64, 32],
    "down_block_types": ["DownBlock2D", "AttnDownBlock2D", "DownBlock2D"],
    "up_block_types": ["UpBlock2D", "AttnUpBlock2D", "UpBlock2D"],
}


class Layers:
    """A tensor that was not given is drawn at random when its layer first runs."""

    def __init__(self, config: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self.config, self.tensors = config, tensors

    def parameters(self, name: str, *shape: int) -> tuple[Tensor, Tensor]:
        if f"{name}.weight" not in self.tensors:
            random = torch.randn(shape) / math.prod(shape[1:]) ** 0.5
            self.tensors[f"{name}.weight"] = random if len(shape) > 1 else 1 + 0.1 * random
            self.tensors[f"{name}.bias"] = 0.1 * torch.randn(shape[0])
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def linear(self, name: str, x: Tensor, out: int) -> Tensor:
        return f.linear(x, *self.parameters(name, out, x.shape[-1]))

    def conv(self, name: str, x: Tensor, out: int, k: int = 3, stride: int = 1) -> Tensor:
        return f.conv2d(x, *self.parameters(name, out, x.shape[1], k, k), stride, k // 2)

    def norm(self, name: str, x: Tensor, epsilon: float) -> Tensor:
        return f.group_norm(x, 32, *self.parameters(name, x.shape[1]), epsilon)


def resized(x: Tensor, *size: int) -> Tensor:
    y: Tensor = x if x.shape[2:] == size else f.interpolate(x, size, mode="bilinear")
    return y


class Edm(Layers):
    """The denoiser of a bilinear-square SongUNet whose widths are 128 or more."""

    def block(
        self, name: str, x: Tensor, e: Tensor, out: int, side: int = 0, attends: bool = False
    ) -> Tensor:
        h = f.silu(self.norm(f"{name}.norm0", x, 1e-6))
        if side:
            h, x = resized(h, side, side), resized(x, side, side)
        h = (
            self.conv(f"{name}.conv0", h, out)
            + self.linear(f"{name}.affine", e, out)[..., None, None]
        )
        h = self.conv(f"{name}.conv1", f.silu(self.norm(f"{name}.norm1", h, 1e-6)), out)
        x = (
            h + (self.conv(f"{name}.skip", x, out, 1) if side or x.shape[1] != out else x)
        ) * math.sqrt(0.5)
        if not attends:
            return x
        z = self.conv(f"{name}.qkv", self.norm(f"{name}.norm2", x, 1e-6), 3 * out, 1)
        q, k, v = z.reshape(len(x), 1, out, 3, -1).permute(3, 0, 1, 4, 2).contiguous()
        attended = f.scaled_dot_product_attention(q, k, v).transpose(2, 3).reshape(x.shape)
        return (x + self.conv(f"{name}.proj", attended, out, 1)) * math.sqrt(0.5)

    def __call__(self, noisy: Tensor, sigma: Tensor) -> Tensor:
        c, q = self.config, (sigma**2 + 0.25).sqrt()
        base, count = c["model_channels"], c["num_blocks"]
        angles = (sigma.log() / 4)[:, None] * 1e4 ** -torch.linspace(
            0, 1, base // 2, device=q.device
        )
        e = torch.cat([angles.sin(), angles.cos()], 1)
        for layer in range(2):
            e = f.silu(self.linear(f"model.map_layer{layer}", e, 4 * base))
        levels = [(c["img_resolution"] >> i, base * m) for i, m in enumerate(c["channel_mult"])]
        x, skips = noisy / q, list[Tensor]()
        for r, width in levels:
            name, attends = f"model.enc.{r}x{r}", r in c["attn_resolutions"]
            x = (
                self.block(f"{name}_down", x, e, x.shape[1], r)
                if skips
                else self.conv(f"{name}_conv", x, base)
            )
            skips.append(x)
            for i in range(count):
                x = self.block(f"{name}_block{i}", x, e, width, attends=attends)
                skips.append(x)
        for r, width in reversed(levels):
            name, attends = f"model.dec.{r}x{r}", r in c["attn_resolutions"]
            if r == levels[-1][0]:
                x = self.block(
                    f"{name}_in1", self.block(f"{name}_in0", x, e, width, attends=True), e, width
                )
            else:
                x = self.block(f"{name}_up", x, e, x.shape[1], r)
            for i in range(count + 1):
                skip = skips.pop()
                x = torch.cat([resized(x, *skip.shape[2:]), skip], 1)
                x = self.block(f"{name}_block{i}", x, e, width, attends=attends and i == count)
        x = self.conv(f"{name}_aux_conv", f.silu(self.norm(f"{name}_aux_norm", x, 1e-6)), 2)
        return 0.25 / q**2 * noisy + 0.5 * sigma / q * x


class Diffusers(Layers):
    """The output of a UNet2DModel with the library's defaults."""

    def layer(self, block: str, i: int, x: Tensor, e: Tensor, out: int, attends: bool) -> Tensor:
        name = f"{block}.resnets.{i}"
        h = self.conv(f"{name}.conv1", f.silu(self.norm(f"{name}.norm1", x, 1e-5)), out)
        h = h + self.linear(f"{name}.time_emb_proj", e, out)[..., None, None]
        h = self.conv(f"{name}.conv2", f.silu(self.norm(f"{name}.norm2", h, 1e-5)), out)
        x = h + (x if x.shape[1] == out else self.conv(f"{name}.conv_shortcut", x, out, 1))
        if not attends:
            return x
        name = f"{block}.attentions.{i}"
        z = self.norm(f"{name}.group_norm", x, 1e-5).flatten(2).transpose(1, 2)
        q, k, v = (
            self.linear(f"{name}.to_{part}", z, out)
            .reshape(len(x), -1, out // 8, 8)
            .transpose(1, 2)
            for part in "qkv"
        )
        attended = f.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.linear(f"{name}.to_out.0", attended, out).transpose(1, 2).reshape(x.shape)

    def __call__(self, x: Tensor, time: Tensor) -> Tensor:
        c, widths = self.config, self.config["block_out_channels"]
        half = widths[0] // 2
        angles = time[:, None] * (-math.log(1e4) * torch.arange(half, device=x.device) / half).exp()
        e = torch.cat([angles.cos(), angles.sin()], 1)
        for layer in (1, 2):
            e = f.silu(self.linear(f"time_embedding.linear_{layer}", e, 8 * half))
        skips = [self.conv("conv_in", x, widths[0])]
        for level, (width, kind) in enumerate(zip(widths, c["down_block_types"], strict=True)):
            block = f"down_blocks.{level}"
            for i in range(2):
                skips.append(self.layer(block, i, skips[-1], e, width, "Attn" in kind))
            if level < len(widths) - 1:
                skips.append(self.conv(f"{block}.downsamplers.0.conv", skips[-1], width, stride=2))
        x = skips[-1]
        for i in range(2):
            x = self.layer("mid_block", i, x, e, widths[-1], i == 0)
        for level, (width, kind) in enumerate(zip(widths[::-1], c["up_block_types"], strict=True)):
            block = f"up_blocks.{level}"
            for i in range(3):
                x = self.layer(block, i, torch.cat([x, skips.pop()], 1), e, width, "Attn" in kind)
            if skips:
                x = self.conv(f"{block}.upsamplers.0.conv", f.interpolate(x, scale_factor=2), width)
        return self.conv("conv_out", f.silu(self.norm("conv_norm_out", x, 1e-5)), c["out_channels"])


Network = Callable[[Tensor, Tensor], Tensor]


def build(config: dict[str, Any], tensors: dict[str, Tensor]) -> Network:
    return Edm(config, tensors) if "model_type" in config else Diffusers(config, tensors)


def write_random(config: dict[str, Any], folder: Path) -> Path:
    """A prior's folder, with random weights."""
    edm, tensors = "model_type" in config, dict[str, Tensor]()
    torch.manual_seed(0)
    build(config, tensors)(torch.zeros(1, 2 if edm else 1, 8, 8), torch.ones(1))
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "scheduler_config.json").write_text('{"_class_name": "DDPMScheduler"}')
    save_file(
        tensors, folder / ("model.safetensors" if edm else "diffusion_pytorch_model.safetensors")
    )
    return folder
