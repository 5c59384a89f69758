"""Fits a kernel to its grid, so that tests of bounds vanish. Run it after `specialize`.

Such tests can usually fail only in the first and the last blocks along an axis. The kernel is then made into
two, and the *interior* blocks run a copy that has no tests.
"""

from pobi.ir.builder import Builder
from pobi.ir.edit import copy_blocks
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Function, Value
from pobi.ir.ops import Op
from pobi.ir.passes import fold_ranges, simplify
from pobi.ir.ranges import Range, Ranges
from pobi.ir.types import WARP_SIZE, Special, Type

_INDICES = (Special.BLOCK_X, Special.BLOCK_Y, Special.BLOCK_Z)
_EXTENTS = (Special.GRID_DIM_X, Special.GRID_DIM_Y, Special.GRID_DIM_Z)
_LEAST_EXTENT_TO_SPLIT = 4
_MAX_SIZE_TO_COPY = 4000

_Bounds = dict[Special, Range]


def run(function: Function, grid: Dim3, threads: int) -> bool:
    """An extent of 0 is not known."""
    bounds = {Special.THREAD: Range(0, threads - 1), Special.LANE: Range(0, WARP_SIZE - 1)}
    for index, extent, size in zip(_INDICES, _EXTENTS, grid, strict=True):
        if size:
            bounds |= {index: Range(0, size - 1), extent: Range(size, size)}
    _fold(function, bounds)
    is_small = sum(len(block.instrs) for block in function.blocks) <= _MAX_SIZE_TO_COPY
    interior = _find_interior(function, bounds) if is_small else bounds
    if interior != bounds:
        copy = Function(function.name, blocks=copy_blocks(function.blocks))
        _fold(copy, interior)
        _choose_by_block(
            function, copy, {index: each for index, each in interior.items() if each != bounds[index]}
        )
    return True


def _fold(function: Function, bounds: _Bounds) -> None:
    """The second round sees tighter bounds, where the first has removed branches."""
    for _ in range(2):
        if fold_ranges.run(function, bounds):
            simplify.run(function)


def _find_interior(function: Function, bounds: _Bounds) -> _Bounds:
    """Leaves out the outer blocks, and then takes back those that make no difference."""
    axes = [
        index for index in _INDICES if index in bounds and bounds[index].high + 1 >= _LEAST_EXTENT_TO_SPLIT
    ]
    interior = bounds | {index: Range(1, bounds[index].high - 1) for index in axes}
    settled = _count_settled_branches(function, interior)
    if settled == _count_settled_branches(function, bounds):
        return bounds
    for index in axes:
        for end in bounds[index]:
            wider = interior | {index: interior[index].hull(Range(end, end))}
            if _count_settled_branches(function, wider) == settled:
                interior = wider
    return interior


def _count_settled_branches(function: Function, bounds: _Bounds) -> int:
    ranges = Ranges(function, bounds)
    branches = (block.terminator for block in function.blocks if block.terminator.op is Op.BRANCH)
    return sum(ranges[branch.args[0]].only is not None for branch in branches)


def _choose_by_block(function: Function, copy: Function, interior: _Bounds) -> None:
    general_entry = function.entry
    builder = Builder(function)
    tests: list[Value] = []
    for index, (low, high) in interior.items():
        tests.append(builder.op(Op.ULE, builder.op(Op.SUB, builder.special(index), low), high - low))
    is_inside = tests.pop()
    for test in tests:
        is_inside = builder.op(Op.AND, is_inside, test, to=Type.PRED)
    builder.branch(is_inside, copy.entry, general_entry)
    function.blocks = [builder.block, *copy.blocks, *function.blocks[:-1]]
