"""Bit patterns that are likely to show a mistake, and how to compare results."""

from itertools import product

import numpy as np

from pobi.ir.formats import FORMATS
from pobi.ir.nodes import NO_ATTRS
from pobi.ir.ops import Op
from pobi.ir.semantics import UNSIGNED, evaluate
from pobi.ir.types import Type

INTEGERS = (Type.I8, Type.I16, Type.I32, Type.I64)
FLOATS = (Type.F16, Type.BF16, Type.F32, Type.F64)


def edges(type):
    if type is Type.PRED:
        return [0, 1]
    sign = 1 << (type.bits - 1)
    if not type.is_float:
        return [0, 1, 2, type.bits - 1, type.bits, sign - 1, sign, sign + 1, type.all_ones - 1, type.all_ones]
    format = FORMATS[type]
    unit, infinity = 1 << format.fraction_bits, format.exponent_mask
    one = format.max_exponent * unit
    magnitudes = [0, 1, 3, unit - 1, unit, one - unit, one - 1, one, one + 1, one + 3 * unit // 2]
    magnitudes += [infinity - unit, infinity - 1, infinity, infinity + 1]
    return magnitudes + [sign | magnitude for magnitude in magnitudes]


def sample(type, count, seed):
    """Random patterns, many with long runs of equal bits, which make ties and exact results."""
    random = np.random.default_rng(seed)
    width = FORMATS[type].fraction_bits if type.is_float else type.bits

    def words():
        return random.integers(0, 1 << 64, count, np.uint64)

    def mix(*choices):
        return np.choose(random.integers(0, len(choices), count), choices)

    def low_bits():
        return (np.uint64(1) << random.integers(0, width, count, np.uint64)) - np.uint64(1)

    sparse = (low_bits() + 1) | (low_bits() + 1) | (low_bits() + 1)
    bits = mix(words(), words() & ~low_bits(), words() | low_bits(), words() & low_bits(), sparse, ~sparse)
    if type.is_float:
        bias = FORMATS[type].max_exponent
        near = random.integers(-width - 3, width + 4, count)
        centres = mix(
            0, bias // 2, bias, bias, bias, 3 * bias // 2, 2 * bias, bias + 40, bias - 20, bias - 130
        )
        anywhere = random.integers(0, 2 * bias + 1, count)
        exponents = np.clip(mix(centres + near, centres + near, centres + near // 8, anywhere), 0, 2 * bias)
        signs = words() >> 63 << (type.bits - 1)
        bits = signs | exponents.astype(np.uint64) << width | bits & ((1 << width) - 1)
    return (bits & type.all_ones).astype(UNSIGNED[type])


def operands(types, count, seed=0, edge_limit=None):
    """An array for each type: combinations of edge cases, then `count` random ones."""
    rows = list(product(*map(edges, types)))
    if edge_limit is not None and len(rows) > edge_limit:
        rows = [rows[row] for row in np.random.default_rng(seed).choice(len(rows), edge_limit)]
    columns = [
        np.array(column, UNSIGNED[type]) for column, type in zip(zip(*rows, strict=True), types, strict=True)
    ]
    return [
        np.concatenate([column, sample(type, count, [seed, position])])
        for position, (column, type) in enumerate(zip(columns, types, strict=True))
    ]


def cancelling(type, count):
    """Operands of an fma whose addend is within a few places of minus the product."""
    a, b = sample(type, count, seed=2), sample(type, count, seed=3)
    nudges = np.random.default_rng(4).integers(-2, 3, count).astype(a.dtype)
    return [a, b, (evaluate(Op.FMUL, NO_ATTRS, [a, b], [type, type], type) ^ FORMATS[type].sign_bit) + nudges]


def numbers(bits, type):
    if type is Type.BF16:
        return numbers(bits.astype(np.uint32) << 16, Type.F32)
    with np.errstate(invalid="ignore"):
        return bits.view(f"f{type.size}").astype(np.float64)


def assert_same(actual, expected, type, args):
    """Bit for bit, except that any NaN will do."""
    assert actual.dtype == UNSIGNED[type]
    wrong = actual != expected
    if type.is_float:
        wrong &= ~(np.isnan(numbers(actual, type)) & np.isnan(numbers(expected, type)))
    cases = [[hex(array[row]) for array in (*args, actual, expected)] for row in np.flatnonzero(wrong)[:5]]
    assert not cases, f"{wrong.sum()} wrong; operands, result and expected result: {cases}"
