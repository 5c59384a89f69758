"""What the matrix instructions share: their modifiers, register lists and addresses."""

from collections.abc import Sequence

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.products import ELEMENT_NAMED, Element, Product
from pobi.ir.types import Rounding, Space, Type
from pobi.ptx.lowering.addresses import read_address
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.floats import ROUNDINGS
from pobi.ptx.lowering.forms import Form
from pobi.ptx.syntax import Operand

SHARED = {"shared": Space.SHARED, "shared::cta": Space.SHARED}


def refuse_newer(form: Form, modifiers: str) -> None:
    if modifier := form.take_one(modifiers):
        raise UnsupportedError(f"pobi cannot run the .{modifier} form of this instruction yet")


def take_by_columns(form: Form) -> bool:
    """Take the next layout."""
    by_columns = form.choose({"row": False, "col": True}, None)
    if by_columns is None:
        raise InvalidPtxError("a layout is missing; add .row or .col")
    return by_columns


def take_elements(form: Form, *allowed_counts: int) -> list[Element]:
    elements = []
    while (element := form.choose(ELEMENT_NAMED, None)) is not None:
        elements.append(element)
    if len(elements) not in allowed_counts:
        raise InvalidPtxError(
            f"it has {len(elements)} types; give it {' or '.join(map(str, allowed_counts))}"
        )
    return elements


def take_arithmetic(form: Form, product: Product) -> Attrs:
    """Complete a product with the modifiers that its types allow."""
    rounding = Rounding.NEAREST
    if product.a is Element.F64:
        rounding = form.choose(ROUNDINGS, rounding)
    elif product.a is Element.B1:
        form.require_one("popc")
        product = product._replace(xor=form.require_one("xor and") == "xor")
    elif not product.a.is_float:
        product = product._replace(saturates=form.take("satfinite"))
    if not product.is_valid:
        raise misfit()
    return Attrs(product=product, rounding=rounding)


def misfit() -> InvalidPtxError:
    return InvalidPtxError("its shape, layouts and types do not go together; see the PTX ISA manual")


def multiply(code: Emitter, attrs: Attrs, *operands: Sequence[Value]) -> list[Value]:
    assert attrs.product is not None
    registers = [register for operand in operands for register in operand]
    return code.emit(Op.MMA, registers, attrs.product.result_types, attrs).results


def read_registers(code: Emitter, operand: Operand, count: int, type: Type) -> list[Value]:
    return code.read_all(elements_of(operand, count), type)


def write_registers(code: Emitter, operand: Operand, values: Sequence[Value]) -> None:
    for register, value in zip(elements_of(operand, len(values)), values, strict=True):
        code.write(register, value)


def read_matrix_address(code: Emitter, operand: Operand, space: Space) -> tuple[Space, Value]:
    space, address = read_address(code, operand, space)
    if space not in (Space.GENERIC, Space.GLOBAL, Space.SHARED):
        raise InvalidPtxError(f"a matrix cannot lie in {space} memory; move it to global or shared memory")
    return space, address
