"""Code that uses only floats must run on a device that has no doubles."""

import struct

import numpy as np

from pobi.cli import main
from pobi.ir.parser import parse_program
from pobi.toolkit.clang import Options, compile_to_ptx
from tests.support import opencl

STATEMENTS = {
    "angles": "p[0] = sinf(p[0]) + cosf(p[1]) + tanf(p[2])",
    "powers": "p[0] = powf(p[0], p[1])",
    "printing": 'printf("%f", p[0])',
    "brain_floats": "auto* h = (__nv_bfloat16*)p; h[0] = __hfma(h[0], h[1], h[2])",
}


def test_float_functions_compile(tmp_path):
    kernels = "".join(
        f"__global__ void {name}(float* p) {{ {text}; }}\n" for name, text in STATEMENTS.items()
    )
    path = tmp_path / "floats.ptx"
    path.write_text(
        compile_to_ptx("#include <cstdio>\n#include <cuda_bf16.h>\n" + kernels, Options("sm_80")).text
    )
    assert main(["compile", str(path), "--target", "opencl:int64-atomics"]) == 0


def test_a_float_is_widened_exactly():
    text = """
    kernel @k(u64) {
      %table: i64 = load.param 0
      %thread = special.thread_x
      %row: i64 = zext %thread
      %offset = mul %row, 8
      %place = add %table, %offset
      %narrow: f32 = load.global %place
      %wide: f64 = fconvert %narrow
      store.global %place, %wide
      exit
    }"""
    sizes = [0, 1, 0x123, 0x7FFFFF, 0x800000, 0x3F9E0652, 0x7F7FFFFF, 0x7F800000, 0x7FC00000]
    table = np.array([size | sign for size in sizes for sign in (0, 1 << 31)], np.uint64)
    expected = table.astype(np.uint32).view(np.float32).astype(np.float64).view(np.uint64)
    address = struct.pack("Q", table.ctypes.data)
    opencl.run(parse_program(text), 1, len(table), address, buffers=[table], without=["fp64"])
    np.testing.assert_array_equal(table, expected)
