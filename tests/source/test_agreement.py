"""OpenCL C must compute what the interpreter does, with the device's sub-groups and without."""

import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from tests.support import opencl
from tests.support.random_kernels import far_buffer, generate
from tests.support.random_kernels.writer import INPUT_SIZE
from tests.targets.test_cases import CASES

WARPS = pytest.mark.parametrize("without", [(), ("sub-groups-32",)], ids=["sub-groups", "emulated"])


def output_of(run, text, block=64, **options):
    source, out = np.arange(1000, 1512, dtype=np.uint32), np.zeros(512, np.uint32)
    params = struct.pack("2Q", source.ctypes.data, out.ctypes.data)
    run(parse_program(text), 1, block, params, buffers=[source, out], **options)
    return out.tolist()


@WARPS
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
@pytest.mark.sampled(3)
def test_cases(case, without):
    text = case.read_text()
    assert output_of(opencl.run, text, without=without) == output_of(interpreter.run, text)


@WARPS
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.full) for n in range(4, 100))]
)
@pytest.mark.sampled(2)
def test_random_kernels(seed, without):
    kernel = generate(seed)
    buffers = kernel.buffers()
    far_ends = far_buffer()[:INPUT_SIZE], far_buffer()[-INPUT_SIZE:]
    options = {"buffers": [*buffers, *far_ends], "without": without, "specialize": seed % 3 > 0}
    opencl.run(kernel.translate(), kernel.grid, kernel.block, kernel.params(buffers), **options)
    assert not kernel.difference(buffers, kernel.interpret())
