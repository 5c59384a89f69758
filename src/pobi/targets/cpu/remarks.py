"""What keeps a kernel from being plain vector code, for whoever wants to make it faster."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from pobi.ir.cfg import Dominators
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Function, Instr
from pobi.ir.ops import BARRIERS, Op


class Remark(NamedTuple):
    line: int  # in the PTX
    loop_depth: int
    text: str


def find_remarks(function: Function, analysis: Analysis, scattered: Collection[Instr]) -> list[Remark]:
    """Those in the deepest loops come first. `scattered` accesses have no vector form."""
    depths = Counter(block for loop in find_loops(Dominators(function.entry)) for block in loop.blocks)
    remarks = []
    for block in function.blocks:
        for instr in block.instrs:
            diverges = instr is block.terminator and block in analysis.schedule.divergent
            if instr.line and (text := _describe(instr, instr in scattered, diverges)):
                remarks.append(Remark(instr.line, depths[block], text))
    return sorted(remarks, key=lambda remark: (-remark.loop_depth, remark.line))


def _describe(instr: Instr, is_scattered: bool, diverges: bool) -> str:
    if is_scattered:
        return (
            f"a {'gather' if instr.op is Op.LOAD else 'scatter'}: neighbouring threads use distant addresses"
        )
    if instr.op in (Op.ATOMIC, Op.COMPARE_SWAP):
        return "an atomic operation, which may be done for one thread at a time"
    if instr.op in BARRIERS:
        return "a barrier: each warp saves its values, and loads them again"
    return "a branch on which threads may differ, so that what follows needs masks" if diverges else ""
