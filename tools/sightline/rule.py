"""A selection rule of the caller's own."""

import ctypes as c
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import SettingError, error_of
from .library import Handle, Shape, copied, library


class Round:
    """One round of choice, in the prior's units. Images are complex where the prior is."""

    cloud: NDArray[Any]  # [K, H, W]: the posterior samples
    taken: list[int]
    open: NDArray[np.bool_]  # by line
    add: int  # how many lines to name
    noise: float  # the deviation of one real measurement

    def __init__(self, handle: int, add: int) -> None:
        sl, shape, count, block = library(), Shape(), c.c_int(), c.c_size_t()
        self._handle: Handle | None = Handle(handle)
        cloud = copied(sl.sl_round_cloud(handle, shape), *shape)
        self.cloud = (cloud.view(np.complex64) if shape[3] == 2 else cloud)[..., 0]
        self.taken = sl.sl_round_taken(handle, c.byref(count))[: count.value]
        self.open = (
            copied(sl.sl_round_closed(handle, c.byref(count), c.byref(block)), count.value) == 0
        )
        self.add, self.noise = add, sl.sl_round_noise(handle)
        self._block = block.value

    def _check(self, status: int) -> None:
        if status:
            raise error_of(status, library().sl_round_message(self._handle))

    def _images(self, images: ArrayLike) -> NDArray[Any]:
        x = np.ascontiguousarray(images, self.cloud.dtype)
        if not self._handle:
            raise SettingError("this round is over")
        if x.shape[1:] != self.cloud.shape[1:]:
            raise SettingError(f"the images are {x.shape}, but the cloud is {self.cloud.shape}")
        return x

    def measure(self, images: ArrayLike) -> NDArray[np.float32]:
        """[line, K, numbers]: what each line would measure of the images [K, H, W]."""
        x = self._images(images)
        seen = np.empty((len(self.open), len(x), self._block), np.float32)
        self._check(
            library().sl_round_measure(self._handle, seen.ctypes.data, x.ctypes.data, len(x))
        )
        return seen

    def normal(self, images: ArrayLike, lines: Iterable[int]) -> NDArray[Any]:
        """A'A of the images [K, H, W], for the operator that takes those lines."""
        x, taken = self._images(images), np.fromiter(lines, np.intc)
        product = np.empty_like(x)
        self._check(
            library().sl_round_normal(
                self._handle,
                product.ctypes.data,
                x.ctypes.data,
                len(x),
                taken.ctypes.data,
                len(taken),
            )
        )
        return product


Rule = Callable[[Round], Iterable[int]]


@dataclass(frozen=True)
class NamedRule:
    """A rule that can join a sweep, whose keys hold its name and version.

    Change the version whenever the rule's choices may change, or stored cells stand for new ones.
    """

    name: str
    version: str | int
    rule: Rule


def apply(rule: Rule, now: Round) -> list[int]:
    """The first open lines of the rule's ranking."""
    is_open, add = now.open.copy(), now.add
    try:
        ranking = list(dict.fromkeys(rule(now)))
    finally:
        now._handle = None
    if wrong := [line for line in ranking if line not in range(len(is_open))]:
        raise SettingError(f"the rule named {wrong[0]}, but the lines are 0 to {len(is_open) - 1}")
    lines = [int(line) for line in ranking if is_open[int(line)]][:add]
    if len(lines) < add:
        raise SettingError(f"the rule named {len(lines)} open lines, and {add} are needed")
    return lines
