"""Finds what steers a polling loop.

A loop that gives up after a million tries, or after a second, is not stuck. One whose tries are all
alike is, as long as memory stays as it is. A count or a clock that only chooses how long to sleep makes
no difference between tries.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pobi.ir.cfg import reachable
from pobi.ir.loops import Loop
from pobi.ir.nodes import Block, Function, Instr, Value
from pobi.ir.ops import Effect, Op
from pobi.ir.sanitizer.sites import is_check


def steering_parameters(loop: Loop) -> list[Value] | None:
    """The header's parameters that can affect what the loop does. None if something from outside can."""
    instrs = [instr for block in loop.blocks for instr in block.instrs]
    if not loop.natural or any(instr.op is Op.SERVICE and not is_check(instr) for instr in instrs):
        return None
    roots = [arg for instr in instrs if _acts(instr) for arg in instr.args]
    leaving = {block for block in loop.blocks if not loop.blocks.issuperset(block.successors)}
    roots += [arg for block in leaving for arg in block.terminator.args]
    needed = leaving | {block for block in loop.blocks if any(map(_acts, block.instrs))}

    values: set[Value] = set()
    while True:
        merging = {block for block in loop.blocks if not values.isdisjoint(block.params)}
        stops = needed | merging | {loop.header}
        deciding = [block for block in loop.blocks - leaving if _decides(block, stops, merging)]
        choices = [arg for block in deciding for arg in block.terminator.args]
        grown = _inputs(roots + choices, loop.blocks)
        if grown == values:
            break
        values = grown
    if any(instr.op is Op.CLOCK and instr.result in values for instr in instrs):
        return None
    return [param for param in loop.header.params if param in values]


def steering_values(function: Function) -> set[Value]:
    """All that any branch depends on."""
    return _inputs([arg for block in function.blocks for arg in block.terminator.args], function.blocks)


def _acts(instr: Instr) -> bool:
    if instr.op.effect in (Effect.PURE, Effect.TERMINATOR):
        return False
    return instr.op not in (Op.CLOCK, Op.PAUSE, Op.FENCE) and not is_check(instr)


def _decides(block: Block, stops: set[Block], merging: set[Block]) -> bool:
    """Whether its branch can choose which stop comes next, or what values arrive there."""
    ahead = reachable(block.successors, lambda each: [] if each in stops else each.successors)
    reached = ahead & stops
    return len(reached) != 1 or reached <= merging


def _inputs(roots: Iterable[Value], blocks: Collection[Block]) -> set[Value]:
    """The roots and all that these blocks compute them from."""
    feeds: dict[Value, list[Value]] = defaultdict(list)
    for instr in (instr for block in blocks for instr in block.instrs):
        for result in instr.results:
            feeds[result] = instr.args
        for edge in instr.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                feeds[param].append(arg)
    values: set[Value] = set()
    pending = list(roots)
    while pending:
        value = pending.pop()
        if value not in values:
            values.add(value)
            pending += feeds.get(value, ())
    return values
