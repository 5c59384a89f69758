"""Loads, stores and cache hints (PTX ISA 9.7.9)."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const
from pobi.ir.ops import Op
from pobi.ir.types import Ordering, Scope, Space, Type
from pobi.ptx.lowering.addresses import SCOPES, SPACE_MODIFIERS, as_address, read_address, take_operands
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.forms import BITS, FLOATS, HALVES, INTEGERS, Form, lowers
from pobi.ptx.lowering.parameters import load_parameter, store_parameter
from pobi.ptx.syntax import Name, Operand, Sink, VariableDeclaration

_TYPES = f"b8 u8 s8 {BITS} b128 {INTEGERS} {FLOATS} {HALVES}"
_EVICTIONS = ("evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate")
_L2_EVICTIONS = " ".join(f"L2::{eviction}" for eviction in _EVICTIONS[:4])

# None of these changes a result.
_HINTS = dict.fromkeys(
    ["weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "L2::64B", "L2::128B", "L2::256B"]
    + [f"{level}::{eviction}" for level in ("L1", "L2") for eviction in _EVICTIONS],
    True,
)


@lowers("ld ldu", _TYPES, pure=False)
def load(code: Emitter, form: Form) -> None:
    d, a = take_operands(form, 2)
    type, count = _shape(form)
    registers = elements_of(d, count)
    space = _take_space(code, form, a)
    # .cg goes past the processor's own cache, so older code polls with it.
    may_poll = count == 1 and form.take("cg")
    ordering, scope = _take_ordering(form, Ordering.ACQUIRE)
    if may_poll and ordering is Ordering.WEAK:
        ordering = Ordering.RELAXED
    if parameter := _call_parameter(code, a, space):
        variable, offset = parameter
        values = [load_parameter(code, variable, offset + index * type.size, type) for index in range(count)]
    else:
        space, address = read_address(code, a, space)
        values = code.emit(Op.LOAD, [address], [type] * count, _access(space, ordering, scope)).results
    for register, value in zip(registers, values, strict=True):
        code.write_extended(register, value, form.type.signed)


@lowers("st", _TYPES, pure=False)
def store(code: Emitter, form: Form) -> None:
    a, b = take_operands(form, 2)
    type, count = _shape(form)
    elements = elements_of(b, count)
    # By offset. A `_` in a vector leaves its place in memory as it is.
    values = {
        index * type.size: code.read_low(element, type)
        for index, element in enumerate(elements)
        if count == 1 or not isinstance(element, Sink)
    }
    space = _take_space(code, form, a)
    ordering, scope = _take_ordering(form, Ordering.RELEASE)
    if parameter := _call_parameter(code, a, space):
        variable, offset = parameter
        for within, value in values.items():
            store_parameter(code, variable, offset + within, value)
        return
    space, address = read_address(code, a, space)
    if space in (Space.CONSTANT, Space.PARAM):
        raise InvalidPtxError("constants and kernel parameters are read-only; store to another state space")
    attrs = _access(space, ordering, scope)
    if len(values) == count:
        code.emit(Op.STORE, [address, *values.values()], attrs=attrs)
        return
    for within, value in values.items():
        code.emit(Op.STORE, [code.displace(address, within), value], attrs=attrs)


def _shape(form: Form) -> tuple[Type, int]:
    type = form.type.storage
    return type, form.vector_length() * form.type.size // type.size


def _take_space(code: Emitter, form: Form, operand: Operand) -> Space:
    if form.take("param::entry"):
        return Space.PARAM
    space = Space.PARAM if form.take("param::func") else form.choose(SPACE_MODIFIERS, Space.GENERIC)
    if space is not Space.PARAM:
        return space
    # The address of a call's parameter points to its copy in local memory.
    base = as_address(operand).base
    if not isinstance(base, Name):
        return space if code.declaration.is_kernel else Space.LOCAL
    if base.variable in code.open_arrays:
        return Space.LOCAL
    return space if base.index_register is None or base.variable in code.kernel_offsets else Space.LOCAL


def _take_ordering(form: Form, strongest: Ordering) -> tuple[Ordering, Scope]:
    while form.choose(_HINTS, False):
        pass
    # .cv promises to fetch again each time, as polling code needs.
    if form.take("volatile") or (form.name == "ld" and form.take("cv")):
        return Ordering.RELAXED, Scope.SYSTEM
    ordering = form.choose({"relaxed": Ordering.RELAXED, strongest.value: strongest}, Ordering.WEAK)
    if ordering is Ordering.WEAK:
        return ordering, Scope.DEVICE
    form.take("mmio")
    return ordering, form.require(SCOPES)


def _access(space: Space, ordering: Ordering, scope: Scope) -> Attrs:
    if space in (Space.LOCAL, Space.CONSTANT, Space.PARAM):
        return Attrs(space=space)  # no other thread can write there
    return Attrs(space=space, ordering=ordering, scope=scope)


def _call_parameter(code: Emitter, operand: Operand, space: Space) -> tuple[VariableDeclaration, int] | None:
    """The variable and offset, if this is an access by name to a parameter of a call."""
    address = as_address(operand)
    name = address.base
    if space is not Space.PARAM or not isinstance(name, Name) or name.variable is None:
        return None
    if name.variable.space != "param" or name.variable in code.kernel_offsets or name.index_register:
        return None
    return name.variable, address.offset + name.offset + name.index * name.variable.element_size


@lowers("prefetch prefetchu")
def prefetch(code: Emitter, form: Form) -> None:
    [a] = form.operands(1)
    form.require_one(f"L1 L2 {_L2_EVICTIONS}")
    read_address(code, a, form.choose(SPACE_MODIFIERS, Space.GENERIC))


@lowers("applypriority discard")
def manage_cache_line(code: Emitter, form: Form) -> None:
    """Discarded data may read as anything, so it may as well stay."""
    a, _size = form.operands(2)
    form.require_one("L2" if form.name == "discard" else "L2::evict_normal")
    read_address(code, a, form.choose(SPACE_MODIFIERS, Space.GENERIC))


@lowers("createpolicy", "b64")
def create_cache_policy(code: Emitter, form: Form) -> None:
    """A policy is an opaque value that only cache hints read."""
    policy, *_ = form.operands(1, 2, 4)
    form.require_one("range fractional cvt")
    while form.take_one(f"global L2 {_L2_EVICTIONS}"):
        pass
    code.write(policy, Const(Type.I64, 0))
