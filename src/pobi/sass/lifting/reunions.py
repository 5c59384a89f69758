"""Says which convergence barriers must really wait.

`BSSY` notes the threads that are present, and `BSYNC` waits for those, less any that have done a `BREAK`.
Later warp operations then name no threads. Targets bring threads together by themselves, except after a
loop that they take for one that polls. The hardware does so even there, unless the loop yields.
"""

from typing import NamedTuple

from pobi.ir.cfg import closure
from pobi.sass.instruction import Instruction
from pobi.sass.lifting.flow import Flow, Point, leading_to
from pobi.sass.lifting.lockstep import WAITS
from pobi.sass.lifting.warps import WARP_OPERATIONS


class _Region(NamedTuple):
    inside: set[Point]
    barrier_points: set[Point]  # its BSSY, and each BSYNC and BREAK


def needed_reunions(flow: Flow, volatile: set[Point], masked: set[Point]) -> set[Point]:
    """Gives all their instructions. `masked` has the warp operations that name their threads."""
    counting = _leading_to_unmasked(flow, masked)
    starts = [point for point in flow.steps if _name(flow, point) == "BSSY"] if counting else []
    routines = {point for point in flow.steps if point.returns} if flow.shares_routines else set()
    regions = [_region(flow, start) for start in starts]
    needed: set[Point] = set()
    for region in (each for each in regions if not counting.isdisjoint(each.barrier_points)):
        calls = any(flow.is_shared_call(point) for point in region.inside)
        if _may_pause(flow, region.inside | routines if calls else region.inside, volatile):
            needed |= region.barrier_points
    # Several may share a BSYNC, and then each must note its threads.
    while shared := [
        each for each in regions if needed & each.barrier_points and each.barrier_points - needed
    ]:
        needed.update(*(each.barrier_points for each in shared))
    return needed


def _name(flow: Flow, point: Point) -> str:
    return flow.steps[point].instruction.name


def _leading_to_unmasked(flow: Flow, masked: set[Point]) -> set[Point]:
    """From where a warp operation that names no threads is reached, with no barrier on the way."""
    operations = {point for point in flow.steps if _name(flow, point) in (*WARP_OPERATIONS, "NOP")}

    def onward(point: Point) -> list[Point]:
        return [] if _name(flow, point) == "BAR" else flow.successors(point)

    return leading_to(operations - masked, flow.steps, onward)


def _region(flow: Flow, start: Point) -> _Region:
    barrier = flow.steps[start].instruction.operands["barrier"]

    def is_own(point: Point, *names: str) -> bool:
        instruction = flow.steps[point].instruction
        is_named = instruction.name in names and instruction.operands["barrier"] == barrier
        return is_named and point.returns == start.returns

    def onward(point: Point) -> list[Point]:
        if flow.is_shared_call(point):
            return [point.following] if point.following in flow.steps else []
        leaves = _name(flow, point) == "RET" and point.returns == start.returns
        is_over = is_own(point, "BSYNC") or (point != start and is_own(point, "BSSY"))
        return [] if leaves or is_over else flow.successors(point)

    reached = closure([start], onward)
    ends = {point for point in reached if is_own(point, "BSYNC", "BREAK")}
    return _Region(leading_to(ends, reached, onward), {start, *ends})  # what follows a BREAK is outside


def _may_pause(flow: Flow, points: set[Point], volatile: set[Point]) -> bool:
    steps = {point: flow.steps[point] for point in points}
    if any(step.instruction.name in WAITS for step in steps.values()):
        return False
    loops = any(
        step.jump in steps and step.jump.offset <= point.offset for point, step in steps.items() if step.jump
    )
    return loops and any(point in volatile or _is_strong(step.instruction) for point, step in steps.items())


def _is_strong(instruction: Instruction) -> bool:
    is_ordered = instruction.modifiers.get("order", "") not in ("", "CONSTANT")
    return is_ordered or instruction.name.startswith(("ATOM", "MEMBAR"))
