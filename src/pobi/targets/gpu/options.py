"""What a kernel is compiled for: the launches that it must serve, and what the device can do."""

from collections.abc import Callable
from dataclasses import dataclass

from pobi.ir.interface import Dim3
from pobi.ir.nodes import Instr

DEFAULT_STACK_SIZE = 1024


@dataclass(frozen=True)
class GpuOptions:
    """Every field is part of the cache key."""

    block: Dim3 | None = None  # None gives code that serves any block shape
    stack_size: int = DEFAULT_STACK_SIZE  # cudaLimitStackSize, which matters only to a kernel that recurses
    general: bool = False  # take the general mode even where a faster one is provably right


@dataclass(frozen=True)
class Hardware:
    # How many lanes run in lockstep and can exchange values: 32, 64, or 0 where none can be trusted to.
    lockstep: int
    barriers_ignore_exits: bool
    has_generic_addresses: bool
    max_argument_size: int
    # Whether the target has its own code for an instruction that would otherwise be expanded: an atomic
    # operation, `match`, `reduce`, `clock`, an approximation, one on halves, or one with `ftz` or a directed
    # rounding.
    # Matrix operations may be native only with 32 lanes in lockstep and barriers that ignore exits.
    # Compare-and-swap on 32 and 64 bits, and 32- and 64-bit integer addition, must be.
    is_native: Callable[[Instr], bool]
