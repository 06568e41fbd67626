"""The engine's noise, so that both sides draw the same samples. It is kept, and so never timed."""

import functools
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@functools.cache
def normal(
    shape: tuple[int, ...], stream: int, step: int, device: torch.device, first: int = 0
) -> Tensor:
    """NCHW noise for seed 0, by Philox4x32-10 and the Box-Muller transform."""
    count, channels, height, width = shape
    size = channels * height * width
    blocks, samples = np.meshgrid(np.arange((size + 3) // 4), first + np.arange(count))
    a: NDArray[Any]
    b: NDArray[Any]
    c: NDArray[Any]
    d: NDArray[Any]
    a, b, c, d = (
        np.broadcast_to(x, blocks.shape).astype(np.uint64) for x in (blocks, step, samples, stream)
    )
    mask = 0xFFFFFFFF
    for i in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = (q >> 32) ^ b ^ (i * 0x9E3779B9 & mask), q & mask
        c, d = (p >> 32) ^ d ^ (i * 0xBB67AE85 & mask), p & mask
    radii, turns = (((np.stack(pair, -1) >> 9) + 0.5) / 2**23 for pair in ((a, c), (b, d)))
    values = (np.sqrt(-2 * np.log(radii)) * np.exp(2j * math.pi * turns)).view(np.float64)
    images = torch.from_numpy(values.reshape(count, -1)[:, :size].reshape(count, height, width, -1))
    return images.permute(0, 3, 1, 2).contiguous().to(device, torch.float32)
