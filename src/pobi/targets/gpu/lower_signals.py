"""What passes between a running kernel and the host: faults, cancellation and the time."""

from collections.abc import Sequence

from pobi.ir.builder import Builder
from pobi.ir.flow import at_entry, expand, only_if
from pobi.ir.lockstep.dispatcher import get_cell, set_cell
from pobi.ir.nodes import Attrs, Cell, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Ordering, Scope, Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.fields import launch_field

_SYSTEM = Attrs(space=Space.GLOBAL, ordering=Ordering.RELAXED, scope=Scope.SYSTEM)
# The signals are across a bus, so reading them costs far more than a round of polling.
_PAUSES_PER_CHECK = 256


def lower_traps(function: Function) -> bool:
    """A trap ends only its thread. The host finds the status when the launch has ended."""

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op is not Op.TRAP:
            return None
        status = Const(Type.I32, abi.STATUS_OF_FAULT[instr.attrs.fault])
        # The first fault is the one to report, and it often leads to others.
        with only_if(code, code.op(Op.EQ, _read(code, "status"), 0)):
            code.emit(Op.STORE, [_address(code, "number"), launch_field(code, "number")], attrs=_SYSTEM)
            code.emit(Op.STORE, [_address(code, "status"), status], attrs=_SYSTEM)
        code.emit(Op.EXIT, [])
        return []

    return expand(function, expansion)


def let_pollers_give_up(function: Function) -> bool:
    """A thread may be waiting for one that has trapped, or for a host that is exiting."""
    pauses = Cell(Type.I32)

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op is not Op.PAUSE:
            return None
        code.block.instrs.append(instr)
        count = code.op(Op.ADD, get_cell(code, pauses), 1)
        set_cell(code, pauses, count)
        with only_if(code, code.op(Op.EQ, code.op(Op.AND, count, _PAUSES_PER_CHECK - 1), 0)):
            reasons = code.op(Op.OR, _read(code, "status"), _read(code, "cancel"))
            leaving, staying = Builder(function), function.add_block()
            leaving.emit(Op.EXIT, [])
            code.branch(code.op(Op.NE, reasons, 0), leaving.block, staying)
            code.block = staying
        return []

    with at_entry(function) as code:
        set_cell(code, pauses, Const(Type.I32, 0))
    return expand(function, expansion)


def lower_clock(function: Function) -> bool:
    return rewrite(function, lambda code, instr: _read(code, "clock") if instr.op is Op.CLOCK else None)


def _address(code: Builder, name: str) -> Value:
    return code.op(Op.ADD, launch_field(code, "signals"), getattr(abi.GpuSignals, name).offset)


def _read(code: Builder, name: str) -> Value:
    type = Type.I64 if getattr(abi.GpuSignals, name).size == Type.I64.size else Type.I32
    return code.op(Op.LOAD, _address(code, name), to=type, attrs=_SYSTEM)
