"""Bit patterns that are likely to show a mistake."""

from itertools import product

import numpy as np

from pobi.ir.formats import FORMATS
from pobi.ir.semantics import UNSIGNED
from pobi.ir.types import Type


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
