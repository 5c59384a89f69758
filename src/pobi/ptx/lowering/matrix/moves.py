"""`ldmatrix`, `stmatrix` and `movmatrix`, which move 8 by 8 tiles of 16-bit elements."""

from pobi.ir.fragments import TILE_ROWS, Fragment, tile
from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Special, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import ANY_TYPES, Form, lowers
from pobi.ptx.lowering.matrix.common import (
    SHARED,
    read_matrix_address,
    read_registers,
    refuse_newer,
    write_registers,
)


def _take_common(form: Form) -> None:
    refuse_newer(form, "m16n16 m8n16 m16n8")
    for modifier in ("sync", "aligned", "m8n8", "b16"):
        form.require_one(modifier)


def _take_layout(form: Form) -> Fragment:
    _take_common(form)
    one = tile(16).transposed() if form.take("trans") else tile(16)
    return one.with_rows(TILE_ROWS * form.require({"x1": 1, "x2": 2, "x4": 4}))


@lowers("ldmatrix", ANY_TYPES, pure=False)
def load_tiles(code: Emitter, form: Form) -> None:
    layout = _take_layout(form)
    r, p = form.operands(2)
    space, address = read_matrix_address(code, p, form.choose(SHARED, Space.GENERIC))
    types = [Type.I32] * layout.register_count
    load = code.emit(Op.LOAD_MATRIX, [address], types, Attrs(space=space, fragment=layout))
    write_registers(code, r, load.results)


@lowers("stmatrix", ANY_TYPES, pure=False)
def store_tiles(code: Emitter, form: Form) -> None:
    layout = _take_layout(form)
    p, r = form.operands(2)
    space, address = read_matrix_address(code, p, form.choose(SHARED, Space.GENERIC))
    registers = read_registers(code, r, layout.register_count, Type.I32)
    code.emit(Op.STORE_MATRIX, [address, *registers], attrs=Attrs(space=space, fragment=layout))


@lowers("movmatrix", ANY_TYPES, pure=False)
def transpose_tile(code: Emitter, form: Form) -> None:
    """Lane 4g + t wants column g of rows 2t and 2t + 1. Those rows start at lanes 8t and 8t + 4."""
    _take_common(form)
    form.require_one("trans")
    d, a = form.operands(2)
    register, lane = code.read(a, Type.I32), code.special(Special.LANE)
    first = code.op(Op.OR, code.op(Op.SHL, code.op(Op.AND, lane, 3), 3), code.op(Op.LSHR, lane, 3))
    shift = code.op(Op.SHL, code.op(Op.AND, lane, 4), 2)

    def element_of(source: Value) -> Value:
        return code.op(Op.LSHR, code.op(Op.SHUFFLE, -1, register, source), shift)

    low, high = element_of(first), element_of(code.op(Op.OR, first, 4))
    code.write(d, code.op(Op.OR, code.op(Op.AND, low, 0xFFFF), code.op(Op.SHL, high, 16)))
