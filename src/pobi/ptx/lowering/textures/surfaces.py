"""`suld`, `sust` and `sured` (PTX ISA, "Surface Instructions")."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from pobi.errors import InvalidPtxError
from pobi.ir.builder import Builder
from pobi.ir.flow import choose
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Fault, Ordering, Space, Type
from pobi.ptx.lowering.atomics import combinations
from pobi.ptx.lowering.emitter import Emitter, elements_of
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.lowering.textures.fields import GLOBAL
from pobi.ptx.lowering.textures.formats import store_formatted
from pobi.ptx.lowering.textures.operands import Place, read_place, require_geometry
from pobi.ptx.texture_descriptor import Encoding

_GEOMETRIES = "1d 2d 3d a1d a2d"
_BITS = "b8 b16 b32 b64"
_MAX_ACCESS_SIZE = 16
_SIGNED_FORMS = {Combine.UMIN: Combine.SMIN, Combine.UMAX: Combine.SMAX}

Access = Callable[[Value], Sequence[Value]]


@lowers("suld", _BITS, pure=False)
def load(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    form.require_one("b")
    form.take_one("ca cg cs cv")
    place = read_place(code, a, require_geometry(form, _GEOMETRIES), Type.I32)
    type, length = form.type.element, _take_length(form)

    def read(address: Value) -> list[Value]:
        return code.emit(Op.LOAD, [address], [type] * length, GLOBAL).results

    values = _access(code, form, place, type.size * length, read, [Const(type, 0)] * length)
    for register, value in zip(elements_of(d, length), values, strict=True):
        code.write_extended(register, value, signed=False)


@lowers("sust", _BITS, pure=False)
def store(code: Emitter, form: Form) -> None:
    a, c = form.operands(2)
    is_formatted = form.require_one("b p") == "p"
    form.take_one("wb cg cs wt")
    place = read_place(code, a, require_geometry(form, _GEOMETRIES), Type.I32)
    type, length = form.type.element, _take_length(form)
    values = [code.read_low(element, type) for element in elements_of(c, length)]
    if is_formatted and type is not Type.I32:
        raise InvalidPtxError("a formatted store takes 32-bit values; use .b32")

    def write(address: Value) -> list[Value]:
        if is_formatted:
            store_formatted(code, place.descriptor, address, values)
        else:
            code.emit(Op.STORE, [address, *values], attrs=GLOBAL)
        return []

    _access(code, form, place, None if is_formatted else type.size * length, write)


@lowers("sured", "b32 b64 u32 u64 s32 s64", pure=False)
def combine(code: Emitter, form: Form) -> None:
    a, c = form.operands(2)
    is_formatted = form.require_one("b p") == "p"
    place = read_place(code, a, require_geometry(form, "1d 2d 3d"), Type.I32)
    how = form.require({name: how for name, how in combinations(form.type).items() if name != "xor"})
    value = code.read(c, form.type.element)

    def apply(address: Value, how: Combine) -> list[Value]:
        attrs = Attrs(space=Space.GLOBAL, ordering=Ordering.RELAXED, combine=how)
        code.op(Op.ATOMIC, address, value, attrs=attrs)
        return []

    def update(address: Value) -> list[Value]:
        if not is_formatted or how not in _SIGNED_FORMS:
            return apply(address, how)
        is_signed = code.op(Op.EQ, place.descriptor["encoding"].load(), Encoding.SIGNED.value)
        return choose(
            code, is_signed, partial(apply, address, _SIGNED_FORMS[how]), partial(apply, address, how)
        )

    if is_formatted:
        place.coordinates[0] = _in_bytes(code, place.coordinates[0], value.type.size)
    _access(code, form, place, value.type.size, update)


def _take_length(form: Form) -> int:
    length = form.choose({"v2": 2, "v4": 4}, 1)
    if length * form.type.size > _MAX_ACCESS_SIZE:
        raise InvalidPtxError(f"it moves over {_MAX_ACCESS_SIZE} bytes; use a shorter vector")
    return length


def _access(
    code: Emitter, form: Form, place: Place, size: int | None, access: Access, zeros: Sequence[Value] = ()
) -> Sequence[Value]:
    """Apply the boundary mode to an access of `size` bytes. With no size, it is to texel x, not byte x."""
    mode = form.take_one("trap clamp zero") or "trap"
    indices, counts = _indices_and_counts(code, place, size)
    if mode == "clamp":
        lasts = [code.op(Op.SUB, count, 1) for count in counts]
        indices = [code.op(Op.SMAX, code.op(Op.SMIN, *pair), 0) for pair in zip(indices, lasts, strict=True)]
        return access(_address(code, place, indices, size))
    tests = [code.op(Op.ULT, *pair) for pair in zip(indices, counts, strict=True)]
    inside = reduce(partial(code.op, Op.AND), tests)
    if mode == "zero":
        return choose(code, inside, lambda: access(_address(code, place, indices, size)), lambda: zeros)
    outside, after = code.function.add_block(), code.function.add_block()
    code.branch(inside, after, outside)
    code.block = outside
    code.emit(Op.TRAP, [], attrs=Attrs(fault=Fault.OUTSIDE_SURFACE))
    code.block = after
    return access(_address(code, place, indices, size))


def _indices_and_counts(code: Builder, place: Place, size: int | None) -> tuple[list[Value], list[Value]]:
    """Along x, y and the depth or layer. Along x they count accesses, so none can be misaligned."""
    level = place.descriptor["levels"][0]
    indices = list(place.coordinates)
    if place.layer is not None:
        row = indices[1] if len(indices) == 2 else Const(Type.I32, 0)
        indices = [indices[0], row, place.layer]
    counts = [level["axes"][axis]["size"].load() for axis in range(len(indices))]
    if size is not None:
        shift = size.bit_length() - 1
        indices[0] = code.op(Op.ASHR, indices[0], shift)
        counts[0] = code.op(Op.LSHR, level["row_size"].load(), shift)
    return indices, counts


def _address(code: Builder, place: Place, indices: list[Value], size: int | None) -> Value:
    def wide(value: Value) -> Value:
        return code.resize(value, Type.I64)

    level = place.descriptor["levels"][0]
    channel_size, channels = map(wide, place.descriptor.load_all("channel_size", "channels"))
    steps = [
        code.op(Op.MUL, channels, channel_size) if size is None else Const(Type.I64, size),
        *(code.op(Op.MUL, wide(pitch), channel_size) for pitch in level.load_all("pitch", "slice_pitch")),
    ]
    terms = [code.op(Op.MUL, wide(index), step) for index, step in zip(indices, steps, strict=False)]
    return reduce(partial(code.op, Op.ADD), terms, level["base"].load())


def _in_bytes(code: Builder, index: Value, size: int) -> Value:
    """An index that is far outside the surface must not wrap round into it."""
    return code.op(Op.MUL, code.op(Op.SMAX, code.op(Op.SMIN, index, 1 << 24), -1), size)
