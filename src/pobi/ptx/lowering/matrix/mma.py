"""`mma`, dense and sparse."""

from pobi.ir.fragments import tile
from pobi.ir.products import Element, Product
from pobi.ir.types import Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import ANY_TYPES, Form, lowers
from pobi.ptx.lowering.matrix import sparse
from pobi.ptx.lowering.matrix.common import (
    misfit,
    multiply,
    read_registers,
    refuse_newer,
    take_arithmetic,
    take_by_columns,
    take_elements,
    write_registers,
)

_NEWER = "kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4 block_scale"
_SHAPES = {
    **{f"m8n8k{k}": (8, k) for k in (4, 16, 32, 128)},
    **{f"m16n8k{k}": (16, k) for k in (4, 8, 16, 32, 64, 128, 256)},
}


@lowers("mma", ANY_TYPES, pure=False)
def multiply_accumulate(code: Emitter, form: Form) -> None:
    refuse_newer(form, _NEWER)
    form.require_one("sync")
    form.require_one("aligned")
    is_sparse = bool(form.take_one("sp sp::ordered_metadata"))
    m, k = form.require(_SHAPES)
    d_type, a_type, b_type, c_type = take_elements(form, 4)
    product = Product(m, k, d_type, a_type, b_type, c_type, take_by_columns(form), not take_by_columns(form))
    attrs = take_arithmetic(form, product)
    if not (sparse.is_in_ptx(product) if is_sparse else _is_in_ptx(product)):
        raise misfit()

    d, a, b, c, *sparsity = form.operands(6 if is_sparse else 4)
    layouts = product.layouts
    if is_sparse:
        kept = read_registers(code, a, layouts.a.register_count // 2, Type.I32)
        left = sparse.restore_zeros(code, product, kept, *sparsity)
    else:
        left = read_registers(code, a, layouts.a.register_count, a_type.register)
    right = read_registers(code, b, layouts.b.register_count, b_type.register)
    addend = read_registers(code, c, layouts.c.register_count, c_type.register)
    write_registers(code, d, multiply(code, attrs, left, right, addend))


def _is_in_ptx(product: Product) -> bool:
    """The IR has more forms than PTX."""
    tiles = product.k // tile(product.a.bits).columns
    if product.m == 16:
        return tiles <= 2 or product.a is Element.F64
    return product.is_quadruple or (tiles == 1 and product.d in (Element.S32, Element.F64))
