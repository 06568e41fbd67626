"""The MRI operator and the two samplers, over a batch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.fft import fft, fft2, fftshift, ifft, ifft2, ifftshift

from .networks import Network

PLANE = (-2, -1)


def as_complex(x: Tensor) -> Tensor:
    return torch.complex(x[:, 0], x[:, 1])


def as_real(x: Tensor) -> Tensor:
    return torch.stack([x.real, x.imag], 1)


def to_images(kspace: Tensor) -> Tensor:
    images: Tensor = fftshift(ifft2(ifftshift(kspace, PLANE), norm="ortho"), PLANE)
    return images


class Mri:
    """As in the paper's script the shifts are folded into the maps and data, so sides are even."""

    def __init__(self, maps: Tensor, kspace: Tensor, lines: list[int]) -> None:
        _, height, width = maps.shape
        signs = 1 - 2 * ((torch.arange(height)[:, None] + torch.arange(width)) % 2).to(maps.device)
        self.mask = torch.zeros(width, device=maps.device)
        self.mask[lines] = 1
        self.maps = maps * signs
        self.y = kspace * signs * self.mask * (-1) ** ((height + width) // 2)

    def forward(self, x: Tensor) -> Tensor:
        k: Tensor = self.mask * fft2(self.maps * as_complex(x)[:, None], norm="ortho")
        return k


class Rows:
    """The data step's operator. Each image row keeps its own strongest combinations of coils."""

    def __init__(self, mri: Mri) -> None:
        by_row = mri.maps.transpose(0, 1)
        values, vectors = torch.linalg.eigh(by_row @ by_row.mH)
        kept = values.cumsum(1) > 1e-4 * values.sum(1, keepdim=True)
        mix = (vectors * kept[:, None])[..., -int(kept.sum(1).max()) :].mH
        self.mask, self.maps = mri.mask, (mix @ by_row).transpose(0, 1).contiguous()
        images = mix @ ifft2(mri.y, norm="ortho").transpose(0, 1)
        self.zero_filled = as_real((self.maps.conj() * images.transpose(0, 1)).sum(0)[None])

    def normal(self, x: Tensor) -> Tensor:
        rows = ifft(self.mask * fft(self.maps * as_complex(x)[:, None]))
        return as_real((self.maps.conj() * rows).sum(1))


def levels(first: float, last: float, steps: int) -> list[tuple[float, float]]:
    roots = torch.linspace(first ** (1 / 7), last ** (1 / 7), steps, dtype=torch.float64)
    sigmas = (roots**7).tolist()
    return list(zip(sigmas, [*sigmas[1:], 0], strict=True))


def dps(denoise: Network, mri: Mri, noise: Tensor, steps: int) -> Tensor:
    x = 10 * noise
    for sigma, following in levels(10, 0.004, steps)[:-1]:
        x.requires_grad_()
        denoised = denoise(x, x.new_full((1,), sigma))
        misfit = torch.linalg.vector_norm(mri.y - mri.forward(denoised), dim=(1, 2, 3))
        (slope,) = torch.autograd.grad(misfit.sum(), x)
        x = (x + (following - sigma) / sigma * (x - denoised) - 2 * slope).detach()
    return x


class InBatches:
    """Draws samples in the largest batch that the card holds, found by halving.

    The paper's network keeps 5 GB a sample for its gradient, so eight do not fit in 40 GB.
    """

    def __init__(self, size: int) -> None:
        self.size = size

    def __call__(self, draw: Callable[[Tensor], Tensor], noise: Tensor) -> Tensor:
        while True:
            try:
                return torch.cat([draw(part) for part in torch.split(noise, self.size)])
            except torch.cuda.OutOfMemoryError:
                if self.size == 1:
                    raise
            self.size //= 2
            torch.cuda.empty_cache()  # after the handler, whose traceback held the tensors


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Of each image row."""
    return (a * b).sum((1, 3), keepdim=True)


def in_poses(denoise: Network) -> Callable[[Tensor, Tensor, int], Tensor]:
    def call(x: Tensor, sigma: Tensor, step: int) -> Tensor:
        down, right = step % 4, (step // 4 + 3 * step) % 4
        mirrors = [-2] * (step // 2 % 2) + [-1] * ((step + step // 8) % 2)
        posed = x.roll((-down, -right), PLANE).flip(mirrors)
        return denoise(posed, sigma).flip(mirrors).roll((down, right), PLANE)

    return call


@torch.no_grad()
def forward_only(
    denoise: Network,
    mri: Mri,
    noise: Callable[[int], Tensor],
    deviation: float,
    sigmas: list[tuple[float, float]],
    cloud: bool,
) -> Tensor:
    rows, posed = Rows(mri), in_poses(denoise)
    zero_filled = rows.zero_filled
    x, previous = zero_filled + (1 if cloud else 0.3) * sigmas[0][0] * noise(0), None
    for step, (sigma, following) in enumerate(sigmas):
        level = x.new_full((1,), sigma)
        v = denoised = denoise(x, level) if cloud else posed(x, level, step)
        ridge = max((3 if cloud else 0.4) * (deviation / sigma) ** 2, 0.002)
        p = r = zero_filled - rows.normal(v)
        energy = dot(r, r)
        for _ in range(5):
            q = rows.normal(p) + ridge * p
            length = energy / dot(p, q)
            v, r = v + length * p, r - length * q
            energy, before = dot(r, r), energy
            p = r + energy / before * p
        if not following:
            x = v
        elif cloud:
            x = v + following * (0.51**0.5 * (x - denoised) / sigma + 0.7 * noise(step + 1))
        else:
            x = v + 0.3 * following * noise(step + 1) + 0.5 * (v - denoised)
            x += 0 if previous is None else 0.6 * (v - previous)
        previous = v
    return x
