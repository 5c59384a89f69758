"""The random kernels keep their promises, and give the IR's tools something like real work."""

import random
import shutil
import subprocess

import pytest

from pobi.ir.interpreter.block import BlockRun
from pobi.ir.parser import parse_program
from pobi.ir.passes import lower_ftz, lower_half, lower_rounding
from pobi.ir.printer import print_program
from pobi.ir.verifier import verify
from tests.support.random_kernels import FEATURES, generate


def kernel_for(seed):
    """Odd seeds have every feature, since some are rare."""
    return generate(seed, features=FEATURES if seed % 2 else None)


def test_a_seed_settles_the_kernel():
    assert generate(5) == generate(5)
    assert len({generate(seed).ptx for seed in range(20)}) == 20


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.sampled(2)
def test_the_schedule_does_not_change_the_output(seed, monkeypatch):
    kernel = kernel_for(seed)
    expected = kernel.interpret()
    assert expected.output.any()
    chance = random.Random(seed)
    monkeypatch.setattr(BlockRun, "_rank", lambda self, position: (chance.random(),))
    assert not kernel.difference(kernel.interpret(), expected)


@pytest.mark.parametrize("seed", range(24, 48))
@pytest.mark.sampled(2)
def test_lowering_printing_and_parsing_do_not_change_the_output(seed):
    kernel = kernel_for(seed)
    program = kernel.translate()
    verify(program)
    for function in program.functions.values():
        for lowering in (lower_half, lower_ftz, lower_rounding):
            lowering.run(function)
    text = print_program(program)
    parsed = parse_program(text)
    verify(parsed)
    assert print_program(parsed) == text
    assert not kernel.difference(kernel.interpret(parsed), kernel.interpret())


def test_a_difference_names_what_wrote_it():
    kernel = generate(0)
    expected, actual = kernel.buffers(), kernel.buffers()
    actual.output[2] = 1
    assert "byte 2 of the checksums" in kernel.difference(actual, expected)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="NVIDIA's ptxas is not installed")
@pytest.mark.parametrize("seed", range(12))
def test_the_kernels_are_valid_ptx(seed, tmp_path):
    (tmp_path / "kernel.ptx").write_text(kernel_for(seed).ptx)
    command = ["ptxas", "-O0", "-arch=sm_80", "kernel.ptx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
