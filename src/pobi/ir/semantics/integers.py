"""Operations on plain bits. An array's dtype gives its width, and the caller casts the result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.ir.ops import Op
from pobi.ir.types import Type

Array = NDArray[Any]

UNSIGNED: dict[Type, np.dtype[Any]] = {type: np.dtype(f"u{type.size}") for type in Type}
_SIGNED: dict[int, np.dtype[Any]] = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


def signed(a: Array) -> Array:
    return a.view(_SIGNED[a.itemsize])


def _width(a: Array) -> int:
    return 8 * a.itemsize


def _high_product(a: Array, b: Array) -> Array:
    """Python's integers have room for the whole product."""
    high: Array = (a.astype(object) * b.astype(object)) >> _width(a)
    return high.astype(a.dtype)


def _udiv(a: Array, b: Array) -> Array:
    return np.where(b == 0, ~b, a // np.maximum(b, 1))


def _sdiv(a: Array, b: Array) -> Array:
    a_negative, b_negative = signed(a) < 0, signed(b) < 0
    magnitude = _udiv(np.where(a_negative, -a, a), np.where(b_negative, -b, b))
    return np.where((a_negative != b_negative) & (b != 0), -magnitude, magnitude)


def _clz(a: Array) -> Array:
    for step in range(_width(a).bit_length() - 1):
        a = a | a >> (1 << step)
    count: Array = np.bitwise_count(~a)
    return count


def _bit_reverse(a: Array) -> Array:
    bits = np.unpackbits(a.byteswap().view(np.uint8), bitorder="big")
    return np.packbits(bits, bitorder="little").view(a.dtype)


RULES: dict[Op, Callable[..., Array]] = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.SMUL_HIGH: lambda a, b: _high_product(signed(a), signed(b)),
    Op.UMUL_HIGH: _high_product,
    Op.SDIV: _sdiv,
    Op.UDIV: _udiv,
    Op.SREM: lambda a, b: a - _sdiv(a, b) * b,
    Op.UREM: lambda a, b: a - _udiv(a, b) * b,
    Op.SMIN: lambda a, b: np.minimum(signed(a), signed(b)),
    Op.SMAX: lambda a, b: np.maximum(signed(a), signed(b)),
    Op.UMIN: np.minimum,
    Op.UMAX: np.maximum,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
    Op.SHL: lambda a, b: np.where(b < _width(a), a << b % _width(a), 0),
    Op.LSHR: lambda a, b: np.where(b < _width(a), a >> b % _width(a), 0),
    Op.ASHR: lambda a, b: signed(a) >> signed(np.minimum(b, _width(a) - 1)),
    Op.POPCOUNT: np.bitwise_count,
    Op.CLZ: _clz,
    Op.BIT_REVERSE: _bit_reverse,
    Op.EQ: np.equal,
    Op.NE: np.not_equal,
    Op.SLT: lambda a, b: signed(a) < signed(b),
    Op.SLE: lambda a, b: signed(a) <= signed(b),
    Op.ULT: np.less,
    Op.ULE: np.less_equal,
    Op.SELECT: np.where,
    Op.ZEXT: lambda a: a,
    Op.SEXT: signed,
    Op.TRUNC: lambda a: a,
    Op.BITCAST: lambda a: a,
}
