"""Hides the commonest race in working CUDA programs, which a GPU's timing hides too:

    barrier
    total = scratch[lane]       every warp reads the result of a reduction
    ...                         and no barrier follows
    scratch[warp] = other       the next reduction starts

On a GPU the warps leave a barrier together, so all have read long before one writes. A target that runs each
warp on to the next barrier would lose that race every time. This pass puts a `pause` between the two, so that
the other warps catch up. It only ever chooses among legal schedules, so its guesses need not be sound.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.nodes import Block, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import WARP_SIZE, Ordering, Space, Special

# A vector for each warp. Larger areas are tiles, where a pause would slow correct double buffering.
_MAX_SCRATCH_SIZE = 16 * WARP_SIZE
_MAX_DEPTH = 12


class _Range(NamedTuple):
    """What is known of an integer. Unknown parts count as any number from zero up."""

    low: int
    high: float
    repeats: bool  # every warp has the same values


_UNKNOWN = _Range(0, math.inf, False)


def run(function: Function, analysis: Analysis, threads: int) -> bool:
    """Needs shared addresses as plain offsets. `threads` is the most that a block can have."""
    ranges = _Ranges(threads)
    placed = [(block, instr) for block in analysis.schedule.blocks() for instr in block.instrs]
    writes = {instr: ranges.of_access(instr) for instr in function.instructions() if _writes_shared(instr)}
    changed = False
    # From the last load back, so that one pause serves those before it too.
    for block, load in reversed(placed):
        read = ranges.of_access(load) if writes and _reads_shared(load) else _UNKNOWN
        if not read.repeats or read.high - read.low >= _MAX_SCRATCH_SIZE:
            continue
        place = _first_place_together(analysis, block, block.instrs.index(load) + 1)
        if place and any(_overlap(read, writes[i]) for i in _until_suspension(*place) if i in writes):
            place[0].instrs.insert(place[1], Instr(Op.PAUSE, []))
            changed = True
    return changed


def _reads_shared(instr: Instr) -> bool:
    return instr.op is Op.LOAD and instr.attrs.space is Space.SHARED and instr.attrs.ordering is Ordering.WEAK


def _writes_shared(instr: Instr) -> bool:
    return instr.op is Op.STORE and instr.attrs.space is Space.SHARED


def _overlap(read: _Range, write: _Range) -> bool:
    """A write with no known end may be to any later array, so only its start counts."""
    return write.low <= read.high and read.low <= (write.high if write.high < math.inf else write.low)


def _first_place_together(analysis: Analysis, block: Block, position: int) -> tuple[Block, int] | None:
    """A pause where some lanes wait elsewhere would need the general mode."""
    schedule = analysis.schedule
    for later in schedule.order[schedule.position[block] :]:
        if schedule.waiting.get(later) == set():
            return later, position if later is block else 0
    return None


def _until_suspension(start: Block, position: int) -> Iterator[Instr]:
    pending = [start.instrs[position:]]
    seen: set[Block] = set()
    while pending:
        for instr in pending.pop():
            if instr.op in SUSPENSIONS:
                break
            yield instr
            targets = {edge.target for edge in instr.edges} - seen
            seen |= targets
            pending += [target.instrs for target in targets]


class _Ranges:
    def __init__(self, threads: int) -> None:
        self._specials = {
            Special.LANE: _Range(0, WARP_SIZE - 1, True),
            Special.THREAD: _Range(0, threads - 1, False),
            Special.WARP: _Range(0, (threads - 1) // WARP_SIZE, False),
        }
        self._of = cache(self._compute)

    def of_access(self, access: Instr) -> _Range:
        """The bytes that it may touch."""
        address = self._of(access.args[0], _MAX_DEPTH)
        size = sum(value.type.size for value in access.results or access.args[1:])
        return address._replace(high=address.high + size - 1)

    def _compute(self, value: Value, depth: int) -> _Range:
        if isinstance(value, Const):
            return _Range(value.signed, value.signed, True)
        instr = value.instr
        if instr is None or depth == 0 or not instr.op.is_pure:
            return _UNKNOWN
        if instr.op is Op.SPECIAL:
            return self._specials.get(instr.attrs.special, _UNKNOWN)
        return _combine(instr, [self._of(arg, depth - 1) for arg in instr.args])


def _combine(instr: Instr, args: list[_Range]) -> _Range:
    if instr.op in (Op.ADD, Op.OR):
        return _Range(args[0].low + args[1].low, args[0].high + args[1].high, all(a.repeats for a in args))
    if instr.op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
        return args[0]
    if len(args) != 2 or not isinstance(instr.args[1], Const) or args[1].low <= 0:
        return _UNKNOWN
    (low, high, repeats), constant = args[0], args[1].low
    if instr.op in (Op.MUL, Op.SHL):
        factor = constant if instr.op is Op.MUL else 1 << min(constant, instr.result.type.bits)
        return _Range(low * factor, high * factor, repeats)
    if instr.op in (Op.LSHR, Op.ASHR):
        return _Range(low >> constant, int(high) >> constant if high < math.inf else high, repeats)
    if instr.op is Op.AND:
        return _Range(0, min(high, constant), repeats or _keeps_only_lane(instr.args[0], constant))
    return _UNKNOWN


def _keeps_only_lane(value: Value, mask: int) -> bool:
    """Whether this is a thread's index modulo the warp size, perhaps scaled: `(tid << 2) & 124`."""
    instr = value.instr
    if instr is not None and instr.op is Op.SHL and isinstance(instr.args[1], Const):
        return _keeps_only_lane(instr.args[0], mask >> instr.args[1].bits)
    return instr is not None and instr.op in (Op.SPECIAL, Op.UREM, Op.AND) and mask < WARP_SIZE
