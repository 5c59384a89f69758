"""The semantics against Python's integers, and against a search among exact fractions."""

import math
import operator
from bisect import bisect_right
from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest

from pobi.ir.formats import FORMATS
from pobi.ir.nodes import NO_ATTRS, Attrs, Const
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.semantics import UNSIGNED, VALUE_OPS, evaluate, fold
from pobi.ir.types import Rounding, Type
from tests.ir.samples import FLOATS, INTEGERS, assert_same, cancelling, numbers, operands


def quotient(a, b):
    return math.trunc(Fraction(a, b)) if b else -1


# Each takes the width and the operands: signed for the first table, unsigned for the second.
ON_SIGNED = {
    Op.SMUL_HIGH: lambda n, a, b: a * b >> n,
    Op.SDIV: lambda n, a, b: quotient(a, b),
    Op.SREM: lambda n, a, b: a - b * quotient(a, b),
    Op.SMIN: lambda n, a, b: min(a, b),
    Op.SMAX: lambda n, a, b: max(a, b),
    Op.ASHR: lambda n, a, b: a >> (b if 0 <= b < n else n),
    Op.SLT: lambda n, a, b: a < b,
    Op.SLE: lambda n, a, b: a <= b,
}
ON_UNSIGNED = {
    Op.ADD: lambda n, a, b: a + b,
    Op.SUB: lambda n, a, b: a - b,
    Op.MUL: lambda n, a, b: a * b,
    Op.UMUL_HIGH: lambda n, a, b: a * b >> n,
    Op.UDIV: lambda n, a, b: quotient(a, b),
    Op.UREM: lambda n, a, b: a % b if b else a,
    Op.UMIN: lambda n, a, b: min(a, b),
    Op.UMAX: lambda n, a, b: max(a, b),
    Op.AND: lambda n, a, b: a & b,
    Op.OR: lambda n, a, b: a | b,
    Op.XOR: lambda n, a, b: a ^ b,
    Op.SHL: lambda n, a, b: a << min(b, n),
    Op.LSHR: lambda n, a, b: a >> min(b, n),
    Op.POPCOUNT: lambda n, a: a.bit_count(),
    Op.CLZ: lambda n, a: n - a.bit_length(),
    Op.BIT_REVERSE: lambda n, a: int(f"{a:0{n}b}"[::-1], 2),
    Op.EQ: lambda n, a, b: a == b,
    Op.NE: lambda n, a, b: a != b,
    Op.ULT: lambda n, a, b: a < b,
    Op.ULE: lambda n, a, b: a <= b,
}
EXACT = {
    Op.FADD: operator.add,
    Op.FSUB: operator.sub,
    Op.FMUL: operator.mul,
    Op.FDIV: operator.truediv,
    Op.FMA: lambda a, b, c: a * b + c,
}


def rows(arrays):
    return zip(*(array.tolist() for array in arrays), strict=True)


def folded(text):
    return fold(parse_program(f"kernel @k() {{\n{text}\nexit\n}}").kernel.entry.instrs[0])


def test_every_pure_operation_on_values_has_a_meaning():
    left_out = {op for op in Op if op.is_pure} - VALUE_OPS
    assert left_out == {Op.ADDRESS, Op.TO_GENERIC, Op.FROM_GENERIC, Op.IN_SPACE, Op.SPECIAL}


@pytest.mark.parametrize("op", [*ON_SIGNED, *ON_UNSIGNED], ids=str)
def test_integer_operations(op):
    for type in INTEGERS:
        types, result = [type] * len(op.operands), Type.PRED if op.results == ("pred",) else type
        args = operands(types, 200)
        read, meaning = (type.signed, ON_SIGNED[op]) if op in ON_SIGNED else (int, ON_UNSIGNED[op])
        expected = [meaning(type.bits, *map(read, row)) & result.all_ones for row in rows(args)]
        assert_same(evaluate(op, NO_ATTRS, args, types, result), np.array(expected, np.uint64), result, args)


def magnitude(bits, type):
    """The value of a positive pattern in units of 2 ** -1074. Infinity counts as the next power of two."""
    format = FORMATS[type]
    field, fraction = divmod(bits, 1 << format.fraction_bits)
    digits = fraction + (1 << format.fraction_bits) if field else fraction
    return digits << (max(field, 1) - format.max_exponent - format.fraction_bits + 1074)


def search(exact, type, rounding, power=1):
    """The pattern that a root of a nonzero fraction rounds to, from its two neighbours."""
    format, target = FORMATS[type], abs(exact) * 2 ** (1074 * power)
    patterns = range(format.exponent_mask)
    low = bisect_right(patterns, math.floor(target), key=lambda bits: magnitude(bits, type) ** power) - 1
    if rounding is Rounding.NEAREST:
        middle = Fraction(magnitude(low, type) + magnitude(low + 1, type), 2) ** power
        outward = target > middle or (target == middle and low % 2)
    else:
        away = Rounding.DOWN if exact < 0 else Rounding.UP
        outward = rounding is away and target != magnitude(low, type) ** power
    return low + outward + format.sign_bit * (exact < 0)


