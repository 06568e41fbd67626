"""EDM's and diffusers' networks in NumPy float64: answers for architectures without a golden.

Every step is analytic, so a complex step gives the input gradient exactly. Images are NCHW.
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

PAPER = {
    "img_resolution": 384,
    "model_channels": 128,
    "channel_mult": [1, 1, 2, 2, 2, 2, 2],
    "num_blocks": 2,
    "attn_resolutions": [12],
}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def silu(x):
    return x * sigmoid(x)


def correlate(x, weight, stride=1, padding=None):
    k = weight.shape[-1]
    padding = padding or (k // 2, k // 2)
    x = np.pad(x, [(0, 0), (0, 0), padding, padding])
    windows = np.lib.stride_tricks.sliding_window_view(x, (k, k), (2, 3))[:, :, ::stride, ::stride]
    return np.tensordot(windows, weight, ([1, 4, 5], [1, 2, 3])).transpose(0, 3, 1, 2)


def attend(q, k, v, heads):
    shape = q.shape
    q, k, v = (t.reshape(shape[0], heads, shape[1] // heads, -1) for t in (q, k, v))
    scores = q.swapaxes(2, 3) @ k / np.sqrt(q.shape[2])
    p = np.exp(scores - scores.real.max(-1, keepdims=True))
    return (v @ (p / p.sum(-1, keepdims=True)).swapaxes(2, 3)).reshape(shape)


def bilinear(x, height, width):
    def matrix(n, m):
        position = np.clip((np.arange(m) + 0.5) * n / m - 0.5, 0, n - 1)
        return np.maximum(0, 1 - abs(position[:, None] - np.arange(n)))

    return matrix(x.shape[2], height) @ x @ matrix(x.shape[3], width).T


def doubled(x):
    return x.repeat(2, 2).repeat(2, 3)


def halved(x):
    return (x[..., ::2, ::2] + x[..., 1::2, ::2] + x[..., ::2, 1::2] + x[..., 1::2, 1::2]) / 4


class Layers:
    """A layer's tensors are drawn when it first runs, unless they were given."""

    def __init__(self, config, tensors=None):
        self.config = config
        self.tensors = tensors or {}
        self.random = np.random.default_rng(0)

    def tensor(self, name, shape, mean=0.0):
        if name not in self.tensors:
            deviation = 0.2 if len(shape) == 1 else np.prod(shape[1:]) ** -0.5
            self.tensors[name] = self.random.normal(mean, deviation, shape).astype(np.float32)
        return self.tensors[name].astype(float).reshape(shape)

    def linear(self, name, x, out):
        weight = self.tensor(f"{name}.weight", (out, x.shape[1]))
        return np.einsum("oi,ni...->no...", weight, x) + self.bias(name, out)

    def bias(self, name, out):
        return self.tensor(f"{name}.bias", (out,))[:, None, None]

    def conv(self, name, x, out, k=3, **geometry):
        shape = (out, x.shape[1], k, k)
        y = correlate(x, self.tensor(f"{name}.weight", shape), **geometry)
        if self.config.get("gated"):
            y = y * sigmoid(sigmoid(correlate(x, self.tensor(f"{name}.gate_weight", shape))))
        return y + self.bias(name, out)

    def group_norm(self, name, x, groups, epsilon):
        g = x.reshape(len(x), groups, -1)
        g = g - g.mean(-1, keepdims=True)
        g = g / np.sqrt((g * g).mean(-1, keepdims=True) + epsilon)
        gain = self.tensor(f"{name}.weight", (x.shape[1],), mean=1)[:, None, None]
        return g.reshape(x.shape) * gain + self.bias(name, x.shape[1])

    def case(self, x, times, v):
        """The tensors of a case.safetensors."""
        steps = np.eye(x[0].size).reshape(-1, *x.shape[1:]) * 1e-30j
        out = [self(one[None], time)[0] for one, time in zip(x, times, strict=True)]
        vjp = [
            1e30 * (self(one + steps, time).imag * w).sum((1, 2, 3))
            for one, time, w in zip(x.astype(float), times, v, strict=True)
        ]
        return {"x": x, self.TIME: times, "v": v, "out": out, "vjp": np.reshape(vjp, x.shape)}


