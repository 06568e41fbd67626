"""A `case.safetensors`, with which `sightline verify` checks the engine against PyTorch."""

import copy

import torch
from torch import Tensor

from .network import ResUNet


def parity_case(network: ResUNet) -> dict[str, Tensor]:
    """The output and input gradient for two random images, computed in float64."""
    side = network.shape.multiple
    generator = torch.Generator().manual_seed(0)
    x, v = torch.randn(2, 2, network.shape.img_channels, 6 * side, 5 * side, generator=generator)
    sigma = torch.tensor([0.05, 1.5])
    x = x * sigma[:, None, None, None] + 0.3
    wide = x.double().requires_grad_()
    out = copy.deepcopy(network).cpu().double()(wide, sigma.double())
    (vjp,) = torch.autograd.grad(out, wide, v.double())
    tensors = {"x": x, "sigma": sigma, "v": v, "out": out.detach(), "vjp": vjp}
    return {name: value.float().contiguous() for name, value in tensors.items()}
