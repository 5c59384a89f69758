"""Loops and choices within the expansion of one instruction."""

from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder
from pobi.ir.nodes import Const, Edge, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type

Arm = Callable[[], Sequence[Value]]


def choose(code: Builder, condition: Value, if_true: Arm, if_false: Arm) -> list[Value]:
    """Run one of two arms, which give values of the same types."""
    starts = code.function.add_block(), code.function.add_block()
    join = code.function.add_block()
    code.branch(condition, *starts)
    for start, arm in zip(starts, (if_true, if_false), strict=True):
        code.block = start
        values = arm()
        join.params = [Value(value.type) for value in values]
        code.jump(join, *values)
    code.block = join
    return list(join.params)


def repeat(
    code: Builder, count: Value, initial: Sequence[Value], body: Callable[[Value, list[Value]], list[Value]]
) -> list[Value]:
    """Run `body(number, state)`, at least once, for each number below `count`. Gives the last state."""
    header = code.function.add_block(Type.I32, *(value.type for value in initial))
    code.jump(header, Const(Type.I32, 0), *initial)
    code.block = header
    number, *state = header.params
    state = body(number, state)
    following = code.op(Op.ADD, number, 1)
    after = code.function.add_block()
    code.branch(code.op(Op.ULT, following, count), Edge(header, [following, *state]), after)
    code.block = after
    return state
