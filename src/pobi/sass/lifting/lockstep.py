"""Finds again what PTX said of threads that work together, and machine code leaves unsaid."""

from collections import defaultdict

from pobi.ir.cfg import closure
from pobi.sass.instruction import SIZE, File, Instruction, Register
from pobi.sass.lifting.flow import Flow, Point
from pobi.sass.lifting.warps import WARP_OPERATIONS

_MEETINGS = ("BAR", "WARPSYNC")
_ORDERED = ("LD", "ST", "ATOM", "RED", "MEMBAR", "CALL", "WARPSYNC")  # how such names begin
_WAITS = {"YIELD", "NANOSLEEP"}
_ZERO = Register(File.GENERAL, None)
_LONGEST_POLL = 400  # instructions
_FURTHEST = 16  # instructions from a WARPSYNC to the operation that it is for


def volatile_accesses(flow: Flow) -> set[Point]:
    """A volatile access to shared memory looks like any other, so each counts as one that could be."""
    return _exchanged(flow) | _polled(flow)


def _polled(flow: Flow) -> set[Point]:
    """Loads in a loop with no barrier, if it yields or they read one place each time."""
    points, polled = list(flow.steps), set()
    places = {point: place for place, point in enumerate(points)}
    latches = {step.jump: point for point, step in flow.steps.items() if step.jump and step.jump <= point}
    for head, latch in latches.items():
        body = points[places[head] : places[latch] + 1]
        if head.returns != latch.returns or len(body) > _LONGEST_POLL:
            continue
        instructions = [flow.steps[point].instruction for point in body]
        names = {each.name for each in instructions}
        written = {each.register("d") for each in instructions if "d" in each.operands} - {_ZERO}
        for point, each in zip(body, instructions, strict=True):
            if each.name == "LDS" and "BAR" not in names:
                moves = any(each.operands[role].value in written for role in "au" if role in each.operands)
                if names & _WAITS or not moves:
                    polled.add(point)
    return polled


def _exchanged(flow: Flow) -> set[Point]:
    """The stores from which a load is reached with no meeting between, and those loads."""

    def onward(point: Point) -> list[Point]:
        return [] if flow.steps[point].instruction.name in _MEETINGS else flow.successors(point)

    before = defaultdict(list)
    for point in flow.steps:
        for successor in onward(point):
            before[successor].append(point)
    stores, loads = (
        {each for each, step in flow.steps.items() if step.instruction.name == name}
        for name in ("STS", "LDS")
    )
    loads &= set(closure(stores, onward))
    return loads | stores & set(closure(loads, lambda point: before[point]))


def fused_meetings(flow: Flow) -> dict[Point, Point]:
    """Each WARPSYNC that only prepares for a warp operation or a barrier, with that."""
    fused = {}
    for start in (each for each, step in flow.steps.items() if step.instruction.name == "WARPSYNC"):
        point, guard = start, flow.steps[start].instruction.guard
        for _ in range(_FURTHEST):
            if flow.successors(point) != [point.following] or (point := point.following) in flow.targets:
                break
            instruction = flow.steps[point].instruction
            if instruction.name in (*WARP_OPERATIONS, "BAR"):
                if not instruction.is_guarded and instruction.guard == guard:
                    fused[start] = point
                break
            if instruction.name.startswith(_ORDERED) and instruction.name != "LDC":
                break
    return fused


def needed_reunions(flow: Flow, volatile: set[Point]) -> dict[Point, Point]:
    """Each BSSY whose BSYNC must really wait, with that.

    Targets bring threads together again by themselves, except after a loop that they take for one that waits.
    The hardware does so even there, unless the loop yields, and later warp operations count on it.
    """
    steps = flow.steps
    if flow.shares_routines or not any(each.instruction.name in WARP_OPERATIONS for each in steps.values()):
        return {}
    reunions = {}
    for start in (each for each, step in steps.items() if step.instruction.name == "BSSY"):
        end = Point(start.returns, steps[start].instruction.number("target") - SIZE)
        if end in steps and steps[end].instruction.name == "BSYNC" and _may_pause(flow, start, end, volatile):
            reunions[start] = end
    return reunions


def _may_pause(flow: Flow, start: Point, end: Point, volatile: set[Point]) -> bool:
    inside = (Point(start.returns, offset) for offset in range(start.offset, end.offset, SIZE))
    steps = {point: flow.steps[point] for point in inside if point in flow.steps}
    barrier = steps[start].instruction.operands["barrier"] if steps else None
    for each in (step.instruction for step in steps.values()):
        if each.name in (*_WAITS, *_MEETINGS) or (
            each.name == "BREAK" and each.operands["barrier"] == barrier
        ):
            return False
    loops = any(step.jump and step.jump <= point for point, step in steps.items())
    return loops and any(point in volatile or _is_strong(step.instruction) for point, step in steps.items())


def _is_strong(instruction: Instruction) -> bool:
    is_ordered = instruction.modifiers.get("order", "") not in ("", "CONSTANT")
    return is_ordered or instruction.name.startswith(("ATOM", "MEMBAR"))
