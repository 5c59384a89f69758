"""A decompiled kernel gives the original's results. Under --full, so does each test in tests/ptx."""

import os
import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ptx import PtxModule
from tests.decompiler import random_loops
from tests.decompiler.round_trip import round_trip
from tests.ptx.harness import Device, LoadedModule
from tests.support.random_kernels import generate

THREADS = 12
BATCH = 12
BATCHES = int(os.environ.get("RANDOM_LOOP_BATCHES", "8"))


def seeds(quick, count):
    return [pytest.param(seed, marks=() if seed < quick else pytest.mark.full) for seed in range(count)]


@pytest.mark.parametrize("seed", seeds(4, 40))
def test_random_ptx_keeps_every_bit(seed):
    kernel = generate(seed)
    twin = PtxModule([round_trip(kernel.ptx, exact=True)]).translate(kernel.name)
    assert not kernel.difference(kernel.interpret(twin), kernel.interpret())


def output_of(module, seed, n, step):
    words = np.random.default_rng(seed).integers(0, 1 << 32, (2, THREADS * random_loops.ROW), np.uint32)
    scalars = struct.pack("i", n), struct.pack("i", step)
    Device(interpreter.run).launch(module, *words, *scalars, name=f"k{seed}", block=THREADS)
    return words


@pytest.mark.parametrize("batch", seeds(1, BATCHES))
@pytest.mark.full
def test_random_loops_keep_their_results(build_cuda, batch, tmp_path):
    chosen = range(batch * BATCH, (batch + 1) * BATCH)
    ptx = build_cuda("".join(map(random_loops.kernel, chosen)), tmp_path / "loops.ptx", "-ptx").read_text()
    original, twin = LoadedModule(ptx), LoadedModule(round_trip(ptx))
    for seed in chosen:
        for scalars in ((0, 1), (7, 3), (15, 1)):
            same = np.array_equal(output_of(twin, seed, *scalars), output_of(original, seed, *scalars))
            assert same, random_loops.kernel(seed)
