"""What a kernel is compiled for. Every field is part of the cache key."""

from dataclasses import dataclass
from enum import StrEnum

from pobi.ir.interface import Dim3


class Mode(StrEnum):
    AUTO = "auto"  # lockstep where that is provably right, else general
    GENERAL = "general"


# "host" is the running processor; the others are the x86-64 levels v4, v3 and v1.
INSTRUCTION_SETS = ("host", "avx512", "avx2", "sse2")


@dataclass(frozen=True)
class CpuOptions:
    instruction_set: str = "host"
    block: Dim3 | None = None  # None gives code that serves any block shape
    mode: Mode = Mode.AUTO
    sanitize: bool = False
    # Given for a hot kernel, whose compile nobody waits for and so may take longer. An unknown extent is 0.
    grid: Dim3 | None = None
    # What `pobi tune` varies. None of it changes a result.
    width: int = 0  # threads in one vector, where the kernel allows that many; 0 leaves it to the compiler
    prefetch: bool = True
    unroll: bool = False
