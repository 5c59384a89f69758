"""`txq`, `suq` and `istypep` (PTX ISA, "Texture Instructions" and "Surface Instructions")."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.lowering.textures.fields import Fields
from pobi.ptx.lowering.textures.sampling import clamp_level
from pobi.ptx.syntax import Address, Operand
from pobi.ptx.texture_descriptor import DescriptorKind

_AXES = {"width": 0, "height": 1, "depth": 2}
_ADDRESS_MODES = {f"addr_mode_{axis}": axis for axis in range(3)}
# CUDA has one enumeration for a format, so the manual makes that the answer for its order too.
_COMMON_FIELDS = {"channel_data_type": "format_code", "channel_order": "format_code", "array_size": "layers"}
_TEXTURE_FIELDS = {
    "normalized_coords": "normalized_coordinates",
    "num_mipmap_levels": "level_count",
    "filter_mode": "linear",
}
_TEXTURE_CONSTANTS = {"num_samples": 1, "force_unnormalized_coords": 0}
_PITCHED_LAYOUT = 1
_KINDS = {
    "texref": DescriptorKind.TEXTURE,
    "surfref": DescriptorKind.SURFACE,
    "samplerref": DescriptorKind.SAMPLER,
}


@lowers("txq", "b32", pure=False)
def query_texture(code: Emitter, form: Form) -> None:
    if form.take("level"):
        d, a, level = form.operands(3)
        descriptor = _read_handle(code, a)
        fields = descriptor["levels"][clamp_level(code, descriptor, code.read(level, Type.I32))]
        code.write(d, fields["axes"][form.require(_AXES)]["size"].load())
    else:
        _query(code, form, _COMMON_FIELDS | _TEXTURE_FIELDS, _TEXTURE_CONSTANTS, _ADDRESS_MODES)


@lowers("suq", "b32", pure=False)
def query_surface(code: Emitter, form: Form) -> None:
    _query(code, form, _COMMON_FIELDS, {"memory_layout": _PITCHED_LAYOUT}, {})


@lowers("istypep", pure=False)
def test_kind(code: Emitter, form: Form) -> None:
    p, a = form.operands(2)
    kind = Fields(code, code.read(a, Type.I64))["kind"].load()
    code.write(p, code.op(Op.EQ, kind, form.require(_KINDS).value))


def _query(
    code: Emitter, form: Form, fields: dict[str, str], constants: dict[str, int], modes: dict[str, int]
) -> None:
    d, a = form.operands(2)
    descriptor = _read_handle(code, a)
    name = form.require_one(" ".join([*_AXES, *fields, *constants, *modes]))
    answer: Value
    if name in _AXES:
        answer = descriptor["levels"][0]["axes"][_AXES[name]]["size"].load()
    elif name in fields:
        answer = descriptor[fields[name]].load()
    elif name in modes:
        answer = descriptor["address_modes"][modes[name]].load()
    else:
        answer = Const(Type.I32, constants[name])
    code.write(d, answer)


def _read_handle(code: Emitter, operand: Operand) -> Fields:
    if not isinstance(operand, Address) or operand.base is None or operand.offset:
        raise InvalidPtxError("an operand is of the wrong kind; use `[handle]`")
    return Fields(code, code.read(operand.base, Type.I64))
