"""Puts a `pause` on the back edges of each loop that may be waiting for another thread.

A loop polls if a branch in it depends on a read that could see another thread's write. Marking a loop
that does not only costs time, so doubt counts as polling. Pauses outside loops are dropped.
"""

from pobi.ir.cfg import Dominators
from pobi.ir.edit import split_edge
from pobi.ir.loops import Loop, find_loops
from pobi.ir.nodes import Function, Instr, Value
from pobi.ir.ops import WRITES, Op
from pobi.ir.types import Ordering, Space

_VISIBLE_TO_OTHERS = (Space.GENERIC, Space.GLOBAL, Space.SHARED)


def run(function: Function) -> bool:
    """Report whether any loop polls."""
    polling = [loop for loop in find_loops(Dominators(function.entry)) if _polls(loop)]
    for block in function.blocks:
        block.instrs = [instr for instr in block.instrs if instr.op is not Op.PAUSE]
    for loop in polling:
        for edge in [edge for latch in loop.latches for edge in latch.edges if edge.target is loop.header]:
            pause = Instr(Op.PAUSE, [], line=loop.header.terminator.line)
            split_edge(function, edge).instrs.insert(0, pause)
    return bool(polling)


def may_wait_for_other_blocks(function: Function) -> bool:
    """After `run`: whether some polling loop may look at more than the block's own shared memory."""
    for loop in find_loops(Dominators(function.entry)):
        instrs = [instr for block in loop.blocks for instr in block.instrs]
        if any(latch.instrs[0].op is Op.PAUSE for latch in loop.latches):
            spaces = {value.instr.attrs.space for value in _observations(loop, instrs) if value.instr}
            if spaces != {Space.SHARED}:
                return True
    return False


def _polls(loop: Loop) -> bool:
    instrs = [instr for block in loop.blocks for instr in block.instrs]
    if any(instr.op is Op.PAUSE for instr in instrs):
        return True
    if _is_lock_free_retry(loop):
        return False
    observed = _spread(_observations(loop, instrs), instrs)
    return any(instr.edges and not observed.isdisjoint(instr.args) for instr in instrs)


def _observations(loop: Loop, instrs: list[Instr]) -> list[Value]:
    """What the loop reads that another thread may be meant to change.

    Older code polls with plain loads: beside a fence, or of one address in a loop that writes nothing.
    """
    fenced = any(instr.op is Op.FENCE for instr in instrs)
    writes = any(instr.op in WRITES for instr in instrs)
    made_here = {result for instr in instrs for result in instr.results}
    made_here.update(param for block in loop.blocks for param in block.params)

    def observes(instr: Instr) -> bool:
        if instr.op is not Op.LOAD or instr.attrs.invariant or instr.attrs.space not in _VISIBLE_TO_OTHERS:
            return instr.op in (Op.ATOMIC, Op.COMPARE_SWAP)
        repeated = not writes and instr.args[0] not in made_here
        return instr.attrs.ordering is not Ordering.WEAK or fenced or repeated

    return [result for instr in instrs if observes(instr) for result in instr.results]


def _spread(sources: list[Value], instrs: list[Instr]) -> set[Value]:
    """Everything computed from the sources. Once one is stored, any load may bring it back."""
    loaded = [result for instr in instrs if instr.op in (Op.LOAD, Op.GET) for result in instr.results]
    followers: dict[Value, list[list[Value]]] = {}
    for instr in instrs if sources else ():
        for position, arg in enumerate(instr.args):
            is_stored = instr.op is Op.SET or (instr.op is Op.STORE and position > 0)
            followers.setdefault(arg, []).append(loaded if is_stored else instr.results)
        for edge in instr.edges:
            for arg, param in zip(edge.args, edge.target.params, strict=True):
                followers.setdefault(arg, []).append([param])
    reached: set[Value] = set()
    pending = list(sources)
    while pending:
        value = pending.pop()
        if value not in reached:
            reached.add(value)
            pending += [follower for group in followers.get(value, ()) for follower in group]
    return reached


def _is_lock_free_retry(loop: Loop) -> bool:
    """Whether this is the usual way to build an atomic operation, which waits for nobody:

    do { expected = old; old = compare_swap(address, expected, f(expected)); } while (old != expected);
    """
    terminator = loop.header.terminator
    if len(loop.blocks) > 1 or terminator.op is not Op.BRANCH:
        return False
    test = terminator.args[0].instr
    swaps = [instr for instr in loop.header.instrs if instr.op is Op.COMPARE_SWAP]
    if len(swaps) != 1 or test is None or test.op not in (Op.EQ, Op.NE):
        return False
    old, expected = swaps[0].result, swaps[0].args[1]
    on_success, on_failure = terminator.edges if test.op is Op.EQ else terminator.edges[::-1]
    return (
        set(test.args) == {old, expected}
        and on_success.target is not loop.header
        and (old, expected) in zip(on_failure.args, on_failure.target.params, strict=True)
    )
