"""A prior's folder: the files that the engine reads, and the checkpoint beside them."""

import copy
import io
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from .case import parity_case
from .network import Architecture, ResUNet

CHECKPOINT = "checkpoint.pt"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(content)
    partial.replace(path)


def export(network: ResUNet, folder: Path) -> None:
    """In 16 bits. The parity case is that of the rounded weights."""
    rounded = copy.deepcopy(network).cpu().half()
    tensors = {name: value.contiguous() for name, value in rounded.state_dict().items()}
    write_atomically(folder / "model.safetensors", save(tensors))
    write_atomically(folder / "case.safetensors", save(parity_case(rounded)))
    config = json.dumps(network.shape.config(), indent=2) + "\n"
    write_atomically(folder / "config.json", config.encode())


def read_prior(folder: Path) -> ResUNet:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") != "ResUNet":
            raise ValueError("it is not from sightline-train")
        network = ResUNet(Architecture.from_config(config))
        network.load_state_dict(load_file(folder / "model.safetensors"))
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise ValueError(f"cannot go on from the prior {folder}: {error}") from error
    return network


def take_weights(network: ResUNet, earlier: ResUNet) -> float:
    """Copies the layers that both have, and returns their share of the network's weights."""
    own, other = network.state_dict(), earlier.state_dict()
    shared = {name: x for name, x in other.items() if name in own and x.shape == own[name].shape}
    if "stem.weight" not in shared:
        raise ValueError("the prior of --init is of another --kind or --size")
    network.load_state_dict(shared, strict=False)
    return sum(x.numel() for x in shared.values()) / sum(x.numel() for x in own.values())


def read_checkpoint(folder: Path) -> dict[str, Any]:
    """Empty where training has not begun."""
    if (folder / CHECKPOINT).exists():
        state: dict[str, Any] = torch.load(folder / CHECKPOINT, "cpu", weights_only=True)
        return state
    if (folder / "config.json").exists():
        raise ValueError(
            f"{folder} holds a prior without a checkpoint, which training would replace: "
            "give it as --init, with another --out"
        )
    return {}


def write_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(state, content)
    write_atomically(folder / CHECKPOINT, content.getvalue())
