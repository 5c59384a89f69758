"""Intrinsics with a rounding mode against exact arithmetic, and the fast ones against their bounds."""

from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp

from tests.math.accuracy import KERNEL, evaluate, load, random_bits
from tests.math.rounding import DOUBLE, FLOAT, TO_WHOLE, to_integer

INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
REALS = {"float": (np.float32, FLOAT), "double": (np.float64, DOUBLE)}


def run_each(expressions, argument, result, arguments, dtype, **options):
    """The value of each expression, for each case."""
    choice = "".join(f"(int)w == {index} ? ({result}){text} : " for index, text in enumerate(expressions))
    source = KERNEL.format(name="test", argument=argument, result=result, expression=f"{choice}0")
    kernel, padded = load(source, **options).kernel("test"), [*arguments, *arguments, *arguments][:3]
    columns = ([*padded, np.full_like(padded[0], index)] for index in range(len(expressions)))
    return [evaluate(kernel, column, dtype).tolist() for column in columns]


def square_root(x):
    with mp.workprec(200):
        mantissa, exponent = mp.sqrt(float(x)).man_exp
    return int(mantissa) * Fraction(2) ** exponent


@pytest.mark.parametrize("type", REALS)
def test_arithmetic_rounds_as_named(type):
    dtype, format = REALS[type]
    prefix, fma = ("__f", "__fmaf") if type == "float" else ("__d", "__fma")
    operations = {
        f"{prefix}add_@(x, y)": lambda x, y, z: x + y,
        f"{prefix}sub_@(x, y)": lambda x, y, z: x - y,
        f"{prefix}mul_@(x, y)": lambda x, y, z: x * y,
        f"{prefix}div_@(x, y)": lambda x, y, z: x / y,
        f"{prefix}rcp_@(x)": lambda x, y, z: 1 / x,
        f"{prefix}sqrt_@(fabs(x))": lambda x, y, z: square_root(abs(x)),
        f"{fma}_@(x, y, z)": lambda x, y, z: x * y + z,
        f"{prefix}add_rn({prefix}mul_@(x, y), z)": None,
    }
    arguments = np.random.default_rng(2).normal(size=(3, 64)).astype(dtype)
    cases = [tuple(map(Fraction, case)) for case in arguments.T.tolist()]
    forms = [(text, mode) for text in operations for mode in TO_WHOLE]
    results = run_each([text.replace("@", mode) for text, mode in forms], type, type, arguments, dtype)
    for (text, mode), found in zip(forms, results, strict=True):
        if exact := operations[text]:
            expected = [format.rounded(exact(*case), mode) for case in cases]
        else:  # these two are never fused
            expected = [format.rounded(Fraction(format.rounded(x * y, mode)) + z) for x, y, z in cases]
        assert found == expected, (text, mode)


@pytest.mark.parametrize("type", REALS)
def test_conversions_to_integers_round_and_saturate(type):
    values = [0.5, 1.5, 2.5, 2.75, 2.0**31, 2.0**32, 2.0**63, 2.0**64, np.inf]
    values += [-value for value in values]
    forms = [(name, mode) for name in INTEGERS for mode in TO_WHOLE]
    calls = [f"__{type}2{name}_{mode}(x)" for name, mode in forms]
    results = run_each(calls, type, "long long", [np.array(values, REALS[type][0])], np.int64)
    for (name, mode), found in zip(forms, results, strict=True):
        info = np.iinfo(INTEGERS[name])
        expected = [to_integer(value, mode, info.bits, info.min < 0) % 2**64 for value in values]
        assert [value % 2**64 for value in found] == expected, (name, mode)


def test_conversions_to_reals_round_as_named():
    values = random_bits(np.random.default_rng(3), np.int64, 64)
    forms = [(name, "float", mode) for name in INTEGERS for mode in TO_WHOLE]
    forms += [(name, "double", mode) for name in ("ll", "ull") for mode in TO_WHOLE]
    forms += [("double", "float", mode) for mode in TO_WHOLE]
    calls = [f"__{source}2{target}_{mode}(x)" for source, target, mode in forms]
    results = run_each(calls, "long long", "double", [values], np.float64)
    for (source, target, mode), found in zip(forms, results, strict=True):
        operands = values.astype(INTEGERS.get(source, np.float64)).tolist()
        assert found == [REALS[target][1].rounded(value, mode) for value in operands], (source, target, mode)


@pytest.mark.parametrize("fast_math", [False, True])
def test_fast_functions_are_close_and_stand_in_under_fast_math(fast_math):
    x, y = np.random.default_rng(4).uniform(0.1, 1.4, (2, 256)).astype(np.float32)
    wide = x.astype(np.float64)
    names = ["sin", "cos", "tan", "tanh", "exp", "log", "log2", "log10"]
    exact = {f"{name}f(x)": getattr(np, name)(wide) for name in names}
    exact |= {"exp10f(x)": 10**wide, "powf(x, y)": wide**y, "fdividef(x, y)": wide / y}
    calls = [*(f"__{call}" for call in exact), *exact]
    results = run_each(calls, "float", "float", [x, y], np.float32, fast_math=fast_math)
    for call, fast, plain in zip(exact, results, results[len(exact) :], strict=False):
        relative = 2**-11 if call == "tanhf(x)" else 2**-19
        np.testing.assert_allclose(fast, exact[call], rtol=relative, atol=2**-21.19, err_msg=call)
        assert fast == plain or not fast_math, call
