"""The default `run` on measured k-space, as docs/method.md describes it."""

import itertools
import math

import torch
from torch import Tensor
from torch.fft import fft, fft2, fftshift, ifft, ifftshift

from .networks import Network
from .noise import normal
from .samplers import PLANE, Mri, as_complex, forward_only, levels, to_images

MOST_SAMPLES = 256  # the pilots' noise is that of the pair after so many


def waves(offsets: Tensor, n: int) -> Tensor:
    return torch.exp(2j * math.pi * offsets[..., None] * (torch.arange(n) - n // 2) / n)


def espirit(kspace: Tensor, acs: slice, noise: float) -> Tensor:
    coils, height, width = kspace.shape
    rows = slice(height // 2 - 16, height // 2 + 16)
    region = kspace[:, rows, acs]
    wide = 5 if region.shape[2] < 14 else 6
    patches = (
        region.unfold(1, 6, 1).unfold(2, wide, 1).permute(0, 3, 4, 1, 2).flatten(3).flatten(0, 2)
    )
    u, s, _ = torch.linalg.svd(patches, full_matrices=False)
    u = u[
        :, s > max(0.0002**0.5 * float(s[0]), noise * 2**0.5 * sum(n**0.5 for n in patches.shape))
    ]
    projector = (u @ u.mH).reshape(coils, 6, wide, coils, 6, wide) / (6 * wide)
    offsets = torch.arange(6)[:, None] - torch.arange(6)
    by_row = torch.einsum("aijbkl,iky->yabjl", projector, waves(offsets, height))
    matrices = torch.einsum("yabjl,jlx->yxab", by_row, waves(offsets[:wide, :wide], width))
    down, across = (torch.hann_window(n + 2, False)[1:-1] for n in region.shape[1:])
    smooth = torch.zeros_like(kspace)
    smooth[:, rows, acs] = region * down[:, None] * across
    maps = to_images(smooth).permute(1, 2, 0)[..., None]
    for _ in range(24):
        maps = matrices @ maps
        maps /= torch.linalg.vector_norm(maps, dim=2, keepdim=True)
    return maps[..., 0].permute(2, 0, 1).contiguous()


def refit(maps: Tensor, kspace: Tensor, lines: list[int], image: Tensor, noise: float) -> Tensor:
    coils, height, width = maps.shape
    orders = torch.arange(20)
    down, across = (
        torch.cos(math.pi * (torch.arange(n)[:, None] + 0.5) * orders / n) + 0j
        for n in (height, width)
    )
    transform = waves(width // 2 - torch.tensor(lines), width) / width**0.5
    data = fftshift(ifft(ifftshift(kspace[..., lines], 1), dim=1, norm="ortho"), 1)
    terms = transform @ (image[..., None] * across)
    matrix = torch.einsum("ypr,yqs->pqrs", down[..., None] * down[:, None], terms.mH @ terms)
    missed = (data - (maps * image) @ transform.T).permute(1, 2, 0)
    sides = torch.einsum("yp,yqc->pqc", down, terms.mH @ missed).reshape(400, coils)
    ridge = 2 * (noise / 0.01 * (1 + (orders[:, None] ** 2 + orders**2) / 16)) ** 2
    weights = torch.linalg.solve(matrix.reshape(400, 400) + ridge.flatten().diag(), sides)
    changed: Tensor = maps + down @ weights.T.reshape(coils, 20, 20) @ across.T
    return changed / changed.abs().square().sum(0).sqrt()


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
    level: Tensor = lines.norm() / (mix @ lines.flatten(1)).norm()
    return level * mix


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
        pixel, weights = torch.arange(2 * width) // 2, torch.tensor([1, 0.15**0.5]).repeat(width)
        self.taper = torch.exp(-((pixel[:, None] - pixel) ** 2) / 98) * weights[:, None] * weights
        self.taper[self.taper < 1e-9] = 0
        self.taper.diagonal().mul_(1.3)
        self.blocks /= weights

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


def default_run(denoise: Network, solve: Network, kspace: Tensor, signal_level: float) -> Tensor:
    _, height, width = kspace.shape
    budget = width // 6
    count = min(max(16, width // 16), max(12, 3 * budget // 8), 2 * budget // 3)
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

    def draw(count: int, stream: int, sigmas: list[tuple[float, float]], first: int = 0) -> Tensor:
        """The final samples and their pilots have stream 2, and come in pairs."""

        def noise(step: int) -> Tensor:
            z = normal((count, 2, height, width), stream, step, kspace.device, first)
            return torch.cat([z, -z]) if stream == 2 else z

        network = denoise if stream > 2 else solve
        return forward_only(network, Mri(maps, white, lines), noise, deviation, sigmas, stream > 2)

    local = Local(maps)
    for done in range(3):
        cloud = draw(8, 3 + done, levels(1, 0.08, 5))
        total = count + ((budget - count) * (done + 1) + 2) // 3
        local.choose(cloud, lines, total, max(deviation**2 / 4, 1.8e-5))
    pilot = as_complex(draw(1, 2, levels(0.25, 0.04, 5), MOST_SAMPLES)).mean(0)
    maps = refit(maps, white, lines, pilot, max(deviation, 0.003))
    image = as_complex(draw(2, 2, levels(0.25, 0.01, 16))).mean(0)
    images = torch.einsum("ab,bhw->ahw", mix.inverse(), maps) * image
    model = fftshift(fft2(ifftshift(scale * images, PLANE), norm="ortho"), PLANE)
    model[..., lines] = kspace[..., lines]
    return to_images(model).abs().square().sum(0).sqrt()
