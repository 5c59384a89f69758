"""Places variables in shared and local memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from pobi.ir.nodes import Program, Variable
from pobi.ir.types import Space

# CUDA programs rely on dynamic shared memory being fit for any vector type.
_DYNAMIC_SHARED_ALIGN = 16


@dataclass(frozen=True)
class Layout:
    offsets: dict[Variable, int]
    size: int


def align_up(size: int, align: int) -> int:
    return -(-size // align) * align


def pack(variables: Iterable[Variable]) -> Layout:
    """Lay variables end to end, in order."""
    offsets = {}
    size = 0
    for variable in variables:
        offsets[variable] = align_up(size, variable.align)
        size = offsets[variable] + variable.size
    return Layout(offsets, size)


def shared_layout(program: Program) -> Layout:
    """Static variables come first. All dynamic ones start together at `size`."""
    shared = [variable for variable in program.variables if variable.space is Space.SHARED]
    static = pack(variable for variable in shared if not variable.dynamic)
    dynamic = [variable for variable in shared if variable.dynamic]
    if not dynamic:
        return static
    start = align_up(static.size, max(_DYNAMIC_SHARED_ALIGN, *(variable.align for variable in dynamic)))
    return Layout(static.offsets | dict.fromkeys(dynamic, start), start)
