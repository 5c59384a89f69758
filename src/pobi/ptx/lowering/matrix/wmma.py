"""`wmma.load`, `wmma.store` and `wmma.mma`.

PTX leaves their fragments unspecified, but programs index them all the same. So they are laid out as on
sm_80, where a fragment is those of one or two `mma` products in turn. m8n32k16 is m32n8k16 transposed.
"""

from typing import NamedTuple

from pobi.ir import fragments
from pobi.ir.fragments import Fragment
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.products import Element, Product
from pobi.ir.types import Space, Special, Type
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.forms import ANY_TYPES, Form, lowers
from pobi.ptx.lowering.matrix.common import (
    SHARED,
    misfit,
    multiply,
    read_matrix_address,
    read_registers,
    take_arithmetic,
    take_by_columns,
    take_elements,
    write_registers,
)
from pobi.ptx.lowering.packing import pack, unpack
from pobi.ptx.syntax import Operand

# An A or B of f16 always has so many registers, which repeat the matrix as often as it takes.
_F16_REGISTERS = 8
_LARGEST = {Element.F16: 0x7BFF, Element.F32: 0x7F7FFFFF}


class _Shape(NamedTuple):
    m: int
    n: int
    k: int
    multiplied: tuple[Element, ...]
    accumulated: tuple[Element, ...]

    @property
    def is_wide(self) -> bool:
        return self.n > self.m

    def transposed(self) -> "_Shape":
        return self._replace(m=self.n, n=self.m)


_COMMON = (Element.F16, Element.BF16, Element.S8, Element.U8), (Element.F16, Element.F32, Element.S32)
_SHAPES = {
    "m16n16k16": _Shape(16, 16, 16, *_COMMON),
    "m32n8k16": _Shape(32, 8, 16, *_COMMON),
    "m8n32k16": _Shape(8, 32, 16, *_COMMON),
    "m16n16k8": _Shape(16, 16, 8, (Element.TF32,), (Element.F32,)),
    "m8n8k4": _Shape(8, 8, 4, (Element.F64,), (Element.F64,)),
    "m8n8k32": _Shape(8, 8, 32, (Element.S4, Element.U4), (Element.S32,)),
    "m8n8k128": _Shape(8, 8, 128, (Element.B1,), (Element.S32,)),
}


@lowers("wmma", ANY_TYPES, pure=False)
def lower_wmma(code: Emitter, form: Form) -> None:
    lower = form.require({"load": _load, "store": _store, "mma": _multiply})
    form.require_one("sync")
    form.take("aligned")  # implied before PTX 6.3
    lower(code, form, form.require(_SHAPES))


def _layout(shape: _Shape, matrix: str, bits: int) -> Fragment:
    if shape.is_wide:
        return _layout(shape.transposed(), {"a": "b", "b": "a"}.get(matrix, matrix), bits).transposed()
    m = min(shape.m, 16)
    if matrix == "a":
        return fragments.left_operand(bits, m, shape.k).with_rows(shape.m)
    if matrix == "b":
        return fragments.right_operand(bits, shape.k).with_columns(shape.n)
    return fragments.accumulator(bits, shape.m).with_columns(shape.n)


# Loads and stores


def _load(code: Emitter, form: Form, shape: _Shape) -> None:
    matrix = form.require_one("a b c")
    r, p, *stride = form.operands(2, 3)
    element, layout = _take_stored_layout(form, shape, matrix)
    address, attrs = _row_addresses(code, form, layout, p, stride)
    values = code.emit(Op.LOAD_MATRIX, [address], [element.register] * layout.register_count, attrs).results
    repeats = _F16_REGISTERS // len(values) if element is Element.F16 and matrix != "c" else 1
    write_registers(code, r, values * repeats)


def _store(code: Emitter, form: Form, shape: _Shape) -> None:
    p, r, *stride = form.operands(2, 3)
    element, layout = _take_stored_layout(form, shape, form.require_one("d"))
    address, attrs = _row_addresses(code, form, layout, p, stride)
    values = read_registers(code, r, layout.register_count, element.register)
    code.emit(Op.STORE_MATRIX, [address, *values], attrs=attrs)


