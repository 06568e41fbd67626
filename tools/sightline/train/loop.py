"""The training loop. Under torchrun each process trains on its own slices, and the first writes."""

import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from . import folder
from .data import Slices, Stream
from .learner import Learner
from .lessons import Lessons
from .network import Architecture, ResUNet
from .recipes import RECIPES, SIZES, Recipe, whole_slices

WARM_UP_STEPS = 150
VALIDATION_SLICES = 32
LEAST_POOL = 96  # that a few slices fill, each in several simulated forms
PRECISIONS = {"bf16": torch.bfloat16, "f32": torch.float32}


@dataclass(frozen=True)
class Plan:
    """The command's options."""

    out: Path
    kind: str
    size: str | None
    whole: tuple[int, int] | None
    init: Path | None
    steps: int
    rate: float | None
    every: int
    slices: int
    readers: int
    precision: str
    seed: int
    device: str


def size_of(plan: Plan, state: dict[str, Any], earlier: ResUNet | None) -> str:
    """The one asked for; or else that of the checkpoint or the earlier prior."""
    if state and plan.size not in (None, state.get("size", "small")):
        raise ValueError(f"the checkpoint in {plan.out} is of --size {state.get('size', 'small')}")
    alike = (n for n, s in SIZES.items() if earlier and s.widths[0] == earlier.shape.widths[0])
    return plan.size or state.get("size") or next(alike, "small")


def new_learner(
    plan: Plan, recipe: Recipe, state: dict[str, Any], earlier: ResUNet | None
) -> tuple[Learner, str]:
    """And where its weights are from."""
    torch.manual_seed(plan.seed)
    if state:
        of_0_3 = replace(recipe.shape, widths=(48, 96), blocks=(2, 3), solver=None)
        shape = Architecture.from_config(state["config"]) if "config" in state else of_0_3
        learner = Learner(ResUNet(shape), plan.device, PRECISIONS[plan.precision])
        learner.restore(state)
        return learner, f"step {state['step']}"
    network = ResUNet(recipe.shape)
    share = folder.take_weights(network, earlier) if earlier else 0
    origin = f"step 0, with {share:.0%} of the weights from {plan.init}" if earlier else "step 0"
    return Learner(network, plan.device, PRECISIONS[plan.precision]), origin


def spread(slices: Slices, most: int) -> list[Any]:
    count = min(most, len(slices))
    images = (slices.read(i * len(slices) // count) for i in range(count))
    return [image for image in images if image is not None]


def train(plan: Plan, slices: Slices, held_out: Slices) -> None:
    """Goes on from the checkpoint where there is one."""
    state = folder.read_checkpoint(plan.out)
    if state.get("kind", plan.kind) != plan.kind:
        raise ValueError(f"the checkpoint in {plan.out} is of --kind {state['kind']}")
    earlier = folder.read_prior(plan.init) if plan.init and not state else None
    name, first, taken = size_of(plan, state, earlier), state.get("step", 0), state.get("taken", 0)
    size, peak_rate = SIZES[name], plan.rate or SIZES[name].rate
    together = distributed.is_initialized()
    rank, ranks = (distributed.get_rank(), distributed.get_world_size()) if together else (0, 1)

    order = itertools.islice(slices.order(plan.seed, rank, ranks), taken // ranks, None)
    stream = Stream(slices, order, plan.readers)
    images = [next(stream) for _ in range(min(plan.slices, max(len(slices), LEAST_POOL)))]
    recipe = whole_slices(size, plan.whole) if plan.whole else RECIPES[plan.kind](size, images)
    learner, origin = new_learner(plan, recipe, state, earlier)
    lessons = Lessons(recipe, size, images, [plan.seed, first, rank], plan.device)
    images = spread(held_out, VALIDATION_SLICES) if rank == 0 else []
    examination = Lessons(recipe, size, images, [0], plan.device) if images else None
    torch.manual_seed(int(lessons.rng.integers(1 << 62)))
    mixed = torch.autocast(plan.device.split(":")[0], torch.bfloat16, plan.precision == "bf16")

    if rank == 0:
        plan.out.mkdir(parents=True, exist_ok=True)
        where = plan.device if ranks == 1 else f"{ranks} processes"
        print(f"{len(slices)} images on {where}, from {origin}", flush=True)
    start = time.monotonic()
    for step in range(first + 1, plan.steps + 1):
        lessons.renew(stream)
        with mixed:
            loss = lessons.loss(learner.network, step)
        share = min(step / WARM_UP_STEPS, 1.0, (plan.steps + 1 - step) / (0.7 * plan.steps))
        learner.learn(loss, step, peak_rate * share)
        if rank == 0 and (step % plan.every == 0 or step == plan.steps):
            progress = {"kind": plan.kind, "size": name, "taken": taken + ranks * stream.taken}
            folder.write_checkpoint(plan.out, {**learner.state(), **progress, "step": step})
            folder.export(learner.average, plan.out)
            with mixed:
                scores = (
                    f"  validation {examination.examine(learner.average)}" if examination else ""
                )
            print(f"step {step}/{plan.steps}{scores}  {time.monotonic() - start:.0f} s", flush=True)
    if rank == 0 and first >= plan.steps:
        folder.export(learner.average, plan.out)
