"""`atom` and `red` (PTX ISA 9.7.13.5 and 9.7.13.6)."""

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Attrs
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Ordering, Scope, Space
from pobi.ptx.datatypes import DataType
from pobi.ptx.lowering.addresses import SCOPES, read_address, take_operands
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.forms import FLOATS, HALVES, Form, lowers
from pobi.ptx.syntax import Sink

_TYPES = f"b16 b32 b64 b128 u32 u64 s32 s64 {FLOATS} {HALVES}"
_SPACES = {"global": Space.GLOBAL, "shared": Space.SHARED, "shared::cta": Space.SHARED}
_ORDERINGS = {name: Ordering(name) for name in ("relaxed", "acquire", "release", "acq_rel")}
_BITWISE = {"and": Combine.AND, "or": Combine.OR, "xor": Combine.XOR}


def combinations(type: DataType) -> dict[str, Combine]:
    """The ways to combine integers that atomics and warp reductions share."""
    minimum, maximum = (Combine.SMIN, Combine.SMAX) if type.signed else (Combine.UMIN, Combine.UMAX)
    return _BITWISE | {"add": Combine.ADD, "min": minimum, "max": maximum}


@lowers("atom red", _TYPES, pure=False)
def atomic(code: Emitter, form: Form) -> None:
    if form.type.name == "b128":
        raise UnsupportedError("pobi has no 128-bit atomic accesses yet")
    is_swap = form.name == "atom" and not form.type.is_float and form.take("cas")
    if form.name == "red":
        a, *sources = take_operands(form, 2)
        d = None
    else:
        d, a, *sources = take_operands(form, 4 if is_swap else 3)
    space, address = read_address(code, a, form.choose(_SPACES, Space.GENERIC))
    if space not in (Space.GENERIC, Space.GLOBAL, Space.SHARED):
        raise InvalidPtxError(f"{space} memory has no atomics; use global or shared memory")
    ordering, scope = form.choose(_ORDERINGS, Ordering.RELAXED), form.choose(SCOPES, Scope.DEVICE)
    attrs = Attrs(space=space, ordering=ordering, scope=scope)
    if is_swap:
        assert d is not None
        code.write(
            d, code.op(Op.COMPARE_SWAP, address, *code.read_all(sources, form.type.element), attrs=attrs)
        )
        return
    attrs = attrs._replace(combine=_take_combine(form))
    length = form.vector_length() if form.type.is_float else 1
    operands = [code.read_lanes(element, form.type) for element in elements_of(sources[0], length)]
    results = [Sink()] * length if d is None else elements_of(d, length)
    # Packed and vector forms are atomic only element by element.
    for index, (result, lanes) in enumerate(zip(results, operands, strict=True)):
        olds = []
        for lane, value in enumerate(lanes):
            offset = index * form.type.size + lane * value.type.size
            olds.append(code.op(Op.ATOMIC, code.displace(address, offset), value, attrs=attrs))
        code.write_lanes(result, olds)


def _take_combine(form: Form) -> Combine:
    if not form.type.is_float:
        others = {"exch": Combine.EXCHANGE, "inc": Combine.INC, "dec": Combine.DEC}
        return form.require(combinations(form.type) | others)
    form.take("noftz")
    if form.take_one("min max"):
        raise UnsupportedError("pobi has no atomic minimum or maximum of floats yet")
    return form.require({"add": Combine.ADD})