def _take_stored_layout(form: Form, shape: _Shape, matrix: str) -> tuple[Element, Fragment]:
    """The layout's rows are what is contiguous in memory."""
    [element], by_columns = take_elements(form, 1), take_by_columns(form)
    allowed = shape.multiplied if matrix in ("a", "b") else shape.accumulated
    if element not in allowed or (element.bits < 8 and by_columns != (matrix == "b")):
        raise misfit()
    layout = _layout(shape, matrix, element.bits)
    return element, layout.transposed() if by_columns else layout


def _row_addresses(
    code: Emitter, form: Form, layout: Fragment, start: Operand, stride: list[Operand]
) -> tuple[Value, Attrs]:
    """Lane i's address is that of row i."""
    space = form.choose(SHARED | {"global": Space.GLOBAL}, Space.GENERIC)
    space, address = read_matrix_address(code, start, space)
    elements = code.read(stride[0], Type.I32) if stride else Const(Type.I32, layout.columns)
    row_bits = code.op(Op.MUL, code.resize(elements, address.type, signed=True), layout.bits)
    row = code.resize(code.special(Special.LANE), address.type)
    offset = code.op(Op.MUL, row, code.op(Op.ASHR, row_bits, 3))
    # Memory holds nothing smaller than a byte, and such a matrix is one tile of whole words.
    attrs = Attrs(space=space, fragment=layout if layout.bits >= 8 else fragments.tile(32))
    return code.op(Op.ADD, address, offset), attrs


# Products


def _multiply(code: Emitter, form: Form, shape: _Shape) -> None:
    d_type, *multiplied, c_type = take_elements(form, 2, 4)
    a_type, b_type = multiplied or (Element.F16, Element.F16)
    # Fragments are alike whichever way their matrices were stored.
    layouts = take_by_columns(form), take_by_columns(form)
    if (
        a_type is not b_type
        or a_type not in shape.multiplied
        or (a_type.bits < 8 and layouts != (False, True))
    ):
        raise misfit()
    d, a, b, c = form.operands(4)
    if shape.is_wide:
        shape, a, b = shape.transposed(), b, a
    product = Product(min(shape.m, 16), shape.k, d_type, a_type, b_type, c_type)
    attrs = take_arithmetic(form, product)

    down, across = shape.m // product.m, shape.n // 8
    lefts = _read_parts(code, a, a_type, product.layouts.a, down, repeated=a_type is Element.F16)
    rights = _read_parts(code, b, b_type, product.layouts.b, across, repeated=b_type is Element.F16)
    addends = iter(_read_parts(code, c, c_type, product.layouts.c, down * across))
    results = []
    for right in rights:
        for left in lefts:
            results += multiply(code, attrs, left, right, next(addends))
    if a_type is Element.F16 and form.take("satfinite"):
        results = [_make_finite(code, register, d_type) for register in results]
    write_registers(code, d, results)


def _read_parts(
    code: Emitter, operand: Operand, element: Element, part: Fragment, count: int, repeated: bool = False
) -> list[list[Value]]:
    size = part.register_count
    registers = elements_of(operand, _F16_REGISTERS if repeated else size * count)
    return [code.read_all(registers[size * number :][:size], element.register) for number in range(count)]


def _make_finite(code: Emitter, register: Value, element: Element) -> Value:
    """Before PTX 6.5, .satfinite turned an infinity into the largest number, and NaN into zero."""
    type = Type.F16 if element is Element.F16 else Type.F32
    largest = Const(type, _LARGEST[element])
    numbers = []
    for number in unpack(code, register, type):
        clamped = code.op(Op.FMAX, code.op(Op.FMIN, number, largest), code.op(Op.FNEG, largest))
        numbers.append(code.op(Op.SELECT, code.op(Op.UNORDERED, number, number), 0.0, clamped))
    return pack(code, numbers)
