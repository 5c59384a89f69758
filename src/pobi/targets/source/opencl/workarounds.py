"""Keeps a kernel clear of faults in Intel's CPU runtime. `tests/source/test_workarounds.py` shows each."""

from collections.abc import Set

from pobi.ir.builder import Builder, constant
from pobi.ir.cfg import Dominators
from pobi.ir.flow import at_entry
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Block, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import INT_OF_WIDTH, Type
from pobi.targets.source.opencl import opaque

# With these, LLVM makes a negation out of a product, a difference or an operation on bits.
_NEGATING_BITS = {constant(type, number).bits for type in (Type.F32, Type.F64) for number in (-0.0, -1.0)}


def disguise_extensions(function: Function, extensions: Set[Instr]) -> None:
    """The runtime takes a widened index to keep the step between its first two threads, even if it wraps."""
    _disguise_operands(function, extensions)


def disguise_switches(function: Function) -> None:
    """LLVM turns a state machine into irreducible flow, which the runtime cannot run in sub-groups."""
    _disguise_operands(function, {instr for instr in function.instructions() if instr.op is Op.SWITCH})


def _disguise_operands(function: Function, instrs: Set[Instr]) -> None:
    with at_entry(function) as code:
        zero = opaque.zero(code)

    def disguise(code: Builder, instr: Instr) -> None:
        if instr in instrs:
            instr.args[0] = code.op(Op.XOR, instr.args[0], code.resize(zero, instr.args[0].type))

    rewrite(function, disguise)


def disguise_negations(function: Function) -> None:
    """The runtime takes a negated float to be the same in all threads, and keeps one copy at a barrier.

    So the sign is flipped with a mask that it cannot see through.
    """

    def flip_sign(code: Builder, instr: Instr) -> Value | None:
        if instr.op is not Op.FNEG:
            return None
        type = instr.result.type
        bits = code.bitcast(instr.args[0], INT_OF_WIDTH[type.bits])
        return code.bitcast(code.op(Op.XOR, bits, 1 << (type.bits - 1)), type)

    if not any(instr.op is Op.BARRIER for instr in function.instructions()):
        return
    rewrite(function, flip_sign)
    uses = (value for instr in function.instructions() for value in instr.uses())
    constants = dict.fromkeys(use for use in uses if isinstance(use, Const) and use.bits in _NEGATING_BITS)
    if not constants:
        return
    with at_entry(function) as code:
        prologue = Builder(function, Block())
        hidden: dict[Value, Value] = {value: _hidden(prologue, value) for value in constants}
        function.replace(hidden)
        code.block.instrs += prologue.block.instrs


def _hidden(code: Builder, value: Const) -> Value:
    word = INT_OF_WIDTH[value.type.bits]
    noise = code.resize(opaque.zero(code), word)
    return code.bitcast(code.op(Op.SUB, Const(word, value.bits), noise), value.type)


def disguise_recurrences(function: Function) -> None:
    """The vectoriser crashes on a loop such as `(a, b) = (b, a + b)` if all threads start it alike.

    So `a` gets a start that seems to depend on the thread.
    """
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
                starts[position] = code.op(
                    Op.SELECT, opaque.false_in_each_thread(code), other, starts[position]
                )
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
