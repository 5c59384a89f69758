"""The processor flushes subnormals only for kernels that never need them, and only while they run."""

import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from tests.support import cpu

KERNEL = """
kernel @k(u64, f32) {{
  %data: i64 = load.param 0
  %factor: f32 = load.param 8
  %t = special.thread_x
  %wide: i64 = zext %t
  %offset = mul %wide, 16
  %slot = add %data, %offset
  %x: f32 = load.global %slot
  %scaled = fmul.ftz %x, %factor
  %same = fmul.ftz %x, 1.0
  %larger = fmax.ftz %x, %scaled
  %twice = {addition} %x, %x
  store.global %slot, %scaled, %same, %larger, %twice
  exit
}}"""


@pytest.mark.skipif(not cpu.runnable("avx2"), reason="older processors always flush in software")
@pytest.mark.parametrize(("addition", "in_hardware"), [("fadd.ftz", True), ("fadd", False)])
def test_results_are_those_of_the_interpreter(addition, in_hardware):
    stages, results = {}, []
    for run, options in ((interpreter.run, {}), (cpu.run, {"dump": stages.__setitem__})):
        data = np.repeat(np.ldexp(np.float32([1.5, -1.5] * 16), np.arange(-140, -108)), 4)
        params = struct.pack("Qf", data.ctypes.data, 0.01)
        run(parse_program(KERNEL.format(addition=addition)), (1, 1, 1), (32, 1, 1), params, **options)
        results.append(data.tobytes())
    assert results[0] == results[1]
    assert ("ldmxcsr" in stages["assembly"]) == in_hardware
    assert np.float32(1e-38) / np.float32(4) > 0
