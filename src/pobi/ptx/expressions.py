"""Literals and constant expressions (PTX ISA 4.5)."""

import math
import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pobi.ir.builder import constant
from pobi.ir.nodes import Const
from pobi.ir.types import WARP_SIZE, Type
from pobi.ptx import limits
from pobi.ptx.source import quote
from pobi.ptx.tokens import Tokens


class Unsigned(int):
    """A .u64 constant. A plain `int` is an .s64."""


@dataclass(frozen=True)
class FloatBits:
    """A float written in hexadecimal. Its bits are kept, because a NaN's would not survive conversion."""

    type: Type
    bits: int

    def __float__(self) -> float:
        layout = "<f" if self.type is Type.F32 else "<d"
        return float(struct.unpack(layout, self.bits.to_bytes(self.type.size, "little"))[0])


Number = int | float | FloatBits

_INTEGER = re.compile(r"(?:0[xX]([\da-fA-F]{1,64})|0[bB]([01]{1,128})|(0[0-7]{0,64})|([1-9]\d{0,32}))(U?)")
_BASE_OF_GROUP = {1: 16, 2: 2, 3: 8, 4: 10}
_FLOAT_BITS = re.compile(r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}")
_DECIMAL_FLOAT = re.compile(r"(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][+-]?\d+)?")
_FLOAT_OF_WIDTH = {16: Type.F16, 32: Type.F32, 64: Type.F64}

_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LOOSEST_FIRST, 1) for symbol in row.split()}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Callable[[int, int], int]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def to_constant(number: Number, type: Type) -> Const:
    """The number as an operand of this type. A float that stands for untyped bits gives its encoding."""
    if type is Type.PRED:
        return Const(type, bool(number))
    if isinstance(number, int) and not type.is_float:
        return Const(type, number)
    format = type if type.is_float else _FLOAT_OF_WIDTH.get(type.bits, Type.F32)
    if isinstance(number, FloatBits) and number.type is format:
        return Const(type, number.bits)
    try:
        return Const(type, constant(format, float(number)).bits)
    except OverflowError:
        return Const(type, constant(format, math.copysign(math.inf, float(number))).bits)


def parse_integer(tokens: Tokens) -> int:
    return _whole(tokens, parse_expression(tokens))


def parse_count(tokens: Tokens, what: str, limit: int) -> int:
    """An integer literal from 0 to `limit`. Not an expression, since a `>` may follow it."""
    count = _whole(tokens, parse_literal(tokens))
    if count > limit:
        raise tokens.invalid(f"{what} is {count}; it must be at most {limit}")
    return count


def parse_literal(tokens: Tokens) -> Number:
    token = tokens.next
    number: Number
    if match := _INTEGER.fullmatch(token):
        number = next(int(match[group], base) for group, base in _BASE_OF_GROUP.items() if match[group])
        if number > Type.I64.all_ones:
            raise tokens.invalid(f"{quote(token)} does not fit in 64 bits; use a smaller constant")
        number = _wrap(number, unsigned=bool(match[5]) or number >= 1 << 63)
    elif _FLOAT_BITS.fullmatch(token):
        number = FloatBits(Type.F32 if token[1] in "fF" else Type.F64, int(token[2:], 16))
    elif _DECIMAL_FLOAT.fullmatch(token):
        number = float(token)
    elif token == "WARP_SZ":
        number = WARP_SIZE
    else:
        raise tokens.unexpected("a number")
    tokens.take()
    return number


def parse_expression(tokens: Tokens, depth: int = 0) -> Number:
    condition = _parse_binary(tokens, 1, depth)
    if not tokens.accept("?"):
        return condition
    if_true = parse_expression(tokens, depth + 1)
    tokens.expect(":")
    if_false = parse_expression(tokens, depth + 1)
    chosen = if_true if _whole(tokens, condition) else if_false
    if isinstance(chosen, int):
        return _wrap(chosen, isinstance(if_true, Unsigned) or isinstance(if_false, Unsigned))
    return chosen


