"""The default `run` on measured k-space, as docs/method.md describes it."""

import functools
import itertools
import math

import torch
from torch import Tensor
from torch.fft import fft, fft2, fftshift, ifft, ifftshift

from .networks import Network
from .noise import normal
from .samplers import PLANE, Mri, as_complex, forward_only, to_images


def waves(offsets: Tensor, n: int) -> Tensor:
    return torch.exp(2j * math.pi * offsets[..., None] * (torch.arange(n) - n // 2) / n)


def espirit(kspace: Tensor, acs: slice, noise: float) -> Tensor:
    coils, height, width = kspace.shape
    rows = slice(height // 2 - 16, height // 2 + 16)
    region = kspace[:, rows, acs]
    patches = region.unfold(1, 6, 1).unfold(2, 6, 1).permute(0, 3, 4, 1, 2).reshape(36 * coils, -1)
    u, s, _ = torch.linalg.svd(patches, full_matrices=False)
    u = u[
        :, s > max(0.0002**0.5 * float(s[0]), noise * 2**0.5 * sum(n**0.5 for n in patches.shape))
    ]
    projector = (u @ u.mH).reshape(coils, 6, 6, coils, 6, 6) / 36
    offsets = torch.arange(6)[:, None] - torch.arange(6)
    by_row = torch.einsum("aijbkl,iky->yabjl", projector, waves(offsets, height))
    matrices = torch.einsum("yabjl,jlx->yxab", by_row, waves(offsets, width))
    down, across = (torch.hann_window(n + 2, False)[1:-1] for n in region.shape[1:])
    smooth = torch.zeros_like(kspace)
    smooth[:, rows, acs] = region * down[:, None] * across
    maps = to_images(smooth).permute(1, 2, 0)[..., None]
    for _ in range(24):
        maps = matrices @ maps
        maps /= torch.linalg.vector_norm(maps, dim=2, keepdim=True)
    return maps[..., 0].permute(2, 0, 1).contiguous()


def noise_level(lines: Tensor) -> float:
    coils, height, count = lines.shape
    ends = torch.cat([lines[:, : height // 10], lines[:, -(height // 10) :]]).abs()
    darkest = to_images(lines).abs().square().sum((0, 2)).quantile(0.05)
    freedom = 2 * coils * count
    h = 2 / (9 * freedom)
    dark = math.sqrt(darkest / (freedom * (1 - h - 1.6448536 * h**0.5) ** 3))
    return min(float(ends[ends > 0].quantile(0.5)) / 1.17741, dark)


def whitening(lines: Tensor) -> Tensor:
    """From the quietest run of rows, in k-space or along the image."""
    coils, height, _ = lines.shape
    both = torch.stack([lines, fftshift(ifft(ifftshift(lines, 1), dim=1, norm="ortho"), 1)])
    rows = (torch.arange(height)[:, None] + torch.arange(height // 8)) % height
    kind, first = divmod(int(both.abs().square().sum((1, 3))[:, rows].sum(2).argmin()), height)
    quiet = both[kind][:, rows[first]].flatten(1)
    values, vectors = torch.linalg.eigh(quiet @ quiet.mH)
    doubt = coils / (coils + quiet.shape[1])
    mix: Tensor = (vectors / ((1 - doubt) * values / values.mean() + doubt).sqrt()).mH
    return mix


class Local:
    """Every band and candidate at once, with scores kept by updates of low rank."""

    def __init__(self, maps: Tensor) -> None:
        _, height, width = maps.shape
        bands = -(-height // 12)
        self.edges = list(itertools.pairwise(height * b // bands for b in range(bands + 1)))
        rows = maps[:, [(a + b) // 2 for a, b in self.edges]].transpose(0, 1)
        rows = torch.linalg.eigh(rows @ rows.mH)[1][..., -8:].mH @ rows
        transform = fft(torch.eye(width), norm="ortho").roll((width // 2, width // 2), (0, 1))
        entries = rows[:, None] * transform[:, None]
        parts = [
            torch.view_as_real(z.resolve_conj()) for z in (entries.conj(), 1j * entries.conj())
        ]
        self.blocks = torch.stack(parts, 3).reshape(bands, width, -1, 2 * width)
        pixel = torch.arange(2 * width) // 2
        self.taper = torch.exp(-((pixel[:, None] - pixel) ** 2) / 50)
        self.taper[self.taper < 1e-9] = 0

    def seen(self, x: Tensor) -> Tensor:
        """Each candidate's block times its band's matrix."""
        return (self.blocks.flatten(1, 2) @ x).reshape(*self.blocks.shape[:3], -1)

    def whitened(self, covariance: Tensor, line: int, ridge: Tensor) -> Tensor:
        z = self.blocks[:, line] @ covariance
        root = torch.linalg.cholesky(z @ self.blocks[:, line].mT + ridge)
        solved: Tensor = torch.linalg.solve_triangular(root, z, upper=False)
        return solved

    def choose(self, cloud: Tensor, lines: list[int], total: int, variance: float) -> None:
        rows = (cloud - cloud.mean(0)).permute(2, 0, 3, 1).flatten(2)
        pooled = [rows[a:b].flatten(0, 1) for a, b in self.edges]
        unbiased = len(cloud) / (len(cloud) - 1)
        covariance = torch.stack([x.T @ x * (unbiased / len(x)) for x in pooled]) * self.taper
        ridge = variance * torch.eye(self.blocks.shape[2])
        for line in lines:
            z = self.whitened(covariance, line, ridge)
            covariance -= z.mT @ z
        spread = self.seen(covariance)
        s, q = spread @ self.blocks.mT, spread @ spread.mT
        while len(lines) < total:
            gains = torch.linalg.solve(s + ridge, q).diagonal(0, 2, 3).sum((0, 2))
            gains[lines] = -math.inf
            lines.append(int(gains.argmax()))
            z = self.whitened(covariance, lines[-1], ridge)
            seen_z, seen_y = self.seen(z.mT), self.seen((z @ covariance - z @ z.mT @ z / 2).mT)
            cross = seen_y @ seen_z.mT
            s, q = s - seen_z @ seen_z.mT, q - cross - cross.mT
            covariance -= z.mT @ z


def default_run(denoise: Network, kspace: Tensor, signal_level: float) -> Tensor:
    _, height, width = kspace.shape
    budget = width // 6
    count = min(max(16, width // 16), max(12, budget // 2), 2 * budget // 3)
    acs, central = (
        slice(width // 2 - count // 2, width // 2 - count // 2 + count),
        torch.zeros_like(kspace),
    )
    lines = list(range(width)[acs])
    central[..., acs] = kspace[..., acs]
    scale = to_images(central).abs().square().sum(0).sqrt().quantile(0.99) / signal_level
    mix = whitening(kspace[..., acs] / scale)
    white = torch.einsum("ab,bhw->ahw", mix, kspace / scale)
    deviation = noise_level(white[..., acs])
    maps = espirit(white, acs, deviation)

    def draw(samples: int, stream: int, first: float, steps: int, eta: float) -> Tensor:
        noise = functools.partial(normal, (samples, 2, height, width), stream, device=kspace.device)
        return forward_only(
            denoise, Mri(maps, white, lines), noise, deviation, first, steps, eta, (0.5, 0.5, 0.4)
        )

    local = Local(maps)
    for stream, total in ((3, count + (budget - count + 1) // 2), (4, budget)):
        local.choose(draw(8, stream, 1, 12, 0), lines, total, 2 * max(deviation, 0.003) ** 2)
    images = torch.einsum("ab,bhw->ahw", mix.inverse(), maps) * as_complex(
        draw(4, 2, 0.5, 25, 1)
    ).mean(0)
    model = fftshift(fft2(ifftshift(scale * images, PLANE), norm="ortho"), PLANE)
    model[..., lines] = kspace[..., lines]
    return to_images(model).abs().square().sum(0).sqrt()
