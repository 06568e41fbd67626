"""PyTorch's side of bench/speed.py, with the arguments and replies of bench/worker.c.

In the place of the precision it takes a form: `eager`, or any of `last`, `bf16` and `compile`
joined by `+`.
"""

import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from . import networks
from .noise import normal
from .run import default_run
from .samplers import InBatches, Mri, dps

Work = Callable[[], Tensor]
job, device, form, prior, source, folder = sys.argv[1:]
layout = torch.channels_last if "last" in form else torch.contiguous_format
facts: dict[str, float] = {}


def in_form(network: networks.Network) -> networks.Network:
    def call(x: Tensor, level: Tensor) -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled="bf16" in form):
            return network(x.contiguous(memory_format=layout), level).float()

    return torch.compile(call, dynamic=False) if "compile" in form else call


def load_network() -> networks.Network:
    tensors = load_file(next(Path(prior).glob("*model.safetensors")), device)
    for name, value in tensors.items():
        if value.ndim > 1 and "bf16" in form:
            tensors[name] = value = value.bfloat16()
        if value.ndim == 4:
            tensors[name] = value.contiguous(memory_format=layout)
    return in_form(networks.build(json.loads(Path(prior, "config.json").read_text()), tensors))


def network_job() -> Work:
    network, given = load_network(), load_file(source, device)
    x, v = (given[name].permute(0, 3, 1, 2).contiguous() for name in "xv")

    def work() -> Tensor:
        out = network(x.requires_grad_(), given["time"])
        return torch.cat([out.detach(), *torch.autograd.grad(out, x, v)]).permute(0, 2, 3, 1)

    return work


def protocol_job() -> Work:
    network, given = load_network(), load_file(source, device)
    maps, kspace = (torch.view_as_complex(given[name]) for name in ("maps", "kspace"))
    mri = Mri(maps, kspace, given["lines"].int().tolist())
    starts = torch.split(normal((9, 2, *maps.shape[1:]), 0, 0, maps.device), 8)
    stages = list(zip(starts, given["steps"].int().tolist(), strict=True))
    in_batches = InBatches(8)

    def work() -> Tensor:
        samples = [in_batches(functools.partial(dps, network, mri, steps=n), x) for x, n in stages]
        facts["batch"] = in_batches.size
        return torch.cat(samples).permute(0, 2, 3, 1)

    return work


def run_job() -> Work:
    from bart import read_kspace
    from sightline.train.network import Architecture, ResUNet

    shape = Architecture.from_config(json.loads(Path(prior, "config.json").read_text()))
    network = ResUNet(shape).requires_grad_(False)
    network.load_state_dict(load_file(Path(prior, "model.safetensors")))
    kspace = torch.from_numpy(read_kspace(Path(source))).contiguous()

    def padded(x: Tensor, sigma: Tensor, solving: bool) -> Tensor:
        height, width = x.shape[2:]
        margins = 0, -width % shape.multiple, 0, -height % shape.multiple
        denoised: Tensor = network(torch.nn.functional.pad(x, margins, "circular"), sigma, solving)
        return denoised[..., :height, :width]

    denoise, solve = (in_form(functools.partial(padded, solving=mode)) for mode in (False, True))
    return lambda: default_run(denoise, solve, kspace, shape.signal_level)


def product_job() -> Work:
    kind = torch.bfloat16 if "bf16" in form else torch.float32
    side = int(load_file(source)["side"])
    a = torch.randn(side, side, device=device, dtype=kind)
    facts["operations"] = 2 * side**3
    return lambda: (a @ a)[0].float()


def main() -> None:
    torch.backends.cudnn.benchmark = form != "eager"
    work = {
        "network": network_job,
        "protocol": protocol_job,
        "run": run_job,
        "product": product_job,
    }[job]()
    print(json.dumps(facts), flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        answer = work().cpu()
        reply = {"seconds": time.perf_counter() - start, **facts}
        if device != "cpu":
            reply["device_bytes"] = torch.cuda.max_memory_allocated()
            torch.cuda.empty_cache()
        np.save(Path(folder, "answer.npy"), answer.flatten().numpy())
        print(json.dumps(reply), flush=True)


main()
