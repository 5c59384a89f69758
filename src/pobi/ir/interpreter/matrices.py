"""Runs the matrix operations for one warp. A register is an array with an element for each lane."""

from collections.abc import Sequence

import numpy as np

from pobi.ir.fragments import Fragment, places
from pobi.ir.interpreter import memory
from pobi.ir.nodes import Attrs, Instr
from pobi.ir.ops import Op
from pobi.ir.products import TF32_MASK, Element, Product
from pobi.ir.semantics import UNSIGNED, Array, evaluate
from pobi.ir.semantics.rounding import decode, encode
from pobi.ir.types import INT_OF_WIDTH, Rounding, Type

_FLOAT_TYPES = {
    Element.F16: Type.F16,
    Element.BF16: Type.BF16,
    Element.F32: Type.F32,
    Element.F64: Type.F64,
}


def execute(instr: Instr, args: list[Array], block_memory: memory.Memory, threads: Array) -> list[Array]:
    if instr.attrs.product is not None:
        return _multiply(instr.attrs.product, instr.attrs.rounding, args)
    layout = instr.attrs.fragment
    assert layout is not None
    type, rows = INT_OF_WIDTH[layout.bits], slice(layout.rows)
    addresses = block_memory.locate(instr.attrs.space, args[0][rows], threads[rows], type, layout.columns)
    if instr.op is Op.LOAD_MATRIX:
        return _distribute(layout, memory.load(addresses, type, layout.columns).T[np.newaxis])
    [matrix] = _assemble(layout, args[1:])
    memory.store(addresses, list(matrix.T.astype(UNSIGNED[type])))
    return []


def _assemble(layout: Fragment, registers: Sequence[Array]) -> Array:
    """The bits of each element, indexed by matrix, row and column."""
    rows, columns, matrices = np.array(places(layout)).transpose(2, 0, 1)
    whole = np.zeros((matrices.max() + 1, layout.rows, layout.columns), np.uint64)
    whole[matrices, rows, columns] = [
        register.astype(np.uint64) >> part * layout.bits & (1 << layout.bits) - 1
        for register in registers
        for part in range(layout.per_register)
    ]
    return whole


def _distribute(layout: Fragment, whole: Array) -> list[Array]:
    rows, columns, matrices = np.array(places(layout)).transpose(2, 0, 1)
    elements = np.ascontiguousarray(whole[matrices, rows, columns].T, f"u{layout.bits // 8}")
    return list(elements.view(f"u{layout.register_bits // 8}").T)


def _multiply(product: Product, rounding: Rounding, args: list[Array]) -> list[Array]:
    a, b, c = map(_assemble, product.layouts, product.split(args))
    d = _sum_floats(product, rounding, a, b, c) if product.d.is_float else _sum_integers(product, a, b, c)
    return _distribute(product.layouts.d, d)


def _sum_integers(product: Product, a: Array, b: Array, c: Array) -> Array:
    a, b, c = _integers(a, product.a), _integers(b, product.b), _integers(c, product.c)
    total: Array = c + (a @ (1 - b) + (1 - a) @ b if product.xor else a @ b)
    return total.clip(-(2**31), 2**31 - 1) if product.saturates else total


def _integers(bits: Array, element: Element) -> Array:
    sign = element.is_signed << (element.bits - 1)
    return (bits.astype(np.int64) ^ sign) - sign


def _sum_floats(product: Product, rounding: Rounding, a: Array, b: Array, c: Array) -> Array:
    wide = Type.F64 if product.d is Element.F64 else Type.F32
    with np.errstate(all="ignore"):
        a, b, total = (
            encode(_numbers(bits, element), wide)
            for bits, element in ((a, product.a), (b, product.b), (c, product.c))
        )
        for k in range(product.k):
            terms = np.broadcast_arrays(a[:, :, k, np.newaxis], b[:, np.newaxis, k, :], total)
            flat = [term.ravel() for term in terms]
            total = evaluate(Op.FMA, Attrs(rounding=rounding), flat, [wide] * 3, wide).reshape(c.shape)
        return encode(decode(total, wide), _FLOAT_TYPES[product.d])


def _numbers(bits: Array, element: Element) -> Array:
    if element is Element.TF32:
        return _numbers(bits & TF32_MASK, Element.F32)
    if element is Element.E5M2:
        return _numbers(bits << 8, Element.F16)
    if element is Element.E4M3:
        exponent, fraction = (bits >> 3 & 15).astype(np.int32), (bits & 7).astype(np.float64)
        size = np.where(exponent, np.ldexp(8 + fraction, exponent - 10), np.ldexp(fraction, -9))
        return np.where(bits & 0x7F == 0x7F, np.nan, np.where(bits & 0x80, -size, size))
    type = _FLOAT_TYPES[element]
    return decode(bits.astype(UNSIGNED[type]), type)
