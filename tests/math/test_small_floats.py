"""Half, bfloat16 and the 8-bit floats against exact arithmetic, on the device and on the host."""

import ctypes
import math
from fractions import Fraction

import numpy as np
import pytest

from pobi.home import home
from tests.math.accuracy import load
from tests.math.rounding import BFLOAT16, E4M3, E5M2, HALF, TO_WHOLE, to_integer
from tests.support.programs import cxx

COUNT = 512
SIXTEEN = {"half": ("__half", HALF), "bfloat16": ("__nv_bfloat16", BFLOAT16)}


def exactly(operation, *operands):
    """In rationals, except where floats know better: infinities, NaNs and the sign of zero."""
    with np.errstate(all="ignore"):
        rough = float(operation(*map(np.float64, operands)))
    return (
        rough
        if rough == 0 or not all(map(math.isfinite, (rough, *operands)))
        else operation(*map(Fraction, operands))
    )


def sixteen_bit_cases(word):
    """C++ expressions in the doubles x, y and z, each with a function that gives its value."""
    type, format = SIXTEEN[word]
    narrow = format.rounded

    def of_narrowed(operation):
        return lambda *operands: narrow(exactly(operation, *map(narrow, operands)))

    a, b, c = (f"{type}({name})" for name in "xyz")
    pairs = f"{type}2({a}, {b}), {type}2({b}, {c})"
    yield a, lambda x, y, z: narrow(x)
    yield f"{a} + {b}", of_narrowed(lambda x, y, z: x + y)
    yield f"{a} * {b}", of_narrowed(lambda x, y, z: x * y)
    yield f"{a} / {b}", of_narrowed(lambda x, y, z: x / y)
    yield f"__hfma({a}, {b}, {c})", of_narrowed(lambda x, y, z: x * y + z)
    yield f"__high2float(__hsub2({pairs}))", of_narrowed(lambda x, y, z: y - z)
    yield f"__habs(__hmax({a}, {b}))", lambda x, y, z: abs(np.fmax(narrow(x), narrow(y)))
    yield (
        f"__hmin_nan(-__habs({a}), -__habs({b}))",
        lambda x, y, z: -np.maximum(abs(narrow(x)), abs(narrow(y))),
    )
    yield f"__hadd_sat({a}, {type}(0))", lambda x, y, z: min(narrow(x), 1) if narrow(x) > 0 else 0
    yield f"{a} != {b}", lambda x, y, z: narrow(x) != narrow(y)
    yield f"__hltu2_mask({pairs}) >> 16", lambda x, y, z: 0xFFFF * (not narrow(y) >= narrow(z))
    for mode in TO_WHOLE:
        yield from rounded_cases(word, mode)


def rounded_cases(word, mode):
    type, format = SIXTEEN[word]

    def whole(x, bits, signed):
        return 0 if math.isnan(x) else to_integer(format.rounded(x), mode, bits, signed)

    yield f"__float2{word}_{mode}(x)", lambda x, y, z: format.rounded(float(np.float32(x)), mode)
    yield f"__{word}2int_{mode}({type}(x))", lambda x, y, z: whole(x, 32, True)
    yield f"__{word}2ushort_{mode}({type}(x))", lambda x, y, z: whole(x, 16, False)
    yield (
        f"__ll2{word}_{mode}(x > -1e18 && x < 1e18 ? x : 0)",
        lambda x, y, z: format.rounded(int(x) if abs(x) < 1e18 else 0, mode),
    )