def _parse_binary(tokens: Tokens, loosest: int, depth: int) -> Number:
    left = _parse_unary(tokens, depth)
    while _PRECEDENCE.get(tokens.next, 0) >= loosest:
        symbol = tokens.take()
        right = _parse_binary(tokens, _PRECEDENCE[symbol] + 1, depth + 1)
        if symbol in "/%" and not float(right):
            raise tokens.invalid("a constant expression divides by zero; correct it")
        if isinstance(left, int) and isinstance(right, int):
            left = _combine_integers(symbol, left, right)
        else:
            left = _combine_floats(tokens, symbol, float(left), float(right))
    return left


def _parse_unary(tokens: Tokens, depth: int) -> Number:
    if depth > limits.EXPRESSION_DEPTH:
        raise tokens.invalid(f"an expression nests over {limits.EXPRESSION_DEPTH} deep; simplify it")
    if tokens.next not in ("(", "+", "-", "!", "~"):
        return parse_literal(tokens)
    symbol = tokens.take()
    if symbol == "(":
        return _parse_parenthesised(tokens, depth + 1)
    operand = _parse_unary(tokens, depth + 1)
    if symbol == "+":
        return operand
    if symbol == "-":
        return _negate(operand)
    whole = _whole(tokens, operand)
    return int(not whole) if symbol == "!" else _wrap(~whole, unsigned=True)


def _parse_parenthesised(tokens: Tokens, depth: int) -> Number:
    if tokens.next in (".s64", ".u64"):
        unsigned = tokens.take() == ".u64"
        tokens.expect(")")
        return _wrap(_whole(tokens, _parse_unary(tokens, depth)), unsigned)
    inner = parse_expression(tokens, depth)
    tokens.expect(")")
    return inner


def _negate(number: Number) -> Number:
    if isinstance(number, FloatBits):
        return FloatBits(number.type, number.bits ^ (1 << (number.type.bits - 1)))
    return _wrap(-number, isinstance(number, Unsigned)) if isinstance(number, int) else -number


def _combine_integers(symbol: str, left: int, right: int) -> int:
    if symbol in ("&&", "||"):
        return int(bool(left and right) if symbol == "&&" else bool(left or right))
    if symbol in ("<<", ">>"):
        count = min(_wrap(right, unsigned=True), 64)
        return _wrap(left << count if symbol == "<<" else left >> count, isinstance(left, Unsigned))
    if symbol == "%":
        return _wrap(_wrap(left, unsigned=True) % _wrap(right, unsigned=True), unsigned=False)
    unsigned = isinstance(left, Unsigned) or isinstance(right, Unsigned)
    left, right = _wrap(left, unsigned), _wrap(right, unsigned)
    if symbol in _COMPARISONS:
        return int(_COMPARISONS[symbol](left, right))
    if symbol == "/":
        magnitude = abs(left) // abs(right)
        return _wrap(magnitude if (left < 0) == (right < 0) else -magnitude, unsigned)
    return _wrap((_ARITHMETIC | _BITWISE)[symbol](left, right), unsigned)


def _combine_floats(tokens: Tokens, symbol: str, left: float, right: float) -> Number:
    if symbol in _COMPARISONS:
        return int(_COMPARISONS[symbol](left, right))
    if symbol == "/":
        return left / right
    if symbol not in _ARITHMETIC:
        raise tokens.invalid(f"`{symbol}` cannot take a float; give it integers")
    return float(_ARITHMETIC[symbol](left, right))


def _wrap(number: int, unsigned: bool) -> int:
    return Unsigned(number & Type.I64.all_ones) if unsigned else Type.I64.signed(number)


def _whole(tokens: Tokens, number: Number) -> int:
    if not isinstance(number, int):
        raise tokens.invalid("found a float where an integer belongs; write a whole number")
    return number
