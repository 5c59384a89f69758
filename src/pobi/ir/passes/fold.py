"""Rules that replace one instruction by a constant or by a value that already exists."""

from collections.abc import Callable

from pobi.ir import semantics
from pobi.ir.nodes import NO_ATTRS, Const, Instr, Value
from pobi.ir.ops import COMMUTATIVE, Op
from pobi.ir.types import Space, Type

_EXTENSIONS = (Op.ZEXT, Op.SEXT)
# Folding these could give other bits than the target's own approximation does at run time.
_APPROXIMATIONS = frozenset({Op.EXP2, Op.LOG2, Op.SIN, Op.COS, Op.TANH, Op.RSQRT})
_NEEDS_THREAD = frozenset({Op.ADDRESS, Op.TO_GENERIC, Op.FROM_GENERIC, Op.IN_SPACE, Op.SPECIAL})


def fold(instr: Instr) -> Value | None:
    """The value that a pure instruction equals, if one is known. It may also tidy the operands in place."""
    args = instr.args
    if all(isinstance(arg, Const) for arg in args):
        return None if instr.op in _NEEDS_THREAD or instr.op in _APPROXIMATIONS else semantics.fold(instr)
    if instr.op in COMMUTATIVE and isinstance(args[0], Const):
        args.reverse()
    rule = _RULES.get(instr.op)
    return rule(instr) if rule else None


def _source(value: Value, *ops: Op) -> Instr | None:
    return value.instr if value.instr is not None and value.instr.op in ops else None


def _right_constant(instr: Instr) -> int | None:
    right = instr.args[1]
    return right.bits if isinstance(right, Const) else None


def _right_zero_is_neutral(instr: Instr) -> Value | None:
    return instr.args[0] if _right_constant(instr) == 0 else None


def _right_one_is_neutral(instr: Instr) -> Value | None:
    return instr.args[0] if _right_constant(instr) == 1 else None


def _add(instr: Instr) -> Value | None:
    left, right = instr.args
    inner = _source(left, Op.ADD)
    if inner and isinstance(right, Const) and isinstance(inner.args[1], Const):
        instr.args = [inner.args[0], Const(right.type, right.bits + inner.args[1].bits)]
    return _right_zero_is_neutral(instr)


def _mul(instr: Instr) -> Value | None:
    return instr.args[1] if _right_constant(instr) == 0 else _right_one_is_neutral(instr)


def _remainder(instr: Instr) -> Value | None:
    return Const(instr.result.type, 0) if _right_constant(instr) == 1 else None


def _and(instr: Instr) -> Value | None:
    left, right = instr.args
    if left is right or _right_constant(instr) == left.type.all_ones:
        return left
    return right if _right_constant(instr) == 0 else None


def _or(instr: Instr) -> Value | None:
    left, right = instr.args
    return right if _right_constant(instr) == left.type.all_ones else _right_zero_is_neutral(instr)


def _xor(instr: Instr) -> Value | None:
    inner = _source(instr.args[0], Op.XOR)
    if inner and inner.args[1] == instr.args[1]:
        return inner.args[0]
    return _right_zero_is_neutral(instr)


def _select(instr: Instr) -> Value | None:
    condition, if_true, if_false = instr.args
    if isinstance(condition, Const):
        return if_true if condition.bits else if_false
    return if_true if if_true == if_false else None


def _not_equal(instr: Instr) -> Value | None:
    """PTX moves a predicate through an integer as `selp 1, 0` and `setp.ne 0`."""
    inner = _source(instr.args[0], Op.SELECT)
    if inner and isinstance(inner.args[1], Const) and isinstance(instr.args[1], Const):
        return inner.args[0] if inner.args[2] == instr.args[1] != inner.args[1] else None
    return None


def _resize_again(instr: Instr, inner: Instr | None, op: Op) -> Value | None:
    """Apply `op` straight to what `inner` converted."""
    if inner is None:
        return None
    if inner.args[0].type is instr.result.type:
        return inner.args[0]
    instr.op, instr.args, instr.attrs = op, [inner.args[0]], NO_ATTRS
    return None


def _bitcast(instr: Instr) -> Value | None:
    return _resize_again(instr, _source(instr.args[0], Op.BITCAST), Op.BITCAST)


def _truncate(instr: Instr) -> Value | None:
    inner = _source(instr.args[0], Op.TRUNC, *_EXTENSIONS)
    widens = inner is not None and inner.args[0].type.bits < instr.result.type.bits
    return _resize_again(instr, inner, inner.op if inner and widens else Op.TRUNC)


def _extend(instr: Instr) -> Value | None:
    inner = _source(instr.args[0], Op.ZEXT, instr.op)
    return _resize_again(instr, inner, inner.op) if inner else None


def _from_generic(instr: Instr) -> Value | None:
    inner = _source(instr.args[0], Op.TO_GENERIC)
    return inner.args[0] if inner and inner.attrs.space is instr.attrs.space else None


def _in_space(instr: Instr) -> Value | None:
    inner = _source(instr.args[0], Op.TO_GENERIC)
    if inner and inner.attrs.space in (Space.SHARED, Space.LOCAL):
        return Const(Type.PRED, inner.attrs.space is instr.attrs.space)
    return None


_RULES: dict[Op, Callable[[Instr], Value | None]] = {
    **dict.fromkeys((Op.SUB, Op.SHL, Op.LSHR, Op.ASHR), _right_zero_is_neutral),
    **dict.fromkeys((Op.UDIV, Op.SDIV), _right_one_is_neutral),
    **dict.fromkeys((Op.UREM, Op.SREM), _remainder),
    **dict.fromkeys(_EXTENSIONS, _extend),
    Op.ADD: _add,
    Op.MUL: _mul,
    Op.AND: _and,
    Op.OR: _or,
    Op.XOR: _xor,
    Op.SELECT: _select,
    Op.NE: _not_equal,
    Op.BITCAST: _bitcast,
    Op.TRUNC: _truncate,
    Op.FROM_GENERIC: _from_generic,
    Op.IN_SPACE: _in_space,
}
