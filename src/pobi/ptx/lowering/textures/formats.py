"""Converts values to a surface's format, for `sust.p`."""

from functools import partial

from pobi.ir.builder import Builder, constant
from pobi.ir.flow import choose
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.textures.fields import GLOBAL, Fields
from pobi.ptx.texture_descriptor import Encoding


def store_formatted(code: Builder, descriptor: Fields, address: Value, values: list[Value]) -> None:
    """Write the channels that both the format and `values` have."""
    encoding, size, channels = descriptor.load_all("encoding", "channel_size", "channels")

    def store(type: Type) -> list[Value]:
        # Surplus values land on the last channel, before its own value does.
        for channel, value in reversed(list(enumerate(values))):
            place = code.op(Op.UMIN, code.op(Op.SUB, channels, 1), channel)
            at = code.op(Op.ADD, address, code.resize(code.op(Op.MUL, place, type.size), Type.I64))
            bits = value if type is Type.I32 else _narrow(code, value, encoding, type)
            code.emit(Op.STORE, [at, bits], attrs=GLOBAL)
        return []

    def store_narrow() -> list[Value]:
        return choose(code, code.op(Op.EQ, size, 1), partial(store, Type.I8), partial(store, Type.I16))

    choose(code, code.op(Op.EQ, size, 4), partial(store, Type.I32), store_narrow)


def _narrow(code: Builder, bits: Value, encoding: Value, type: Type) -> Value:
    """Values saturate, and normalised ones round to the nearest step."""
    number = code.bitcast(bits, Type.F32)
    unsigned_top, signed_top = type.all_ones, type.all_ones >> 1

    def clamp(value: Value, lowest: int, highest: int) -> Value:
        return code.op(Op.SMAX, code.op(Op.SMIN, value, highest), lowest)

    def steps(top: int) -> Value:
        scaled = code.op(Op.FROUND, code.op(Op.FMUL, number, constant(Type.F32, top)))
        return code.op(Op.FLOAT_TO_SINT, scaled, to=Type.I32)

    half = code.bitcast(code.op(Op.FCONVERT, number, to=Type.F16), Type.I16)
    results = {
        Encoding.SIGNED: clamp(bits, -signed_top - 1, signed_top),
        Encoding.FLOAT: code.resize(half, Type.I32),
        Encoding.UNSIGNED_NORMALIZED: clamp(steps(unsigned_top), 0, unsigned_top),
        Encoding.SIGNED_NORMALIZED: clamp(steps(signed_top), -signed_top, signed_top),
    }
    result = code.op(Op.UMIN, bits, unsigned_top)
    for case, value in results.items():
        result = code.op(Op.SELECT, code.op(Op.EQ, encoding, Const(Type.I32, case)), value, result)
    return code.resize(result, type)
