"""The engine's forward-only sampler, with gradients, so that a network can be trained inside it."""

# ruff: noqa: ANN401
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .network import ResUNet, Solver

LEAST_RIDGE = 0.002  # of the data step, as in host/protocol/tuning.def


@dataclass(frozen=True)
class Measured:
    """A batch of problems y = A x + noise. Images are [batch, rows, width], real or complex."""

    truth: Tensor
    zero_filled: Tensor  # A'y
    noise: Tensor  # [batch], as the solver knows it
    normal: Callable[[Tensor], Tensor]  # A'A
    iterations: int  # of the data step
    by_rows: bool = False  # A'A acts on each row alone, so each takes its own steps


def channels_last(x: Tensor) -> Tensor:
    return torch.view_as_real(x) if x.is_complex() else x[..., None]


def dot(a: Tensor, b: Tensor, by_rows: bool = False) -> Tensor:
    axes = (2, 3) if by_rows else (1, 2, 3)
    return (channels_last(a) * channels_last(b)).sum(axes, keepdim=True)[..., 0]


class Chains:
    """A batch of problems, part of the way down the noise levels."""

    def __init__(self, problems: Measured, solver: Solver, steps: int) -> None:
        self.truth, self.zero_filled = problems.truth, problems.zero_filled
        self.noise, self.normal = problems.noise[:, None, None], problems.normal
        self.iterations, self.by_rows = problems.iterations, problems.by_rows
        roots = torch.linspace(solver.first_sigma ** (1 / 7), solver.last_sigma ** (1 / 7), steps)
        self.solver, self.sigmas, self.step = solver, [*(roots**7).tolist(), 0.0], 0
        self.estimate = self.zero_filled
        self.x = self.zero_filled + self._new_noise()

    @property
    def steps_left(self) -> int:
        return len(self.sigmas) - 1 - self.step

    def _new_noise(self) -> Tensor:
        deviation = (1 - self.solver.cooling) * self.sigmas[self.step]
        parts = 2 if self.truth.is_complex() else 1
        noise: Tensor = deviation * parts**0.5 * torch.randn_like(self.truth)
        return noise

    def solve(self, rest: Tensor, ridge: Tensor) -> Tensor:
        """(A'A + ridge)^-1 rest, by conjugate gradients."""
        x, direction, energy = torch.zeros_like(rest), rest, dot(rest, rest, self.by_rows)
        for _ in range(self.iterations):
            product = self.normal(direction) + ridge * direction
            length = energy / (dot(direction, product, self.by_rows) + 1e-30)
            x, rest = x + length * direction, rest - length * product
            energy, before = dot(rest, rest, self.by_rows), energy
            direction = rest + energy / (before + 1e-30) * direction
        return x

    def advance(self, network: ResUNet, steps: int) -> Tensor:
        """Gives each problem's mean squared error after them. Gradients reach only these steps."""
        s = self.solver
        for _ in range(min(steps, self.steps_left)):
            sigma = self.sigmas[self.step]
            planes = channels_last(self.x).movedim(3, 1).contiguous()
            planes = network(planes, planes.new_full((len(planes),), sigma), solving=True)
            denoised = torch.complex(*planes.unbind(1)) if self.x.is_complex() else planes[:, 0]
            ridge = (s.weight * (self.noise / sigma) ** 2).clamp(min=LEAST_RIDGE)
            v = DataStep.apply(denoised, self, ridge)  # type: ignore[no-untyped-call]
            momentum = s.momentum * (v - self.estimate) if self.step else 0
            self.step, self.estimate = self.step + 1, v
            self.x = v + s.overshoot * (v - denoised) + momentum + self._new_noise()
        error = self.estimate - self.truth
        # The graph refers to these chains, so holding it here is a cycle that is never freed.
        self.x, self.estimate = self.x.detach(), self.estimate.detach()
        return dot(error, error).flatten() / error[0].numel()


class DataStep(torch.autograd.Function):
    """It is linear and symmetric in the denoised image, so its gradient is one more solve."""

    @staticmethod
    def forward(context: Any, denoised: Tensor, chains: Chains, ridge: Tensor) -> Tensor:
        context.chains, context.ridge = chains, ridge
        return denoised + chains.solve(chains.zero_filled - chains.normal(denoised), ridge)

    @staticmethod
    def backward(context: Any, pull: Tensor) -> tuple[Tensor, None, None]:
        chains = context.chains
        return pull - chains.solve(chains.normal(pull), context.ridge), None, None
