"""Seeded random kernels, as PTX, for comparing a target with the interpreter.

    kernel = generate(seed)
    expected = kernel.interpret()
    buffers = kernel.buffers()
    ...  # launch kernel.name on kernel.grid and kernel.block, with kernel.params(buffers)
    assert np.array_equal(buffers.output, expected.output)

A kernel ends, has no data race and writes the same bytes under any schedule. It leaves out the
approximate instructions, and replaces each NaN before its bits can show. It may divide an integer by
zero, which the IR defines although PTX does not, unless it has the feature `no_zero_divisors`.
"""

import mmap
import random
import struct
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from pobi.ir import interpreter
from pobi.ptx import PtxModule
from tests.support.random_kernels.functions import KERNEL_NAME, write_kernel
from tests.support.random_kernels.writer import FAR_SIZE, INPUT_SIZE, Module

# The chance that a seed has each feature, before its own richness scales that.
FEATURES = {
    "widths": 0.7,  # 8-, 16- and 64-bit integers
    "floats": 0.6,
    "doubles": 0.3,
    "halves": 0.15,
    "rounding": 0.2,  # directed rounding, ftz and sat
    "branches": 0.9,
    "loops": 0.8,
    "divergent_loops": 0.6,
    "jumps": 0.6,  # break, continue and goto, out of any depth
    "exits": 0.4,
    "switches": 0.3,
    "grid_stride": 0.4,
    "calls": 0.25,
    "loads": 0.9,
    "stores": 0.9,
    "vectors": 0.5,
    "wrapping": 0.3,  # indices that wrap inside a warp
    "private": 0.4,  # each thread's own local, shared and global memory
    "generic": 0.4,
    "atomics": 0.3,
    "barriers": 0.5,
    "warps": 0.5,
    # Lockstep execution cannot run the rest, or not easily.
    "masks": 0.15,  # warp operations among the lanes that took a branch
    "irreducible": 0.08,
    "recursion": 0.06,
    "split": 0.06,  # one barrier or warp operation met from both sides of a branch
    "locks": 0.05,
}

_BLOCKS = [
    *[(32, 1, 1), (64, 1, 1), (96, 1, 1), (128, 1, 1), (256, 1, 1)] * 2,
    *[(1, 1, 1), (7, 1, 1), (31, 1, 1), (33, 1, 1), (48, 1, 1), (100, 1, 1)],
    *[(32, 2, 1), (64, 2, 1), (16, 4, 1), (16, 3, 1), (8, 8, 1), (1, 32, 1), (5, 7, 1), (40, 3, 1)],
    *[(32, 2, 2), (16, 2, 3), (4, 4, 4), (8, 2, 3), (3, 5, 4), (2, 1, 17)],
]
_GRIDS = [(1, 1, 1), (2, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (2, 2, 1), (1, 1, 2)]
_MAP_NORESERVE = 0x4000


class Buffers(NamedTuple):
    input: np.ndarray  # only read
    output: np.ndarray


@dataclass(frozen=True)
class RandomKernel:
    seed: int
    features: frozenset[str]
    ptx: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    scalars: bytes  # the parameters after the pointers
    output_size: int
    regions: tuple[tuple[int, str], ...]  # each part of the output: where it starts, and what writes it
    name: str = KERNEL_NAME

    def buffers(self):
        """New arrays of bytes, with the same contents each time."""
        output = _aligned(np.zeros(self.output_size, np.uint8))
        return Buffers(_aligned(_mixed_data(self.seed, INPUT_SIZE)), output)

    def params(self, buffers):
        return struct.pack("3Q", *(array.ctypes.data for array in (*buffers, far_buffer()))) + self.scalars

    def translate(self):
        return PtxModule([self.ptx]).translate(self.name)

    def interpret(self, program=None):
        """The buffers after interpreting the kernel, or `program`, which is the kernel after some passes."""
        buffers = self.buffers()
        program = program or self.translate()
        interpreter.run(
            program, self.grid, self.block, self.params(buffers), buffers=[*buffers, far_buffer()]
        )
        return buffers

    def difference(self, actual, expected):
        """A description of where two sets of buffers first differ, or an empty string."""
        if not np.array_equal(actual.input, expected.input):
            return f"seed {self.seed}: the input was written"
        wrong = np.flatnonzero(actual.output != expected.output)
        if not len(wrong):
            return ""
        start, writer = max(region for region in self.regions if region[0] <= wrong[0])
        place = f"byte {wrong[0] - start} of {writer} at output+{start}"
        return f"seed {self.seed}: {len(wrong)} bytes differ, starting with {place}"


def generate(seed, *, features=None, statements=None):
    """To shrink a failing kernel, pass fewer `features` or `statements`."""
    chance = random.Random(seed)
    richness = chance.choice([0.5, 0.8, 1.0, 1.3])
    chosen = frozenset(name for name, odds in FEATURES.items() if chance.random() < odds * richness)
    budget = chance.randint(6, 24)
    features = chosen if features is None else frozenset(features)
    module = Module(chance, features, chance.choice(_GRIDS), chance.choice(_BLOCKS))
    ptx = write_kernel(module, budget if statements is None else statements)
    scalars = struct.pack("3If", module.small, chance.getrandbits(32), module.count, chance.uniform(-4, 4))
    return RandomKernel(
        seed, features, ptx, module.grid, module.block, scalars, module.output_size, tuple(module.regions)
    )


@cache
def far_buffer():
    """4 GB of address space for indices that wrap. Only its two ends are ever touched."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    array = np.frombuffer(mmap.mmap(-1, FAR_SIZE, flags), np.uint8)
    array[:INPUT_SIZE], array[-INPUT_SIZE:] = _mixed_data(0, INPUT_SIZE), _mixed_data(1, INPUT_SIZE)
    return array


def _mixed_data(seed, size):
    """Words that make sense as small integers, floats or the top of a double, and some that do not."""
    chance = np.random.default_rng(seed)
    count = size // 4
    kinds = [
        chance.integers(0, 1 << 32, count),
        chance.integers(-20, 100, count),
        chance.normal(0, 8, count).astype(np.float32).view(np.uint32),
        chance.choice([0, 1, 0x80000000, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800000, 0xFF800000, 0x7FF00000], count),
    ]
    words = np.choose(chance.choice(len(kinds), count, p=[0.3, 0.3, 0.35, 0.05]), kinds)
    return words.astype(np.uint32).view(np.uint8)


def _aligned(data):
    """A copy that is aligned as CUDA's allocations are."""
    room = np.empty(len(data) + 256, np.uint8)
    array = room[-room.ctypes.data % 256 :][: len(data)]
    array[:] = data
    return array
