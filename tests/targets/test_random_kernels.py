"""Seeded random kernels must give the same bytes in the interpreter and in every form of compiled code."""

import pytest

from pobi.ir.verifier import verify
from pobi.targets.cpu.machine import machine_for
from pobi.targets.cpu.options import Mode
from tests.support import cpu
from tests.support.random_kernels import generate

QUICK_SEEDS = range(24)
FULL_SEEDS = range(24, 600)


def variants(seed):
    instruction_sets = ("host", "avx2") if machine_for("host").has_avx512 else ("host",)
    yield from ({"instruction_set": each, "mode": mode} for each in instruction_sets for mode in Mode)
    yield {"instruction_set": ("host", "avx2", "sse2")[seed % 3], "specialize": seed % 3 == 2}
    yield {"instruction_set": ("host", "avx2")[seed % 2], "hot": True}


def check(seed):
    kernel = generate(seed)
    expected = kernel.interpret()
    for options in variants(seed):
        if not cpu.runnable(options["instruction_set"]):
            continue
        buffers, program = kernel.buffers(), kernel.translate()
        cpu.run(program, kernel.grid, kernel.block, kernel.params(buffers), **options)
        verify(program)
        assert not kernel.difference(buffers, expected), options


@pytest.mark.parametrize("seed", QUICK_SEEDS)
@pytest.mark.sampled(2)
def test_compiled_code_agrees_with_the_interpreter(seed):
    check(seed)


@pytest.mark.full
@pytest.mark.parametrize("seed", FULL_SEEDS)
def test_compiled_code_agrees_with_the_interpreter_on_many_more(seed):
    check(seed)
