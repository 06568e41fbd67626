"""A network, its optimisers and the running average of its weights, alike in every process."""

import copy
from typing import Any

import torch
from torch import Tensor, distributed

from .muon import Muon
from .network import ResUNet

AVERAGED_STEPS = 1000  # or the last twentieth of those so far, if that is fewer


class Learner:
    def __init__(self, network: ResUNet, device: str, precision: torch.dtype) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        named = dict(self.network.named_parameters())
        hidden = {name for name, p in named.items() if name.startswith("body") and p.ndim == 4}
        self.muon = Muon([p for name, p in named.items() if name in hidden], precision)
        others = [p for name, p in named.items() if name not in hidden]
        self.adam = torch.optim.Adam(others, betas=(0.9, 0.99), foreach=True)

    def learn(self, loss: Tensor, step: int, rate: float) -> None:
        weights = list(self.network.parameters())
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        if distributed.is_initialized():
            distributed.all_reduce(flat)
            flat /= distributed.get_world_size()
        if not (norm := flat.norm()).isfinite():
            raise ValueError(f"training diverged at step {step}: lower --rate")
        flat /= norm.clamp(min=1)
        for weight, part in zip(
            weights, torch.split(flat, [w.numel() for w in weights]), strict=True
        ):
            weight.grad = part.view(weight.shape)
        self.adam.param_groups[0]["lr"] = rate / 2
        self.adam.step()
        self.muon.step(rate)
        for mean, weight in zip(self.average.parameters(), weights, strict=True):
            mean.lerp_(weight.detach(), 1 / min(max(step / 20, 1), AVERAGED_STEPS))

    def state(self) -> dict[str, Any]:
        return {
            "config": self.network.shape.config(),
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "adam": self.adam.state_dict(),
            "muon": self.muon.velocity,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.average.load_state_dict(state.get("average", state["network"]))
        self.adam.load_state_dict(state["adam"])
        for velocity, stored in zip(self.muon.velocity, state["muon"], strict=True):
            velocity.copy_(stored)
