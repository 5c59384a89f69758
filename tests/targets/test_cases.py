"""Each file in cases/ is a kernel that must take the mode that it names, and agree with the interpreter.

It runs as one block of 64 threads, with an input buffer and a zeroed output buffer.
"""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.ir.verifier import verify
from tests.support import cpu

CASES = sorted((Path(__file__).parent / "cases").glob("*.ir"))
ONE, BLOCK = (1, 1, 1), (64, 1, 1)


def output_of(run, text, **options):
    source, out = np.arange(1000, 1512, dtype=np.uint32), np.zeros(512, np.uint32)
    program = parse_program(text)
    verify(program)
    outcome = run(program, ONE, BLOCK, struct.pack("2Q", source.ctypes.data, out.ctypes.data), **options)
    return out.tolist(), outcome


@pytest.mark.parametrize("instruction_set", list(filter(cpu.runnable, ["host", "avx2", "sse2"])))
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(case, instruction_set):
    text = case.read_text()
    expected, _ = output_of(interpreter.run, text)
    actual, compiled = output_of(cpu.run, text, instruction_set=instruction_set)
    assert any(expected)
    assert actual == expected
    assert compiled.mode == re.search(r"# mode: (\w+)", text)[1]
