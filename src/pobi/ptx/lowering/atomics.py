"""`atom` and `red` (PTX ISA 9.7.13.5 and 9.7.13.6)."""

from collections.abc import Callable
from functools import partial

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Attrs, Const, Edge, Value
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Ordering, Scope, Space, Type
from pobi.ptx.datatypes import DataType
from pobi.ptx.lowering.addresses import SCOPES, SHARED_SPACES, read_address, take_operands
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.forms import FLOATS, HALVES, Form, lowers
from pobi.ptx.lowering.packing import as_integer
from pobi.ptx.syntax import Sink

_TYPES = f"b16 b32 b64 b128 u32 u64 s32 s64 {FLOATS} {HALVES}"
_SPACES = {"global": Space.GLOBAL} | SHARED_SPACES
_ORDERINGS = {name: Ordering(name) for name in ("relaxed", "acquire", "release", "acq_rel")}
_BITWISE = {"and": Combine.AND, "or": Combine.OR, "xor": Combine.XOR}


def combinations(type: DataType) -> dict[str, Combine]:
    """The ways to combine integers that atomics and warp reductions share."""
    minimum, maximum = (Combine.SMIN, Combine.SMAX) if type.signed else (Combine.UMIN, Combine.UMAX)
    return _BITWISE | {"add": Combine.ADD, "min": minimum, "max": maximum}


@lowers("atom red", _TYPES, pure=False)
def atomic(code: Emitter, form: Form) -> None:
    if form.type.name == "b128":
        raise UnsupportedError("pobi cannot exchange 128 bits atomically yet")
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
    update = _take_update(code, form, attrs)
    length = form.vector_length() if form.type.is_float else 1
    operands = [code.read_lanes(element, form.type) for element in elements_of(sources[0], length)]
    results = [Sink()] * length if d is None else elements_of(d, length)
    # Packed and vector forms are atomic only element by element.
    for index, (result, lanes) in enumerate(zip(results, operands, strict=True)):
        olds = []
        for lane, value in enumerate(lanes):
            offset = index * form.type.size + lane * value.type.size
            olds.append(update(code.displace(address, offset), value))
        code.write_lanes(result, olds)


def _take_update(code: Emitter, form: Form, attrs: Attrs) -> Callable[[Value, Value], Value]:
    """What combines a value into an address, and gives the old value."""
    if form.type.is_float:
        form.take("noftz")
        name = form.require_one("add min max" if form.type.element.bits == 16 else "add")
        if name != "add":
            return partial(_retry_until_swapped, code, Op.FMIN if name == "min" else Op.FMAX, attrs)
        combine = Combine.ADD
    else:
        others = {"exch": Combine.EXCHANGE, "inc": Combine.INC, "dec": Combine.DEC}
        combine = form.require(combinations(form.type) | others)
    return partial(code.op, Op.ATOMIC, attrs=attrs._replace(combine=combine))


def _retry_until_swapped(code: Emitter, op: Op, attrs: Attrs, address: Value, value: Value) -> Value:
    """An atomic operation on a half. The first try guesses that memory holds 0."""
    retry, done = code.function.add_block(Type.I16), code.function.add_block()
    code.jump(retry, Const(Type.I16, 0))
    code.block = retry
    [expected] = retry.params
    new = as_integer(code, code.op(op, code.bitcast(expected, value.type), value))
    old = code.op(Op.COMPARE_SWAP, address, expected, new, attrs=attrs)
    code.branch(code.op(Op.EQ, old, expected), done, Edge(retry, [old]))
    code.block = done
    return old