def check_rounding(op, args, types, result, exact_values, power=1):
    """An exact value of zero or None is not checked."""
    checked = [row for row, exact in enumerate(exact_values) if exact]
    args = [arg[checked] for arg in args]
    for rounding in Rounding:
        expected = np.array(
            [search(exact_values[row], result, rounding, power) for row in checked], np.uint64
        )
        actual = evaluate(op, Attrs(rounding=rounding), args, types, result)
        assert_same(actual, expected.astype(UNSIGNED[result]), result, args)


def exact_results(function, args, type):
    return [
        function(*map(Fraction, row)) if all(map(math.isfinite, row)) and row[-1] else None
        for row in rows([numbers(arg, type) for arg in args])
    ]


@pytest.mark.parametrize("type", FLOATS, ids=str)
@pytest.mark.parametrize("op", EXACT, ids=str)
def test_arithmetic_is_rounded_once(op, type):
    types = [type] * len(op.operands)
    args = operands(types, 200, edge_limit=200)
    if op is Op.FMA:
        args = [np.concatenate(pair) for pair in zip(args, cancelling(type, 100), strict=True)]
    check_rounding(op, args, types, type, exact_results(EXACT[op], args, type))


@pytest.mark.parametrize("type", FLOATS, ids=str)
def test_square_roots_are_rounded_once(type):
    args = operands([type], 200)
    check_rounding(Op.SQRT, args, [type], type, exact_results(lambda a: max(a, 0), args, type), power=2)


def test_conversions_are_rounded_once():
    for source, result in permutations(FLOATS, 2):
        args = operands([source], 100)
        check_rounding(Op.FCONVERT, args, [source], result, exact_results(Fraction, args, source))
    for source, result in product(INTEGERS, FLOATS):
        args = operands([source], 50)
        check_rounding(Op.UINT_TO_FLOAT, args, [source], result, args[0].tolist())
        check_rounding(Op.SINT_TO_FLOAT, args, [source], result, list(map(source.signed, args[0].tolist())))


@pytest.mark.parametrize("signed", [False, True])
def test_conversions_to_integers_saturate(signed):
    for source, result in product(FLOATS, INTEGERS):
        args = operands([source], 300)
        low = -signed << (result.bits - 1)
        expected = [
            0 if math.isnan(x) else int(min(max(x, low), low + result.all_ones)) & result.all_ones
            for x in numbers(args[0], source).tolist()
        ]
        actual = evaluate(Op.FLOAT_TO_SINT if signed else Op.FLOAT_TO_UINT, NO_ATTRS, args, [source], result)
        assert actual.tolist() == expected


@pytest.mark.parametrize("type", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("fadd 1, -1", "0"),
        ("fadd.down 1, -1", "-0"),
        ("fadd.down 0, 0", "0"),
        ("fadd.up -0, -0", "-0"),
        ("fsub.down 0, 0", "-0"),
        ("fadd.zero inf, 1", "inf"),
        ("fadd.up inf, -inf", "nan"),
        ("fma.down 2, 3, -6", "-0"),
        ("fma.zero 2, 3, -6", "0"),
        ("fma -0, 3, -0", "-0"),
        ("fma 0, inf, 1", "nan"),
        ("fmul.up -0, 5", "-0"),
        ("fdiv.zero -1, 0", "-inf"),
        ("fdiv.up 1, inf", "0"),
        ("sqrt.up -0", "-0"),
        ("sqrt.down -1", "nan"),
        ("fmin 0, -0", "-0"),
        ("fmin -0, 0", "-0"),
        ("fmax -0, 0", "0"),
        ("fmin nan, 2", "2"),
        ("fmax -2, nan", "-2"),
        ("fmax nan, nan", "nan"),
        ("fround 2.5", "2"),
        ("fround.up -0.5", "-0"),
        ("fround.down -0.5", "-1"),
        ("flush 0x1", "0"),
        ("fabs -0", "0"),
    ],
)
def test_special_values(instruction, expected, type):
    bits = np.array([folded(f"%r: {type} = {instruction}").bits], UNSIGNED[type])
    assert str(numbers(bits, type)[0]) == str(float(expected))


@pytest.mark.parametrize(
    ("instruction", "bits"),
    [
        ("%r: f64 = fma 1e200, 1e200, -inf", 0xFFF0 << 48),
        ("%r: f64 = fma 1e-200, -1e-200, 0", 1 << 63),
        ("%r: f32 = fmul.ftz 0x80000001, 1e30", 1 << 31),
        ("%r: f16 = fmul.ftz 0x0400, 0.5", 0),
        ("%r: bf16 = fadd.ftz 0x1, 0x1", 2),
        ("%r = feq.ftz 0x1:f32, 0", 1),
        ("%r = fle nan:f32, 0", 0),
        ("%r = unordered 0:f16, nan", 1),
        ("%r: i64 = sext -2:i8", 2**64 - 2),
        ("%r: i64 = zext -2:i8", 254),
        ("%r: i8 = trunc 0x1234:i32", 0x34),
        ("%r: f32 = bitcast 0x7f800001:i32", 0x7F800001),
        ("%r = xor true, true", 0),
        ("%r: i16 = select false, 1, 2", 2),
        ("%r = exp2 3", 0x41000000),
    ],
)
def test_folding(instruction, bits):
    result = folded(instruction)
    assert result == Const(result.type, bits)


@pytest.mark.parametrize("text", ["%r = special.lane", "%r: i32 = load 0", "%r = add %t, 1\n%t: i64 = clock"])
def test_only_value_operations_on_constants_fold(text):
    assert folded(text) is None
