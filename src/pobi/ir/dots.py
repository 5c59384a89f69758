"""Finds dot products of four bytes in the products and sums that `dp4a` and `mma` were expanded into."""

from typing import NamedTuple

from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type

_ZERO, _ONE = Const(Type.I32, 0), Const(Type.I32, 1)
_EXTENSIONS = (Op.SEXT, Op.ZEXT)


class Bytes(NamedTuple):
    word: Value
    is_signed: bool


class Dot(NamedTuple):
    left: Bytes
    right: Bytes
    total: Value  # to which the products are added


def find_dot(instr: Instr) -> Dot | None:
    """Gives nothing unless the instruction is the last addition of one."""
    if instr.op is not Op.ADD or instr.result.type is not Type.I32:
        return None
    total, terms = _last_terms(instr.result)
    if len(terms) < 4:
        return None
    lefts, rights = zip(*map(_factors, terms), strict=True)
    left = _bytes(lefts)
    if left is None:
        return None
    right = _constant_bytes(rights, left.is_signed) or _bytes(rights)
    return Dot(left, right, total) if right else None


def _last_terms(total: Value) -> tuple[Value, list[Value]]:
    """Up to four, in the order in which they were added, and what they were added to."""
    terms: list[Value] = []
    while len(terms) < 4 and total != _ZERO:
        added: list[Value] = _operands(total, Op.ADD) or [_ZERO, total]
        total, term = added[::-1] if isinstance(added[1], Const) else added
        terms.insert(0, term)
    return total, terms


def _factors(term: Value) -> list[Value]:
    return _operands(term, Op.MUL) or [term, _ONE]


def _bytes(factors: tuple[Value, ...]) -> Bytes | None:
    """The word whose bytes, lowest first, these are the extensions of."""
    fields = [_field(factor, position) for position, factor in enumerate(factors)]
    if fields[0] is not None and len(set(fields)) == 1:
        return fields[0]
    extensions = [factor.instr for factor in factors if factor.instr and factor.instr.op in _EXTENSIONS]
    if len(extensions) < len(factors) or len({extension.op for extension in extensions}) > 1:
        return None
    lowest, *others = (extension.args[0] for extension in extensions)
    words = set()
    for position, byte in enumerate(others, 1):
        truncated = _operands(byte, Op.TRUNC) if byte.type is Type.I8 else None
        shifted = _operands(truncated[0], Op.LSHR) if truncated else None
        if shifted is None or shifted[1] != Const(Type.I32, 8 * position):
            return None
        words.add(shifted[0])
    word = words.pop()
    is_lowest = lowest.type is Type.I8 and _before_resizing(lowest) is _before_resizing(word)
    return Bytes(word, extensions[0].op is Op.SEXT) if is_lowest and not words else None


def _field(factor: Value, position: int) -> Bytes | None:
    """An expanded `mma` takes a byte by shifting it to the top and down again."""
    down = factor.instr
    if down is None or down.op not in (Op.ASHR, Op.LSHR) or down.args[1] != Const(Type.I32, 24):
        return None
    if position == 3:
        return Bytes(down.args[0], down.op is Op.ASHR)
    up = _operands(down.args[0], Op.SHL)
    return Bytes(up[0], down.op is Op.ASHR) if up and up[1] == Const(Type.I32, 24 - 8 * position) else None


def _constant_bytes(factors: tuple[Value, ...], is_signed: bool) -> Bytes | None:
    numbers = [factor.signed for factor in factors if isinstance(factor, Const)]
    allowed = range(-128, 128) if is_signed else range(256)
    if len(numbers) < len(factors) or any(number not in allowed for number in numbers):
        return None
    word = int.from_bytes(bytes(number & 0xFF for number in numbers), "little")
    return Bytes(Const(Type.I32, word), is_signed)


def _before_resizing(value: Value) -> Value:
    """A value with the same lowest byte."""
    while value.instr is not None and value.instr.op in (Op.TRUNC, *_EXTENSIONS):
        value = value.instr.args[0]
    return value


def _operands(value: Value, op: Op) -> list[Value] | None:
    return value.instr.args if value.instr is not None and value.instr.op is op else None
