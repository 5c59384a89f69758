"""Computes what a thread can ask about itself from the few numbers that every GPU gives it."""

from pobi.ir.builder import Builder
from pobi.ir.flow import at_entry, only_if
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Attrs, Const, Function, Instr, Program, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import WARP_SIZE, Ordering, Space, Special, Type
from pobi.targets.gpu.exchange import lane_number
from pobi.targets.gpu.fields import launch_field
from pobi.targets.gpu.scratch import SharedArray

_THREADS = (Special.THREAD_X, Special.THREAD_Y, Special.THREAD_Z)
_BLOCKS = (Special.BLOCK_X, Special.BLOCK_Y, Special.BLOCK_Z)
_EXTENTS = (Special.BLOCK_DIM_X, Special.BLOCK_DIM_Y, Special.BLOCK_DIM_Z)
_GRID = (Special.GRID_DIM_X, Special.GRID_DIM_Y, Special.GRID_DIM_Z)
_FIELDS = {Special.PROCESSOR_COUNT: "processor_count", Special.DYNAMIC_SHARED_SIZE: "dynamic_shared_size"}
_HALVES_OF_FIELDS = {
    Special.GRID_ID_LOW: ("grid_id", 0),
    Special.GRID_ID_HIGH: ("grid_id", 32),
    Special.GRID_WORKSPACE_LOW: ("grid_workspace", 0),
    Special.GRID_WORKSPACE_HIGH: ("grid_workspace", 32),
}
_RELAXED = Attrs(space=Space.GLOBAL, ordering=Ordering.RELAXED)


def run(function: Function, block: Dim3 | None, local_size: int, keeps_thread: bool) -> bool:
    """Unless it `keeps_thread`, the linear index is computed from the coordinates."""

    def value_of(code: Builder, special: Special) -> Value | None:
        if special in _EXTENTS:
            return extent(code, _EXTENTS.index(special))
        if special in _THREADS and block and block[_THREADS.index(special)] == 1:
            return Const(Type.I32, 0)
        if special is Special.THREAD and not keeps_thread:
            x, y, z = (value_of(code, axis) or code.special(axis) for axis in _THREADS)
            row = code.op(Op.ADD, code.op(Op.MUL, z, extent(code, 1)), y)
            return code.op(Op.ADD, code.op(Op.MUL, row, extent(code, 0)), x)
        return Const(Type.I32, local_size) if special is Special.LOCAL_SIZE else _derived(code, special)

    def extent(code: Builder, axis: int) -> Value:
        return Const(Type.I32, block[axis]) if block else launch_field(code, "block", axis)

    def rule(code: Builder, instr: Instr) -> Value | None:
        return value_of(code, instr.attrs.special) if instr.op is Op.SPECIAL else None

    return rewrite(function, rule)


def _derived(code: Builder, special: Special) -> Value | None:
    if special in _GRID:
        return launch_field(code, "grid", _GRID.index(special))
    if special in _FIELDS:
        return launch_field(code, _FIELDS[special])
    if special in _HALVES_OF_FIELDS:
        name, shift = _HALVES_OF_FIELDS[special]
        return code.resize(code.op(Op.LSHR, launch_field(code, name), shift), Type.I32)
    if special is Special.LANE:
        return lane_number(code)
    if special is Special.WARP:
        return code.op(Op.LSHR, code.special(Special.THREAD), WARP_SIZE.bit_length() - 1)
    if special is Special.PROCESSOR:
        return code.op(Op.UREM, code.special(Special.BLOCK_X), launch_field(code, "processor_count"))
    return None


def number_blocks_as_they_start(program: Program) -> bool:
    """A block may then wait for any with a lower number, since that one is running or has ended."""
    ticket = SharedArray(program, "block.ticket", Type.I64)
    with at_entry(program.kernel) as code:
        x, y, z = (code.resize(launch_field(code, "grid", axis), Type.I64) for axis in range(3))
        with only_if(code, code.op(Op.EQ, code.special(Special.THREAD), 0)):
            counter = launch_field(code, "next_block")
            taken = code.op(Op.ATOMIC, counter, Const(Type.I64, 1), attrs=_RELAXED)
            ticket.store(code, taken)
            with only_if(
                code, code.op(Op.EQ, code.op(Op.ADD, taken, 1), code.op(Op.MUL, code.op(Op.MUL, x, y), z))
            ):
                code.emit(Op.STORE, [counter, Const(Type.I64, 0)], attrs=_RELAXED)
        code.emit(Op.BARRIER, [])
        number = ticket.load(code)
        row = code.op(Op.UDIV, number, x)
        position = (code.op(Op.UREM, number, x), code.op(Op.UREM, row, y), code.op(Op.UDIV, row, y))
        coordinates = {
            axis: code.resize(value, Type.I32) for axis, value in zip(_BLOCKS, position, strict=True)
        }
    rewrite(program.kernel, lambda _, instr: coordinates.get(instr.attrs.special))
    return True
