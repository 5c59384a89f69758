"""`tex` and `tld4` (PTX ISA, "Texture Instructions")."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.datatypes import DataType
from pobi.ptx.lowering.emitter import Emitter, all_elements, elements_of, split_pair
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.lowering.textures.operands import (
    ALL_GEOMETRIES,
    Geometry,
    read_first,
    read_place,
    require_geometry,
)
from pobi.ptx.lowering.textures.sampling import Read, Sampler, fetch
from pobi.ptx.syntax import Operand, Register, Vector

_DETAIL_OPERANDS = {"base": 0, "level": 1, "grad": 2}
_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3}


@lowers("tex", "s32 f32", pure=False)
def texture(code: Emitter, form: Form) -> None:
    geometry = require_geometry(form, ALL_GEOMETRIES)
    result_type = form.require_type("u32 s32 f16 f32 f16x2")
    form.require_one("v2" if result_type.lanes == 2 else "v4")
    if (geometry.cube and not form.type.is_float) or (geometry.multisample and form.type.is_float):
        raise InvalidPtxError("the coordinates' type does not fit the geometry; use the other one")
    count = form.choose(_DETAIL_OPERANDS, 0)
    d, a, *rest = form.operands(2 + count, 3 + count, 4 + count)
    details = rest[:count]
    read = _describe(code, form, geometry, result_type, a, rest[count:])
    channels = _sample(code, read, details) if form.type.is_float else _fetch(code, read, details)
    _write_results(code, d, result_type, channels)


@lowers("tld4", "f32", pure=False)
def gather(code: Emitter, form: Form) -> None:
    channel = form.require(_CHANNELS)
    geometry = require_geometry(form, "2d a2d cube acube")
    result_type = form.require_type("u32 s32 f32")
    form.require_one("v4")
    d, a, *options = form.operands(2, 3, 4)
    read = _describe(code, form, geometry, result_type, a, options)
    _write_results(code, d, result_type, Sampler(code, read).gather(channel))


def _describe(
    code: Emitter, form: Form, geometry: Geometry, result_type: DataType, a: Operand, options: list[Operand]
) -> Read:
    """`options` holds the offsets, the depth to compare with, both or neither."""
    offsets = reference = None
    if len(options) == 2 or (options and _is_offset(options[0])):
        if geometry.cube:
            raise InvalidPtxError("a cubemap takes no offsets; remove them")
        offsets = read_first(code, all_elements(options[0]), geometry.coordinates, Type.I32)
        options = options[1:]
    if options:
        if not form.type.is_float:
            raise InvalidPtxError("a depth comparison needs .f32 coordinates; use those")
        reference = code.read(options[0], Type.F32)
    place = read_place(code, a, geometry, form.type.element)
    return Read(place, geometry.cube, result_type.is_float, offsets, reference)


def _is_offset(operand: Operand) -> bool:
    """The parser drops the braces around one element, so there only the type tells it from a depth."""
    if isinstance(operand, Vector | int):
        return True
    return isinstance(operand, Register) and not operand.type.is_float


def _sample(code: Emitter, read: Read, details: list[Operand]) -> list[Value]:
    sampler = Sampler(code, read)
    if not details:
        return sampler.at_base()
    if len(details) == 1:
        return sampler.at_level(code.read(details[0], Type.F32))
    return sampler.at_level(sampler.detail_of(_read_gradients(code, read, details)))


def _fetch(code: Emitter, read: Read, details: list[Operand]) -> list[Value]:
    if len(details) == 2:
        detail = Sampler(code, read).detail_of(_read_gradients(code, read, details))
        return fetch(code, read, code.op(Op.FLOAT_TO_SINT, code.op(Op.FADD, detail, 0.5), to=Type.I32))
    return fetch(code, read, code.read(details[0], Type.I32) if details else None)


def _read_gradients(code: Emitter, read: Read, details: list[Operand]) -> list[list[Value]]:
    count = len(read.place.coordinates)
    return [read_first(code, all_elements(gradient), count, Type.F32) for gradient in details]


def _write_results(code: Emitter, destination: Operand, type: DataType, channels: list[Value]) -> None:
    vector, resident = split_pair(destination)
    if type.element is Type.F16:
        channels = [code.op(Op.FCONVERT, code.bitcast(bits, Type.F32), to=Type.F16) for bits in channels]
    for position, register in enumerate(elements_of(vector, len(channels) // type.lanes)):
        code.write_lanes(register, channels[position * type.lanes :][: type.lanes])
    # No array is sparse.
    code.write(resident, Const(Type.PRED, 1))
