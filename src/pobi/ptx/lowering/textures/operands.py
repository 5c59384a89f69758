"""What texture and surface instructions share: a geometry, and a handle with coordinates."""

from dataclasses import dataclass

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Value
from pobi.ir.types import Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form
from pobi.ptx.lowering.textures.fields import Fields
from pobi.ptx.syntax import Operand, Texel


@dataclass(frozen=True)
class Geometry:
    coordinates: int
    layered: bool = False
    cube: bool = False
    multisample: bool = False


_GEOMETRIES = {
    "1d": Geometry(1),
    "2d": Geometry(2),
    "3d": Geometry(3),
    "a1d": Geometry(1, layered=True),
    "a2d": Geometry(2, layered=True),
    "cube": Geometry(3, cube=True),
    "acube": Geometry(3, layered=True, cube=True),
    "2dms": Geometry(2, multisample=True),
    "a2dms": Geometry(2, layered=True, multisample=True),
}
ALL_GEOMETRIES = " ".join(_GEOMETRIES)


@dataclass(frozen=True)
class Place:
    descriptor: Fields
    coordinates: list[Value]
    layer: Value | None


def require_geometry(form: Form, choices: str) -> Geometry:
    return _GEOMETRIES[form.require_one(choices)]


def read_place(code: Emitter, operand: Operand, geometry: Geometry, type: Type) -> Place:
    if not isinstance(operand, Texel):
        raise InvalidPtxError("an operand is of the wrong kind; use `[handle, {coordinates}]`")
    if operand.sampler is not None:
        raise UnsupportedError("pobi has no separate samplers, which only OpenCL can bind")
    # CUDA can only make textures with one sample, so the sample's number means nothing.
    elements = operand.coordinates[geometry.multisample :]
    layer = read_first(code, elements, 1, Type.I32)[0] if geometry.layered else None
    coordinates = read_first(code, elements[geometry.layered :], geometry.coordinates, type)
    return Place(Fields(code, code.read(operand.handle, Type.I64)), coordinates, layer)


def read_first(code: Emitter, elements: list[Operand], count: int, type: Type) -> list[Value]:
    """Vectors of coordinates may be padded."""
    if len(elements) < count:
        raise InvalidPtxError("a vector has too few elements for the geometry; add the missing ones")
    return code.read_all(elements[:count], type)
