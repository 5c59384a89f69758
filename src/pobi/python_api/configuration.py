"""Checks a launch's sizes. The driver would too, but it could only answer "invalid value"."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pobi.ir.interface import Dim3, KernelInterface
from pobi.python_api.driver import Attribute, attribute

Shape = int | Sequence[int]

_GRID_LIMITS = (Attribute.MAX_GRID_X, Attribute.MAX_GRID_Y, Attribute.MAX_GRID_Z)
_BLOCK_LIMITS = (Attribute.MAX_BLOCK_X, Attribute.MAX_BLOCK_Y, Attribute.MAX_BLOCK_Z)


class Configuration(NamedTuple):
    grid: Dim3
    block: Dim3
    shared_memory: int


def configure(kernel: KernelInterface, grid: Shape, block: Shape, shared_memory: int) -> Configuration:
    return Configuration(
        _shape("grid", grid, _GRID_LIMITS), _block(kernel, block), _shared_size(shared_memory)
    )


def _shape(name: str, shape: Shape, limits: Sequence[Attribute]) -> Dim3:
    try:
        sizes = [operator.index(size) for size in np.atleast_1d(np.array(shape, dtype=object))]
    except TypeError:
        raise TypeError(f"{name} must be an integer or a tuple of integers, not {shape!r}") from None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"{name} must have one to three sizes of at least 1, not {shape!r}")
    largest = tuple(map(attribute, limits))
    if any(map(operator.gt, sizes, largest)):
        raise ValueError(f"{name} {shape!r} is past the device's limit of {largest}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def _block(kernel: KernelInterface, shape: Shape) -> Dim3:
    block = _shape("block", shape, _BLOCK_LIMITS)
    if kernel.required_block and block != kernel.required_block:
        raise ValueError(f"block must be {kernel.required_block} for kernel {kernel.name}, not {shape!r}")
    limit = min(attribute(Attribute.MAX_THREADS), kernel.max_threads or math.inf)
    if math.prod(block) > limit:
        raise ValueError(f"block {shape!r} is past the limit of {limit} threads for kernel {kernel.name}")
    return block


def _shared_size(size: int) -> int:
    limit = attribute(Attribute.MAX_SHARED_MEMORY)
    if not 0 <= operator.index(size) <= limit:
        raise ValueError(f"shared_memory must be from 0 to the device's limit of {limit} bytes, not {size}")
    return int(size)
