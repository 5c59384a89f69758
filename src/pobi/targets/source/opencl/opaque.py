"""Constants that a driver cannot see through, because it does not know that a grid's width is positive."""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Special, Type
from pobi.targets.gpu import abi


def zero(code: Builder) -> Value:
    return code.op(Op.LSHR, _grid_width(code), 31)


def false(code: Builder) -> Value:
    return code.op(Op.EQ, _grid_width(code), 0)


def false_in_each_thread(code: Builder) -> Value:
    """It also seems to differ between threads."""
    return code.op(Op.SLT, code.op(Op.SUB, _grid_width(code), code.special(Special.THREAD_X)), -(1 << 16))


def _grid_width(code: Builder) -> Value:
    field = Const(Type.I32, abi.GpuLaunch.grid.offset)
    return code.op(Op.LOAD, field, to=Type.I32, attrs=Attrs(space=Space.PARAM))
