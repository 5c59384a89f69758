"""The AMD target's machine code must give the same bytes as the interpreter, in both wave sizes."""

import pytest

from pobi.ir import interpreter
from tests.support import amd
from tests.support.random_kernels import generate
from tests.targets.test_cases import CASES, output_of

QUICK_SEEDS = range(16)
FULL_SEEDS = range(16, 300)


@pytest.mark.parametrize("general", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize("wave", amd.TARGETS)
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
@pytest.mark.sampled(3)
def test_cases(case, wave, general):
    expected, _ = output_of(interpreter.run, case.read_text())
    actual, _ = output_of(amd.run, case.read_text(), wave=wave, general=general)
    assert actual == expected


@pytest.mark.parametrize(
    "seed", [*QUICK_SEEDS, *(pytest.param(seed, marks=pytest.mark.full) for seed in FULL_SEEDS)]
)
@pytest.mark.sampled(2)
def test_random_kernels(seed):
    kernel = generate(seed)
    expected = kernel.interpret()
    for wave in amd.TARGETS:
        buffers = kernel.buffers()
        options = {"wave": wave, "specialize": seed % 3 > 0, "general": seed % 7 == 6}
        amd.run(kernel.translate(), kernel.grid, kernel.block, kernel.params(buffers), **options)
        assert not kernel.difference(buffers, expected), options
