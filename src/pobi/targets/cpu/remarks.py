"""What keeps a kernel from being plain vector code, for whoever wants to make it faster."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from pobi.ir.cfg import Dominators
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Function, Instr
from pobi.ir.ops import BARRIERS, Op


class Cost(Enum):
    """The dearest come first."""

    GENERAL_MODE = (
        "a wait that only some threads of a warp may reach, which puts the whole kernel in the general mode",
        "Let the whole warp reach each barrier, warp operation and polling loop.",
    )
    SERVICE = (
        "a call such as `printf` or `malloc`, which is made for one thread at a time",
        "Keep such calls out of the kernel's usual path.",
    )
    GATHER = (
        "a gather: neighbouring threads' addresses are far apart, or may be",
        "Let `threadIdx.x` walk along memory, and use a structure of arrays.",
    )
    SCATTER = (
        "a scatter: neighbouring threads' addresses are far apart, or may be",
        "Let `threadIdx.x` walk along memory, and use a structure of arrays.",
    )
    LOCAL = (
        "an access to a thread's own array or stack, which is made for one thread at a time",
        "Index a local array alike in all threads, take no address of it, and avoid recursion.",
    )
    ATOMIC = (
        "an atomic operation, which is done for one thread at a time",
        "Add up in registers or in shared memory first, where atomics take no lock.",
    )
    DIVISION = (
        "a 64-bit division, which is done for one thread at a time",
        "Divide in 32 bits, or by a power of two.",
    )
    PATTERN = (
        "an access with gaps or repeats between neighbouring threads, which takes shuffles",
        "Let `threadIdx.x` walk along memory, and use a structure of arrays.",
    )
    ROWS = (
        "a division of an index, which with what it addresses is quick only while a vector lies in one row",
        "Make rows long, and a multiple of 32.",
    )
    DIVERGENCE = (
        "a branch on which threads may differ, so that what follows needs masks",
        "Branch on what neighbouring threads share, or move the test out of the loop.",
    )
    BARRIER = (
        "a barrier: each warp saves its values, and loads them again",
        "Do more between barriers, and keep fewer values alive across them.",
    )

    def __init__(self, text: str, advice: str) -> None:
        self.text = text
        self.advice = advice


class Remark(NamedTuple):
    line: int  # in the PTX
    loop_depth: int
    cost: Cost


def find_remarks(
    function: Function, analysis: Analysis, costs: Mapping[Instr, Cost], hazard: Instr | None
) -> list[Remark]:
    """Those in the deepest loops come first. `costs` are those that the writer met.

    The `hazard` is what ruled out lockstep. It leads the list, since it slows all the rest.
    """
    depths = Counter(block for loop in find_loops(Dominators(function.entry)) for block in loop.blocks)
    remarks = []
    for block in function.blocks:
        line = 0  # What a pass has added counts as part of what comes before it.
        for instr in block.instrs:
            line = instr.line or line
            if instr is block.terminator and block in analysis.schedule.divergent and instr.line:
                remarks.append(Remark(line, depths[block], Cost.DIVERGENCE))
            elif line and (cost := costs.get(instr) or _cost_of(instr)):
                remarks.append(Remark(line, depths[block], cost))
    remarks.sort(key=lambda remark: (-remark.loop_depth, list(Cost).index(remark.cost), remark.line))
    return [Remark(hazard.line, 0, Cost.GENERAL_MODE), *remarks] if hazard else remarks


def _cost_of(instr: Instr) -> Cost | None:
    if instr.op in (Op.ATOMIC, Op.COMPARE_SWAP):
        return Cost.ATOMIC
    if instr.op is Op.SERVICE:
        return Cost.SERVICE
    return Cost.BARRIER if instr.op in BARRIERS else None
