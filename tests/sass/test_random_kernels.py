"""Seeded random kernels must give the same bytes from their PTX and from their machine code."""

import pytest

from pobi.ir.verifier import verify
from pobi.sass import SassModule
from tests.sass.device import assemble
from tests.support import cpu
from tests.support.random_kernels import generate

QUICK_SEEDS, SEEDS = range(4), range(150)


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=() if seed in QUICK_SEEDS else pytest.mark.full) for seed in SEEDS]
)
@pytest.mark.sampled(2)
def test_machine_code_agrees_with_ptx(seed, level):
    kernel = generate(seed, features=generate(seed).features | {"no_zero_divisors"})
    cubin = assemble(kernel.ptx, (80, 86, 89)[seed % 3], level)
    program = SassModule(cubin, "the cubin").translate(kernel.name)
    verify(program)
    buffers = kernel.buffers()
    cpu.run(program, kernel.grid, kernel.block, kernel.params(buffers))
    assert not kernel.difference(buffers, kernel.interpret())
