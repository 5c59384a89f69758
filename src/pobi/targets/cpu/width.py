"""Chooses how many threads run in one vector."""

import math
from collections import Counter

from pobi.ir.cfg import Dominators
from pobi.ir.edit import sees_warps
from pobi.ir.interface import Dim3
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.loops import Loop, find_loops
from pobi.ir.nodes import Block, Function, Instr
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import WARP_SIZE, Special
from pobi.targets.cpu.machine import Machine

# Rough costs in cycles, measured on Zen 5. Scalar float operations usually wait for one another.
_SCALAR_CYCLES = 0.3
_SCALAR_FLOAT_CYCLES = 1.5
_VECTOR_CYCLES = 0.5  # for each register
_GATHER_CYCLES = 1.6  # for each lane, active or not
_ASSUMED_TRIPS = 8
_RAGGED_LOOP_WASTE = 2
_MARGIN = 1.25


def vector_width(function: Function, machine: Machine, block: Dim3 | None) -> int:
    """A kernel that cannot tell where warps begin and end may run in vectors of any size."""
    if sees_warps(function):
        return WARP_SIZE
    # Two registers for each value give the processor two independent chains of work.
    width = 2 * machine.register_lanes
    if block is None:
        return width
    while width // 2 >= math.prod(block):
        width //= 2
    # Within one row of the block, x is affine and y is uniform.
    row_width = math.gcd(width, block[0])
    has_rows = block[0] < math.prod(block)
    return row_width if has_rows and row_width >= min(8, machine.register_lanes) else width


def possible_widths(function: Function, block: Dim3 | None, may_be_scalar: bool) -> list[int]:
    """A kernel that `may_be_scalar` is never suspended, and is not in the general mode."""
    if block is None or sees_warps(function):
        return []
    specials = {instr.attrs.special for instr in function.instructions() if instr.op is Op.SPECIAL}
    # A block's memory is laid out for whole warps, so a vector of two must divide it.
    may_be_wide = math.prod(block) % (2 * WARP_SIZE) == 0 and not specials & {Special.LANE, Special.WARP}
    return [1, 8, 16, WARP_SIZE, *[2 * WARP_SIZE] * may_be_wide] if may_be_scalar else [8, 16, WARP_SIZE]


def is_faster_scalar(function: Function, analysis: Analysis, machine: Machine) -> bool:
    """Whether the kernel does little but gather, as when each thread walks a list of its own."""
    loops = find_loops(Dominators(function.entry))
    depth = Counter(block for loop in loops for block in loop.blocks)
    ragged = {block for loop in loops if _is_ragged(loop, analysis) for block in loop.blocks}
    scalar = vector = 0.0
    for block in function.blocks:
        runs = _ASSUMED_TRIPS ** depth[block]
        scalar += runs * sum(map(_scalar_cycles, block.instrs))
        waste = _RAGGED_LOOP_WASTE if block in ragged else 1
        vector += runs * waste * sum(_vector_cycles(instr, analysis, machine) for instr in block.instrs)
    return scalar * _MARGIN < vector


def _scalar_cycles(instr: Instr) -> float:
    if instr.op is Op.BITCAST:
        return 0
    is_float_arithmetic = instr.op.is_pure and instr.result.type.is_float
    return _SCALAR_FLOAT_CYCLES if is_float_arithmetic else _SCALAR_CYCLES


def _vector_cycles(instr: Instr, analysis: Analysis, machine: Machine) -> float:
    """For one thread."""
    if instr.op in MEMORY_ACCESSES and analysis.shape(instr.args[0]).stride is None:
        return _GATHER_CYCLES
    return _VECTOR_CYCLES / machine.register_lanes


def _is_ragged(loop: Loop, analysis: Analysis) -> bool:
    """Whether lanes leave at times that depend on their data, so that many sit idle."""

    def leaves_raggedly(block: Block) -> bool:
        if block not in analysis.schedule.divergent or loop.blocks.issuperset(block.successors):
            return False
        test = block.terminator.args[0].instr
        return test is None or any(analysis.shape(arg).stride is None for arg in test.args)

    return any(map(leaves_raggedly, loop.blocks))
