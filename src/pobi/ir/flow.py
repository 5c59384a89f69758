"""Loops and choices within the expansion of one instruction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pobi.ir.builder import Builder
from pobi.ir.nodes import Block, Const, Edge, Function, Instr, Value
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


def do_while(
    code: Builder, initial: Sequence[Value], body: Callable[[list[Value]], tuple[Value, list[Value]]]
) -> list[Value]:
    """Run `body(state)`, which gives whether to go round again and the next state. Gives the last state."""
    header = code.function.add_block(*(value.type for value in initial))
    code.jump(header, *initial)
    code.block = header
    again, state = body(list(header.params))
    after = code.function.add_block()
    code.branch(again, Edge(header, list(state)), after)
    code.block = after
    return state


@contextmanager
def only_if(code: Builder, condition: Value) -> Iterator[None]:
    body, after = code.function.add_block(), code.function.add_block()
    code.branch(condition, body, after)
    code.block = body
    yield
    code.jump(after)
    code.block = after


@contextmanager
def at_entry(function: Function) -> Iterator[Builder]:
    """What is built here runs before the rest of a kernel."""
    body = function.entry
    code = Builder(function, Block())
    function.blocks.insert(0, code.block)
    yield code
    code.jump(body)


# Emits the replacement and returns its results, or emits nothing and returns None to keep the original.
Expansion = Callable[[Builder, Instr], Sequence[Value] | None]


def expand(function: Function, expansion: Expansion) -> bool:
    """Like `rewrite`, for replacements that have control flow, or other than one result."""
    replacements: dict[Value, Value] = {}
    changed = False
    for block in list(function.blocks):
        code = Builder(function, block)
        originals, block.instrs = block.instrs, []
        for instr in originals:
            code.line = instr.line
            results = expansion(code, instr)
            if results is None:
                code.block.instrs.append(instr)
            else:
                replacements.update(zip(instr.results, results, strict=True))
                changed = True
    function.replace(replacements)
    return changed
