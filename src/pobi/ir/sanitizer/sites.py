"""A *site* is a place in a kernel that calls the sanitizer, with all that is known of it before the run.

`native/devices/cpu/sanitizer/sites.h` has the same enumerations, in the same order.
"""

from dataclasses import dataclass
from enum import IntEnum

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Instr, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.types import Service, Space, Type

_SANITIZE = Attrs(service=Service.SANITIZE)


class Event(IntEnum):
    """The comments give the operands after the site's number, and the result. Addresses are generic."""

    # (address, the variable's address if the site has one, up to two words of the stored value)
    # -> where to make the access: the same address if it is good, and else a harmless one
    LOAD = 0
    STORE = 1
    ATOMIC = 2

    FENCE = 3
    BARRIER = 4  # before the wait; the thread's next event shows that it is over
    WARP_OP = 5  # (members), likewise
    SPIN = 6  # (a digest of all that steers the loop besides memory), as a polling loop goes round
    PROGRESS = 7  # the thread leaves such a loop, or goes round one that has no digest
    EXIT = 8

    MALLOC = 9  # (size) -> pointer, in place of the service
    FREE = 10  # (pointer), in place of the service
    PRINTF = 11  # (format, arguments) -> the format, or null if printing would make a bad access
    STRING = 12  # (text) -> the text, or a stand-in if it is bad
    MATRIX_ROW = 13  # (address, or zero), which must be aligned to the site's size


class Strength(IntEnum):
    PLAIN = 0
    VOLATILE = 1
    ATOMIC = 2  # or a volatile load of a flag: either is meant to meet other threads' accesses


@dataclass
class Site:
    event: Event
    line: int
    space: Space = Space.GENERIC
    size: int = 0
    strength: Strength = Strength.PLAIN
    releases: bool = False
    aligned: bool = False  # a barrier that all threads must reach at this one place
    variable: Variable | None = None  # that the address was computed from


class Sites(list[Site]):
    """Code that we inline gets negative lines. Each stands for a line and the calls that led to it."""

    def __init__(self) -> None:
        super().__init__()
        self._copies: list[tuple[int, int]] = []

    def line_of_copy(self, line: int, call: int) -> int:
        self._copies.append((line, call))
        return -len(self._copies)

    def lines(self, site: Site) -> list[int]:
        """The site's own PTX line, and then those of its callers."""
        line, callers = site.line, []
        while line < 0:
            line, call = self._copies[-line - 1]
            callers.append(call)
        return [line, *reversed(callers)]

    def emit(self, builder: Builder, site: Site, *operands: Value) -> Instr:
        number = Const(Type.I64, len(self))
        self.append(site)
        widened = [builder.resize(operand, Type.I64) for operand in operands]
        return builder.emit(Op.SERVICE, [number, *widened], [Type.I64], _SANITIZE)


def is_check(instr: Instr) -> bool:
    return instr.op is Op.SERVICE and instr.attrs.service is Service.SANITIZE
