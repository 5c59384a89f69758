"""The library as C++ programs see it."""

from pathlib import Path

import pytest

from pobi.toolkit.clang import Options, compile_to_ptx
from tests.support.programs import run_on_pobi


@pytest.mark.parametrize("flags", [(), pytest.param(("-G", "-arch=sm_90"), marks=pytest.mark.full)], ids=str)
@pytest.mark.full
def test_overloads_and_warp_operations(build_cuda, tmp_path, flags):
    # Without this flag, nvcc turns device calls of std's integer overloads into calls through a null pointer.
    flags = ("--expt-relaxed-constexpr", *flags)
    program = build_cuda(Path(__file__).with_name("overloads.cu"), tmp_path / "overloads", *flags)
    result = run_on_pobi(program)
    assert result.stdout == "PASS\n", result.stdout + result.stderr


def kernel_of(type, expression):
    return f"__global__ void k({type}* p) {{ {type} x = p[0], y = p[1]; p[0] = {expression}; }}"


def test_common_functions_have_no_branch_or_table():
    unary = ["exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt"]
    unary += ["tanh", "erf", "erfc", "normcdf", "atan", "asin", "acos", "sinpi", "cbrt"]
    calls = " + ".join([*(f"{name}(x)" for name in unary), "pow(x, y)", "atan2(x, y)"])
    ptx = compile_to_ptx(kernel_of("float", calls) + kernel_of("double", calls), Options()).text
    assert (ptx.count("bra"), ptx.count("call"), ptx.count("ld.global")) == (0, 0, 4)


def test_run_time_compilation_needs_no_standard_header():
    headers = "".join(f"#include <{name}.h>\n" for name in ("cuda_fp8", "cuComplex", "math_constants"))
    source = headers + kernel_of("float", "isnan(x) ? CUDART_INF_F : std::sqrt(y) + float(__half(x))")
    assert "sqrt.rn.f32" in compile_to_ptx(source, Options(run_time=True)).text
