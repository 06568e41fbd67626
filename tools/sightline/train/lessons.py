"""What a network is asked in each step: to denoise crops, or to solve undersampled problems."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .data import Image, Stream
from .network import ResUNet
from .recipes import Recipe, Size
from .unrolled import Chains

DENOISING_PERIOD = 4  # with a solver, one step in so many denoises
CHAIN_STEPS = (12, 16, 20, 24)
OPEN_CHAINS = 8  # batches that take turns, so that steps in a row differ
SOLVER_WEIGHT = 0.25  # makes the two losses' gradients alike in size
VALIDATION_BATCHES = 8


class Lessons:
    def __init__(
        self, recipe: Recipe, size: Size, images: Sequence[Image], seed: list[int], device: str
    ) -> None:
        self.recipe, self.size, self.device = recipe, size, device
        self.rng = np.random.default_rng(seed)
        self.pool = [recipe.prepare(self.rng, image) for image in images]
        self.chains: dict[int, Chains] = {}

    def renew(self, stream: Stream) -> None:
        """Takes in about as many pixels as a step trains on."""
        for _ in range(max(round(self.size.pixels / self.pool[0].size), 1)):
            image = self.recipe.prepare(self.rng, next(stream))
            self.pool[self.rng.integers(len(self.pool))] = image

    def denoising_loss(self, network: ResUNet) -> Tensor:
        """EDM's weighted squared error, which is 1 for an untrained network on typical data."""
        clean = torch.from_numpy(self.recipe.batch(self.rng, self.pool)).to(self.device)
        sigma = self.recipe.draw_sigma(len(clean)).to(self.device)
        level, s = sigma[:, None, None, None], network.shape.sigma_data
        error = network(clean + level * torch.randn_like(clean), sigma) - clean
        loss: Tensor = (error**2 * (level**2 + s**2) / (level * s) ** 2).mean()
        return loss

    def new_chains(self, network: ResUNet, steps: int) -> Chains:
        assert network.shape.solver and self.recipe.problems
        problems = self.recipe.problems(self.rng, self.pool, self.device)
        return Chains(problems, network.shape.solver, steps)

    def solver_loss(self, network: ResUNet) -> Tensor:
        """The logarithm, as in PSNR, keeps the hardest problems from taking over."""
        turn = int(self.rng.integers(OPEN_CHAINS))
        if turn not in self.chains or not self.chains[turn].steps_left:
            self.chains[turn] = self.new_chains(network, int(self.rng.choice(CHAIN_STEPS)))
        errors = self.chains[turn].advance(network, self.recipe.unrolled)
        return SOLVER_WEIGHT * errors.log().mean()

    def loss(self, network: ResUNet, step: int) -> Tensor:
        solves = network.shape.solver and step % DENOISING_PERIOD
        return self.solver_loss(network) if solves else self.denoising_loss(network)

    def examine(self, network: ResUNet) -> str:
        """The scores on the same problems and noise at every call."""
        self.rng, batches = np.random.default_rng(0), range(VALIDATION_BATCHES)
        devices = [self.device] if self.device.startswith("cuda") else []
        with torch.no_grad(), torch.random.fork_rng(devices):
            torch.manual_seed(0)
            loss = torch.stack([self.denoising_loss(network) for _ in batches]).mean()
            if not (solver := network.shape.solver):
                return f"loss {loss:.4f}"
            chains = (self.new_chains(network, solver.steps) for _ in batches)
            errors = torch.cat([c.advance(network, solver.steps) for c in chains])
        return f"loss {loss:.4f}  solver {-10 * errors.log10().mean():.2f} dB"
