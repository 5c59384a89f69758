"""Addresses within a cluster (PTX ISA 9.7.9.23 and 9.7.9.24). Each block is a cluster by itself."""

from pobi.ir.nodes import Const
from pobi.ir.types import Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers


@lowers("mapa", "u32 u64")
def map_to_block(code: Emitter, form: Form) -> None:
    d, a, rank = form.operands(3)
    form.take("shared::cluster")
    code.read(rank, Type.I32)
    code.write(d, code.read(a, form.type.element))


@lowers("getctarank", "u32 u64")
def find_owner(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    form.take("shared::cluster")
    code.read(a, form.type.element)
    code.write(d, Const(Type.I32, 0))