def eight_bit_cases():
    def saturated(format, x):
        return format.rounded(x if math.isnan(x) else min(max(x, -format.largest), format.largest))

    def unsaturated(kind):
        return f"__half(__nv_cvt_fp8_to_halfraw(__nv_cvt_double_to_fp8(x, __NV_NOSAT, {kind}), {kind}))"

    def power_above(x):
        return x if math.isnan(x) else 2.0 ** math.ceil(math.log2(min(max(abs(x), 2.0**-127), 2.0**127)))

    yield "float(__nv_fp8_e4m3(x))", lambda x, y, z: saturated(E4M3, x)
    yield "float(__nv_fp8_e5m2(x))", lambda x, y, z: saturated(E5M2, x)
    yield "float(__nv_fp8_e8m0(x))", lambda x, y, z: power_above(x)
    yield "float2(__nv_fp8x2_e4m3(make_double2(x, y))).y", lambda x, y, z: saturated(E4M3, y)
    yield "float4(__nv_fp8x4_e5m2(make_double4(x, x, y, z))).w", lambda x, y, z: saturated(E5M2, z)
    yield unsaturated("__NV_E5M2"), lambda x, y, z: E5M2.rounded(x)
    yield unsaturated("__NV_E4M3"), lambda x, y, z: math.nan if abs(x) > 464 else E4M3.rounded(x)


CASES = [*sixteen_bit_cases("half"), *sixteen_bit_cases("bfloat16"), *eight_bit_cases()]
STATEMENTS = "\n".join(
    f"out[{index * COUNT} + i] = {'double' if '2int' in text else 'float'}({text});"
    for index, (text, _) in enumerate(CASES)
)
SOURCE = f"""
#include <cuda_fp8.h>
static __host__ __device__ void compute(const double* in, double* out, int i) {{
  double x = in[i], y = in[{COUNT} + i], z = in[{2 * COUNT} + i];
  {STATEMENTS}
}}
#ifdef __CUDACC__
extern "C" __global__ void test(const double* in, double* out) {{ compute(in, out, threadIdx.x); }}
#else
extern "C" void test(const double* in, double* out) {{
  for (int i = 0; i < {COUNT}; ++i) compute(in, out, i);
}}
#endif
"""


@pytest.fixture(scope="module")
def operands():
    """Short mantissas, some nudged, so that ties and near ties are common in every format."""
    random, shape = np.random.default_rng(5), (3, COUNT)
    mantissas = random.integers(-4096, 4096, shape) >> random.integers(0, 9, shape)
    exponents = np.where(
        random.random(shape) < 0.8, random.integers(-30, 8, shape), random.integers(-145, 120, shape)
    )
    values = mantissas * 2.0**exponents * (1 + random.choice([0, 0, 2**-40, -(2**-20)], shape))
    specials = [0.0, -0.0, math.inf, -math.inf, math.nan, 65504, 65520, 448, 464, 465, 61440, 2**-25, 1e300]
    values[:, :64] = random.choice(specials, (3, 64))
    return values


@pytest.fixture(scope="module")
def expected(operands):
    with np.errstate(over="ignore"):
        return [[float(exact(*case)) for case in operands.T.tolist()] for _, exact in CASES]


def check(results, expected, operands):
    for (text, _), found, wanted in zip(CASES, results.tolist(), expected, strict=True):
        wrong = [
            (case, a, b) for case, a, b in zip(operands.T, found, wanted, strict=True) if repr(a) != repr(b)
        ]
        assert not wrong, (text, wrong[0])


@pytest.mark.parametrize("architecture", ["sm_80", pytest.param("sm_52", marks=pytest.mark.full)])
def test_on_the_device(architecture, operands, expected):
    results = np.zeros((len(CASES), COUNT))
    load(SOURCE, architecture=architecture).kernel("test").launch(operands, results, grid=1, block=COUNT)
    check(results, expected, operands)


def test_on_the_host(tmp_path, operands, expected):
    flags = ("-shared", "-fPIC", "-Wall", "-Werror", f"-I{home() / 'include'}")
    library = ctypes.CDLL(cxx(SOURCE, tmp_path / "small.so", *flags))
    results = np.zeros((len(CASES), COUNT))
    library.test(operands.ctypes, results.ctypes)
    check(results, expected, operands)
