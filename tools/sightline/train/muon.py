"""Momentum with orthogonalised updates (Muon), for the hidden convolutions."""

import torch
from torch import Tensor


def _orthogonalise(matrix: Tensor, precision: torch.dtype) -> Tensor:
    """Push every singular value towards 1 by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = matrix.T if tall else matrix
    x = (x / (x.norm() + 1e-12)).to(precision)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon:
    """Updates are scaled to the size of Adam's, so that one learning rate serves both."""

    MOMENTUM = 0.95
    DECAY = 0.05

    def __init__(self, weights: list[Tensor], precision: torch.dtype) -> None:
        self.weights, self.precision = weights, precision
        self.velocity = [torch.zeros_like(weight) for weight in weights]

    def step(self, rate: float) -> None:
        with torch.no_grad():
            for weight, velocity in zip(self.weights, self.velocity, strict=True):
                assert weight.grad is not None
                velocity.lerp_(weight.grad, 1 - self.MOMENTUM)
                ahead = weight.grad.lerp(velocity, self.MOMENTUM).flatten(1)
                update = _orthogonalise(ahead, self.precision)
                weight.mul_(1 - rate * self.DECAY)
                weight.sub_(
                    update.reshape(weight.shape), alpha=0.2 * rate * max(update.shape) ** 0.5
                )
