"""Finds again what PTX said of threads that work together, and machine code leaves unsaid."""

from pobi.ir.cfg import closure
from pobi.sass.instruction import File, Register
from pobi.sass.lifting.flow import Flow, Point, leading_to
from pobi.sass.lifting.warps import WARP_OPERATIONS

_MEETINGS = ("BAR", "WARPSYNC", "NOP")
_ORDERED = ("LD", "ST", "ATOM", "RED", "MEMBAR", "CALL", "WARPSYNC", "NOP")  # how such names begin
WAITS = {"YIELD", "NANOSLEEP"}
_ZERO = Register(File.GENERAL, None)
_LONGEST_POLL = 400  # instructions
_FURTHEST = 16  # instructions from a WARPSYNC to the operation that it is for


def volatile_accesses(flow: Flow) -> set[Point]:
    """A volatile access to shared memory looks like any other, so each counts as one that could be."""
    polled = _polled(flow)
    awaited = {point for point, step in flow.steps.items() if polled and step.instruction.name == "STS"}
    return _exchanged(flow) | polled | awaited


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
                if names & WAITS or not moves:
                    polled.add(point)
    return polled


def _exchanged(flow: Flow) -> set[Point]:
    """The stores from which a load is reached with no meeting between, and those loads."""

    def onward(point: Point) -> list[Point]:
        return [] if flow.steps[point].instruction.name in _MEETINGS else flow.successors(point)

    stores, loads = (
        {each for each, step in flow.steps.items() if step.instruction.name == name}
        for name in ("STS", "LDS")
    )
    loads &= closure(stores, onward)
    return loads | stores & leading_to(loads, flow.steps, onward)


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