class Edm(Layers):
    TIME = "sigma"

    def norm(self, name, x):
        return self.group_norm(name, x, min(32, x.shape[1] // 4), 1e-6)

    def block(self, name, x, e, out, resize=None, attention=False):
        h = silu(self.norm(f"{name}.norm0", x))
        if resize:
            h, x = resize(h), resize(x)
        h = self.conv(f"{name}.conv0", h, out) + self.linear(f"{name}.affine", e, out)
        h = self.conv(f"{name}.conv1", silu(self.norm(f"{name}.norm1", h)), out)
        x = (
            h + (self.conv(f"{name}.skip", x, out, 1) if resize or x.shape[1] != out else x)
        ) / 2**0.5
        if not attention:
            return x
        z = self.conv(f"{name}.qkv", self.norm(f"{name}.norm2", x), 3 * out, 1)
        attended = attend(z[:, 0::3], z[:, 1::3], z[:, 2::3], 1)
        return (x + self.conv(f"{name}.proj", attended, out, 1)) / 2**0.5

    def resizer(self, side, otherwise):
        square = self.config.get("resample_mode") == "bilinear_square"
        return (lambda x: bilinear(x, side, side)) if square else otherwise

    def inner(self, x, time):
        c = self.config
        base, count, channels = c["model_channels"], c["num_blocks"], x.shape[1]
        angles = time * 10000.0 ** -np.linspace(0, 1, base // 2)
        e = np.concatenate([np.sin(angles), np.cos(angles)])[None, :, None, None]
        for layer in range(2):
            e = silu(self.linear(f"model.map_layer{layer}", e, base * c.get("channel_mult_emb", 4)))
        levels = [(c["img_resolution"] >> i, base * m) for i, m in enumerate(c["channel_mult"])]
        skips = []
        for r, width in levels:
            name, attends = f"model.enc.{r}x{r}", r in c["attn_resolutions"]
            if skips:
                x = self.block(f"{name}_down", x, e, x.shape[1], self.resizer(r, halved))
            else:
                x = self.conv(f"{name}_conv", x, base)
            skips.append(x)
            for i in range(count):
                x = self.block(f"{name}_block{i}", x, e, width, attention=attends)
                skips.append(x)
        for r, width in reversed(levels):
            name, attends = f"model.dec.{r}x{r}", r in c["attn_resolutions"]
            if r == levels[-1][0]:
                x = self.block(f"{name}_in0", x, e, width, attention=True)
                x = self.block(f"{name}_in1", x, e, width)
            else:
                x = self.block(f"{name}_up", x, e, x.shape[1], self.resizer(r, doubled))
            for i in range(count + 1):
                skip = skips.pop()
                x = np.concatenate([bilinear(x, *skip.shape[2:]), skip], 1)
                x = self.block(f"{name}_block{i}", x, e, width, attention=attends and i == count)
        return self.conv(f"{name}_aux_conv", silu(self.norm(f"{name}_aux_norm", x)), channels)

    def __call__(self, x, sigma):
        s, sigma = self.config.get("sigma_data", 0.5), float(sigma)
        q = np.hypot(s, sigma)
        return (s / q) ** 2 * x + sigma * s / q * self.inner(x / q, np.log(sigma) / 4)

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        config = {"model_type": "SongUNet", "img_channels": 2, **self.config}
        (folder / "config.json").write_text(json.dumps(config))
        save_file(self.tensors, folder / "model.safetensors")


class Diffusers(Layers):
    TIME = "timesteps"

    def norm(self, name, x):
        groups, epsilon = self.config["norm_num_groups"], self.config.get("norm_eps", 1e-5)
        return self.group_norm(name, x, groups, epsilon)

    def resnet(self, name, x, e, out):
        h = self.conv(f"{name}.conv1", silu(self.norm(f"{name}.norm1", x)), out)
        h = h + self.linear(f"{name}.time_emb_proj", silu(e), out)
        h = self.conv(f"{name}.conv2", silu(self.norm(f"{name}.norm2", h)), out)
        return h + (x if x.shape[1] == out else self.conv(f"{name}.conv_shortcut", x, out, 1))

    def layer(self, block, i, x, e, out, attention):
        x = self.resnet(f"{block}.resnets.{i}", x, e, out)
        if not attention:
            return x
        name = f"{block}.attentions.{i}"
        z = self.norm(f"{name}.group_norm", x)
        q, k, v = (self.linear(f"{name}.to_{part}", z, out) for part in "qkv")
        heads = out // (self.config.get("attention_head_dim", 8) or out)
        return x + self.linear(f"{name}.to_out.0", attend(q, k, v, heads), out)

    def embed(self, time, width):
        half = width // 2
        exponents = -np.float32(np.log(10000)) * np.arange(half, dtype=np.float32) / half
        frequencies = np.exp(exponents.astype(float)).astype(np.float32)
        angles = (np.float32(time) * frequencies).astype(float)
        e = np.concatenate([np.cos(angles), np.sin(angles)])[None, :, None, None]
        e = silu(self.linear("time_embedding.linear_1", e, 4 * width))
        return self.linear("time_embedding.linear_2", e, 4 * width)

    def __call__(self, x, time):
        c = self.config
        widths, count = c["block_out_channels"], c["layers_per_block"]
        e = self.embed(time, widths[0])
        skips = [self.conv("conv_in", x, widths[0])]
        for level, (width, kind) in enumerate(zip(widths, c["down_block_types"], strict=True)):
            block = f"down_blocks.{level}"
            for i in range(count):
                skips.append(self.layer(block, i, skips[-1], e, width, "Attn" in kind))
            if level < len(widths) - 1:
                skips.append(self.conv(f"{block}.downsamplers.0.conv", skips[-1], width, stride=2))
        x = self.layer("mid_block", 0, skips[-1], e, widths[-1], c.get("add_attention", True))
        x = self.layer("mid_block", 1, x, e, widths[-1], False)
        for level, (width, kind) in enumerate(zip(widths[::-1], c["up_block_types"], strict=True)):
            block = f"up_blocks.{level}"
            for i in range(count + 1):
                x = np.concatenate([x, skips.pop()], 1)
                x = self.layer(block, i, x, e, width, "Attn" in kind)
            if skips:
                x = self.conv(f"{block}.upsamplers.0.conv", doubled(x), width)
        return self.conv("conv_out", silu(self.norm("conv_norm_out", x)), c["out_channels"])

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        config = {"_class_name": "UNet2DModel", **self.config}
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "scheduler_config.json").write_text('{"_class_name": "DDPMScheduler"}')
        save_file(self.tensors, folder / "diffusion_pytorch_model.safetensors")


def write_paper_network(folder):
    """The paper's 65 M architecture, with random weights."""
    network = Edm(PAPER)
    network(np.zeros((1, 2, 64, 64)), 1)
    network.config = {**PAPER, "resample_mode": "bilinear_square"}
    network.write(folder)


if __name__ == "__main__":
    write_paper_network(Path(sys.argv[1]))
