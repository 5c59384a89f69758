"""`mov`, which also packs vectors and takes addresses, and conversions between address spaces."""

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Space, Type
from pobi.ptx.lowering.addresses import SPACE_MODIFIERS
from pobi.ptx.lowering.emitter import Emitter, all_elements, elements_of
from pobi.ptx.lowering.forms import BITS, FLOATS, HALVES, INTEGERS, Form, lowers
from pobi.ptx.lowering.packing import pack, unpack
from pobi.ptx.source import quote
from pobi.ptx.syntax import FunctionDeclaration, Name, Operand, Register, Vector


@lowers("mov", f"pred {BITS} b128 {INTEGERS} {FLOATS} {HALVES}")
def move(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    length = form.vector_length()
    if length > 1:
        values = code.read_all(elements_of(a, length), form.type.storage)
    elif isinstance(d, Vector) or isinstance(a, Vector) or form.type.name == "b128":
        values = _regroup(code, form, a, d)
    else:
        values = [_read_source(code, a, form.type.storage)]
    for register, value in zip(elements_of(d, len(values)), values, strict=True):
        code.write(register, value)


def _read_source(code: Emitter, operand: Operand, type: Type) -> Value:
    if isinstance(operand, Register) and operand.type.bits == type.bits:
        return code.read(operand, operand.type)
    function = code.resolve(operand) if isinstance(operand, Name) else None
    if not isinstance(function, FunctionDeclaration):
        return code.read(operand, type)
    if type is not Type.I64:
        raise UnsupportedError("pobi's function addresses have 64 bits")
    return Const(type, code.symbols.linker.function_id(function))


def _regroup(code: Emitter, form: Form, source: Operand, destination: Operand) -> list[Value]:
    """Cut the source's bits into one value for each element of the destination."""
    source_elements, source_type = _pieces(form, source)
    destination_elements, type = _pieces(form, destination)
    values = code.read_all(source_elements, source_type)
    if len(values) <= len(destination_elements):
        return [piece for value in values for piece in unpack(code, value, type)]
    group = len(values) // len(destination_elements)
    return [pack(code, values[start : start + group]) for start in range(0, len(values), group)]


def _pieces(form: Form, operand: Operand) -> tuple[list[Operand], Type]:
    elements = all_elements(operand)
    width = 8 * form.type.size // len(elements) if len(elements) in (1, 2, 4) else 0
    if width not in INT_OF_WIDTH or form.type.element is Type.PRED:
        raise InvalidPtxError(
            f"{len(elements)} elements cannot make a .{form.type.name}; use 2 or 4 that fill it"
        )
    return elements, INT_OF_WIDTH[width]


@lowers("cvta", "u32 u64")
def convert_address(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    from_generic = form.take("to")
    space = form.require(SPACE_MODIFIERS)
    if form.type.element is not Type.I64:
        raise UnsupportedError("pobi's generic addresses have 64 bits")
    if isinstance(a, Name) and not from_generic:
        own_space, address = code.address_of(a)
        # A device function's parameter is in local memory once its address is taken.
        if own_space is not space and (space, own_space) != (Space.PARAM, Space.LOCAL):
            raise InvalidPtxError(f"{quote(a.text)} is in another state space; name that one")
        space = own_space
    else:
        address = code.read(a, Type.I64)
    if space is Space.GLOBAL:
        code.write(d, address)
    elif from_generic:
        code.write(d, code.resize(code.op(Op.FROM_GENERIC, address, attrs=Attrs(space=space)), Type.I64))
    else:
        code.write(d, code.op(Op.TO_GENERIC, code.resize(address, Type.I32), attrs=Attrs(space=space)))


@lowers("isspacep")
def test_space(code: Emitter, form: Form) -> None:
    p, a = form.operands(2)
    attrs = Attrs(space=form.require(SPACE_MODIFIERS))
    code.write(p, code.op(Op.IN_SPACE, code.read(a, Type.I64), attrs=attrs))
