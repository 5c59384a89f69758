"""Follows a kernel's jumps and calls, and says for each instruction that can be reached where it leads.

A routine is copied for each call, so that a return is a plain jump. Where a kernel recurses, or the copies
would be too many, all calls share one copy, and a return chooses by the address that it is given.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pobi.ir.cfg import closure
from pobi.sass.instruction import SIZE, Instruction, Register
from pobi.sass.lifting.divisions import Division, find_division, skips_division
from pobi.sass.machine_kernel import MachineKernel

JUMPS = ("BRA", "BRX", "CALL", "RET", "EXIT", "BPT")

_MOST_COPIED = 60_000  # instructions, beyond the kernel's own
_SHARED = (-1,)
_PTXAS_ROUTINE = "$__internal_"


class Point(NamedTuple):
    returns: tuple[int, ...]  # where each call that led here goes on
    offset: int

    @property
    def following(self) -> "Point":
        return Point(self.returns, self.offset + SIZE)


@dataclass
class Step:
    instruction: Instruction
    jump: Point | None = None
    choices: dict[int, Point] = field(
        default_factory=dict
    )  # of an indirect jump, by the offset that it computes
    goes_on: bool = True  # to the following instruction, at least sometimes
    division: Division | None = None


class _SharingNeededError(Exception):
    pass


class Flow:
    def __init__(self, kernel: MachineKernel) -> None:
        self._kernel = kernel
        self.shares_routines = False
        try:
            self.steps = self._walk()
        except _SharingNeededError:
            self.shares_routines = True
            self.steps = self._walk()
        self.targets = {
            each for step in self.steps.values() for each in [step.jump, *step.choices.values()] if each
        }

    def successors(self, point: Point) -> list[Point]:
        step = self.steps[point]
        return [*[point.following] * step.goes_on, *filter(None, [step.jump]), *step.choices.values()]

    def is_shared_call(self, point: Point) -> bool:
        instruction = self.steps[point].instruction
        is_call = instruction.name == "CALL.ABS" or (instruction.name == "CALL" and self._calls(instruction))
        return self.shares_routines and is_call

    def _walk(self) -> dict[Point, Step]:
        self.steps = {}
        self._callers: dict[int, dict[int, Point]] = {}  # where each shared routine returns to
        pending, copied = [Point((), 0)], 0
        while pending:
            if (point := pending.pop()) in self.steps:
                continue
            copied += bool(point.returns)
            if copied > _MOST_COPIED and not self.shares_routines:
                raise _SharingNeededError
            self.steps[point] = self._step(point)
            pending += self.successors(point)
            if self.is_shared_call(point):
                pending.append(point.following)
        return dict(sorted(self.steps.items()))

    def _calls(self, instruction: Instruction) -> bool:
        """ptxas also writes some plain jumps as calls."""
        return "a" in instruction.operands or instruction.number("target") in self._kernel.routines

    def _step(self, point: Point) -> Step:
        instruction = self._kernel.at(point.offset)
        step = Step(instruction)
        if instruction.name == "CALL.ABS" and "a" in instruction.operands:  # or else to the driver
            step.choices = {address: self._enter(point, address) for address in self._kernel.text.pointed_to}
        if instruction.name not in JUMPS:
            return step
        condition = instruction.operands.get("r")
        step.goes_on = instruction.is_guarded or bool(
            condition and (condition.is_negated or _is_named(condition.value))
        )
        if instruction.name == "CALL" and self._calls(instruction):
            self._call(point, step)
        elif instruction.name in ("BRA", "CALL"):
            self._branch(point, step)
        elif instruction.name == "BRX":
            step.choices = {
                each: Point(point.returns, each) for each in self._kernel.branch_targets(point.offset)
            }
        elif instruction.name == "RET":
            step.choices = self._returns(point)
        return step

    def _branch(self, point: Point, step: Step) -> None:
        """Code for a divided warp is right for a whole one too, and it names the threads that meet."""
        condition, target = step.instruction.modifiers.get("if"), step.instruction.number("target")
        if condition in ("CONV", "DIV"):  # whose guard is a part of that question
            step.goes_on = condition == "CONV"
        if condition != "CONV" and not skips_division(self._kernel, step.instruction):
            step.jump = Point(point.returns, target)

    def _call(self, point: Point, step: Step) -> None:
        if "a" in step.instruction.operands:
            routines = self._kernel.own_routines.items()
            users = [offset for offset, each in routines if not each.name.startswith(_PTXAS_ROUTINE)]
            step.choices = {offset: self._enter(point, offset) for offset in users}
        elif division := find_division(self._kernel, step.instruction):
            step.division, step.goes_on = division, True
        else:
            step.jump = self._enter(point, step.instruction.number("target"))

    def _enter(self, call: Point, routine: int) -> Point:
        after = call.offset + SIZE
        if self.shares_routines:
            self._callers.setdefault(routine, {})[after] = call.following
            return Point(_SHARED, routine)
        if after in call.returns:
            raise _SharingNeededError
        return Point((*call.returns, after), routine)

    def _returns(self, point: Point) -> dict[int, Point]:
        if not point.returns:
            raise self._kernel.error(point.offset, "RET", "it returns, and was not called")
        if self.shares_routines:  # the same dictionary, which calls that are found later add to
            return self._callers.setdefault(self._kernel.extent(point.offset).start, {})
        return {point.returns[-1]: Point(point.returns[:-1], point.returns[-1])}


def _is_named(value: object) -> bool:
    return isinstance(value, Register) and value.number is not None


def leading_to(
    ends: Iterable[Point], points: Iterable[Point], onward: Callable[[Point], list[Point]]
) -> set[Point]:
    """Those of the points from which an end can be reached."""
    before = defaultdict(list)
    for point in points:
        for successor in onward(point):
            before[successor].append(point)
    return closure(ends, before.__getitem__)
