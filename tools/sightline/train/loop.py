"""The training loop, its checkpoints and its export."""

import json
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from .case import parity_case
from .data import Image
from .muon import Muon
from .network import ResUNet
from .recipes import RECIPES

CHECKPOINT_STEPS = 250
WARM_UP_STEPS = 150


def denoising_loss(network: ResUNet, clean: Tensor, sigma: Tensor) -> Tensor:
    """EDM's weighted squared error, which is 1 for an untrained network on typical data."""
    level, s = sigma[:, None, None, None], network.shape.sigma_data
    error = network(clean + level * torch.randn_like(clean), sigma) - clean
    loss: Tensor = (error**2 * (level**2 + s**2) / (level * s) ** 2).mean()
    return loss


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(content)
    partial.replace(path)


def export(network: ResUNet, folder: Path) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    write_atomically(folder / "model.safetensors", save(tensors))
    write_atomically(folder / "case.safetensors", save(parity_case(network)))
    config = json.dumps(network.shape.config(), indent=2) + "\n"
    write_atomically(folder / "config.json", config.encode())


def train(
    kind: str, images: list[Image], out: Path, steps: int, peak_rate: float, seed: int, device: str
) -> None:
    """Train for `steps` steps, going on from `out/checkpoint.pt` where there is one."""
    checkpoint = out / "checkpoint.pt"
    state = torch.load(checkpoint, device, weights_only=True) if checkpoint.exists() else {}
    if not state and (out / "config.json").exists():
        raise ValueError(f"{out} holds a prior without a checkpoint, which training would replace")
    if state.get("kind", kind) != kind:
        raise ValueError(f"{checkpoint} is of --kind {state['kind']}")
    first = state.get("step", 0)
    recipe = RECIPES[kind](images, np.random.default_rng([seed, first]))
    torch.manual_seed(seed)
    network = ResUNet(recipe.shape).to(device)
    named = dict(network.named_parameters())
    hidden = {name for name, p in named.items() if name.startswith("body") and p.ndim == 4}
    muon = Muon([p for name, p in named.items() if name in hidden])
    adam = torch.optim.Adam(
        [p for name, p in named.items() if name not in hidden], betas=(0.9, 0.99)
    )

    out.mkdir(parents=True, exist_ok=True)
    if state:
        network.load_state_dict(state["network"])
        adam.load_state_dict(state["adam"])
        muon.velocity = state["muon"]
    torch.manual_seed(seed + first)

    print(f"{len(images)} images on {device}, from step {first}", flush=True)
    losses, start = [], time.monotonic()
    for step in range(first + 1, steps + 1):
        rate = peak_rate * min(step / WARM_UP_STEPS, 1.0, (steps + 1 - step) / (0.7 * steps))
        clean = torch.from_numpy(recipe.batch(step)).to(device)
        loss = denoising_loss(network, clean, recipe.draw_sigma(len(clean)).to(device))
        if not loss.isfinite():
            raise ValueError(f"training diverged at step {step}: lower --rate")
        network.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.param_groups[0]["lr"] = rate / 2
        adam.step()
        muon.step(rate)
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            state = {"kind": kind, "network": network.state_dict(), "adam": adam.state_dict()}
            torch.save({**state, "muon": muon.velocity, "step": step}, out / "checkpoint.partial")
            (out / "checkpoint.partial").replace(checkpoint)
            seconds = time.monotonic() - start
            print(f"step {step}/{steps}  loss {np.mean(losses):.4f}  {seconds:.0f} s", flush=True)
            losses.clear()
            export(network, out)
    export(network, out)
