"""What all blocks of a launch share, and the ways in which it can fail."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pobi.errors import PobiError
from pobi.ir.cfg import Dominators
from pobi.ir.interface import Dim3
from pobi.ir.layout import align_up, pack, shared_layout
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Block, Function, Program
from pobi.ir.ops import Op
from pobi.ir.semantics import Array
from pobi.ir.types import Fault

# Whatever the IR leaves unspecified is made of this byte, so that a kernel that depends on it shows.
POISON = 0xCD
# Local memory for recursion, beyond one call of every function, and as much again for `set_stack`.
_STACK_SIZE = 16 * 1024


class KernelFault(PobiError):
    """The kernel trapped or deadlocked. `output` is what it had printed, failed assertions included."""

    def __init__(self, fault: Fault, place: str, output: str) -> None:
        super().__init__(f"{fault} in {place}")
        self.fault = fault
        self.output = output


class AccessError(PobiError):
    """The kernel made an access that is misaligned or out of bounds."""


@dataclass
class Launch:
    program: Program
    grid: Dim3
    block: Dim3
    params: bytes
    global_addresses: Sequence[int]
    constants: tuple[int, int]
    dynamic_shared_size: int
    buffers: Sequence[Array] | None
    printed: bytearray = field(default_factory=bytearray)
    allocations: dict[int, int] = field(default_factory=dict)  # the size of each malloc, by its address

    def __post_init__(self) -> None:
        functions = self.program.functions.values()
        self.thread_count = math.prod(self.block)
        self.shared = shared_layout(self.program)
        self.locals = {function: pack(function.locals) for function in functions}
        self.frame_align = max([16, *(local.align for function in functions for local in function.locals)])
        self.frame_sizes = {
            function: align_up(layout.size, self.frame_align) for function, layout in self.locals.items()
        }
        stack_size = align_up(_STACK_SIZE, self.frame_align) if len(functions) > 1 else 0
        self.frames_end = sum(self.frame_sizes.values()) + stack_size
        allocates = any(instr.op is Op.GET_STACK for each in functions for instr in each.instructions())
        self.local_size = self.frames_end + align_up(_STACK_SIZE, self.frame_align) * allocates
        self.block_order = {
            block: number for function in functions for number, block in enumerate(_program_order(function))
        }

    @property
    def output(self) -> str:
        return self.printed.decode(errors="replace")


def _program_order(function: Function) -> list[Block]:
    """Reverse postorder, but with the whole of a loop before the blocks that it leaves to."""
    dominators = Dominators(function.entry)
    loops = [loop for loop in find_loops(dominators) if loop.natural]

    def nesting(block: Block) -> list[int]:
        headers = [loop.header for loop in loops if block in loop.blocks]
        return [dominators.position[enclosing] for enclosing in (*headers, block)]

    return sorted(dominators.order, key=nesting)
