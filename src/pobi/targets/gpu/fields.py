"""Reads `GpuLaunch` from a kernel.

Until `lower_spaces.place` has run, param addresses count from the first parameter, so the fields lie below
zero.
"""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Type
from pobi.targets.gpu import abi


def launch_field(builder: Builder, name: str, index: int = 0) -> Value:
    """`index` picks an element of `grid` or `block`."""
    field = getattr(abi.GpuLaunch, name)
    type = Type.I64 if field.size == Type.I64.size else Type.I32
    address = Const(Type.I32, field.offset + index * type.size - abi.LAUNCH_SIZE)
    return builder.op(Op.LOAD, address, to=type, attrs=Attrs(space=Space.PARAM))


def is_launch_field(load: Instr) -> bool:
    """For a load of the param space."""
    address = load.args[0]
    return isinstance(address, Const) and address.signed < 0
