"""Finds the variable that each address was computed from.

An index that runs from one shared array into the next can then be caught, though both are valid memory.
Only adding a plain number keeps the origin. Anything else, such as taking the distance between two
pointers, gives a value that could lead anywhere, and so does every sum with that value.
"""

from collections import defaultdict
from enum import Enum, auto

from pobi.ir.nodes import Const, Function, Instr, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.types import Type

_CONVERSIONS = (Op.TO_GENERIC, Op.FROM_GENERIC, Op.ZEXT, Op.SEXT, Op.TRUNC)


class _Other(Enum):
    PLAIN = auto()  # no variable's address went into it
    MIXED = auto()


_Origin = Variable | _Other


def find_origins(function: Function) -> dict[Value, Variable]:
    computed: dict[Value, list[Instr]] = defaultdict(list)
    passed: dict[Value, list[Value]] = defaultdict(list)
    pending: list[tuple[Value, _Origin]] = [(param, _Other.PLAIN) for param in function.entry.params]
    for instr in function.instructions():
        if instr.op.is_pure and not all(isinstance(arg, Const) for arg in instr.args):
            for arg in instr.args:
                computed[arg].append(instr)
        else:
            pending += [(result, instr.attrs.variable or _Other.PLAIN) for result in instr.results]
        for edge in instr.edges:
            for arg, param in zip(edge.args, edge.target.params, strict=True):
                passed[arg].append(param)
    pending += [(value, _Other.PLAIN) for value in (*computed, *passed) if isinstance(value, Const)]

    origins: dict[Value, _Origin] = {}
    while pending:
        value, origin = pending.pop()
        origin = _either(origins.get(value, origin), origin)
        if origins.get(value) is origin:
            continue
        origins[value] = origin
        pending += [(param, origin) for param in passed.get(value, ())]
        for user in computed.get(value, ()):
            if all(arg in origins for arg in user.args):
                pending.append((user.result, _combine(user, [origins[arg] for arg in user.args])))
    return {value: origin for value, origin in origins.items() if isinstance(origin, Variable)}


def _either(first: _Origin, second: _Origin) -> _Origin:
    return first if first is second else _Other.MIXED


def _combine(instr: Instr, operands: list[_Origin]) -> _Origin:
    if instr.result.type is Type.PRED or all(operand is _Other.PLAIN for operand in operands):
        return _Other.PLAIN
    if instr.op is Op.SELECT:
        return _either(operands[1], operands[2])
    if instr.op in _CONVERSIONS or (instr.op in (Op.ADD, Op.SUB) and operands[1] is _Other.PLAIN):
        return operands[0]
    if instr.op is Op.ADD and operands[0] is _Other.PLAIN:
        return operands[1]
    return _Other.MIXED
