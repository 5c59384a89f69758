"""Avoids a crash of the vectoriser in Intel's CPU runtime.

It comes on loops such as `(a, b) = (b, a + b)` when all threads start with the same values. So `a` gets a
start that seems to depend on the thread.
"""

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Attrs, Const, Function, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Special, Type
from pobi.targets.gpu import abi


def disguise_recurrences(function: Function) -> None:
    dominators = Dominators(function.entry)
    for loop in find_loops(dominators):
        [latch] = loop.latches
        [preheader] = (block for block in dominators.predecessors[loop.header] if block is not latch)
        following = dict(zip(loop.header.params, latch.edges[0].args, strict=True))
        code, jump = Builder(function, preheader), preheader.instrs.pop()
        starts = jump.edges[0].args
        for position, (param, source) in enumerate(following.items()):
            if source in following and _is_computed_from(following[source], param):
                other = Const(param.type, 0 if starts[position] == Const(param.type, 1) else 1)
                starts[position] = code.op(Op.SELECT, _never(code), other, starts[position])
        preheader.instrs.append(jump)


def _is_computed_from(value: Value, param: Value) -> bool:
    seen, unvisited = set(), [value]
    while unvisited:
        instr = unvisited.pop().instr
        if instr is not None and instr not in seen:
            if param in instr.args:
                return True
            seen.add(instr)
            unvisited += instr.args
    return False


def _never(code: Builder) -> Value:
    """The grid's width is never negative, which the driver cannot know."""
    field = Const(Type.I32, abi.GpuLaunch.grid.offset)
    width = code.op(Op.LOAD, field, to=Type.I32, attrs=Attrs(space=Space.PARAM))
    return code.op(Op.SLT, code.op(Op.SUB, width, code.special(Special.THREAD_X)), -(1 << 16))
