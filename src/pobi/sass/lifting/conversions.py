"""Conversions among floats and integers."""

from pobi.sass.lifting import floats
from pobi.sass.lifting.emitter import Emitter, NotLiftedError, rule

_TO_WHOLE = {"": "rni", "FLOOR": "rmi", "CEIL": "rpi", "TRUNC": "rzi"}


def _bits(type: str) -> int:
    return int(type.lstrip("bfsu"))


def _types(code: Emitter) -> tuple[str, str]:
    return code.modifier("to").lower(), code.modifier("from").lower()


def _float_source(code: Emitter, type: str) -> str:
    halves = code.instruction.operands["b"].halves
    if halves > (_bits(type) == 16):
        raise NotLiftedError("a part of a register that it does not have")
    if _bits(type) == 16:
        return code.split(floats.signed(code, "b", code.word("b"), f"{type}x2"), "b16")[halves]
    return floats.double(code, "b") if type == "f64" else floats.single(code, "b")


def _convert(code: Emitter, opcode: str, to: str, value: str) -> None:
    if _bits(to) == 64:
        code.write_pair("d", code.op64(opcode, value))
    elif to.endswith("f16"):
        code.write("d", code.op("cvt.u32.u16", code.op(opcode, value, kind="b16")))
    else:
        code.write("d", code.op(opcode, value))


def _flush(code: Emitter, *types: str) -> str:
    return code.suffix("FTZ") if "f32" in types else ""


@rule("F2F")
def _f2f(code: Emitter) -> None:
    to, source = _types(code)
    rounding = f".{floats.rounding(code)}" if _bits(to) < _bits(source) else ""
    _convert(code, f"cvt{rounding}{_flush(code, to, source)}.{to}.{source}", to, _float_source(code, source))


@rule("F2I", "FRND")
def _to_whole(code: Emitter) -> None:
    to, source = _types(code)
    opcode = f"cvt.{_TO_WHOLE[code.modifier('rounding')]}{_flush(code, source)}.{to}.{source}"
    _convert(code, opcode, to, _float_source(code, source))


@rule("I2F")
def _i2f(code: Emitter) -> None:
    to, source = _types(code)
    shift = _bits(source) * code.instruction.operands["b"].halves
    if shift >= 32:
        raise NotLiftedError("a part of a register that it does not have")
    value = code.pair("b") if _bits(source) == 64 else code.op("shr.u32", code.word("b"), shift)
    _convert(code, f"cvt.{floats.rounding(code)}.{to}.{source}", to, value)


@rule("F2FP")
def _f2fp(code: Emitter) -> None:
    if code.instruction.has("MERGE_C"):
        raise NotLiftedError("a merge")
    opcode = (
        f"cvt.{floats.rounding(code)}{code.suffix('RELU', 'SATFINITE')}.{code.modifier('to').lower()}x2.f32"
    )
    code.write("d", code.op(opcode, floats.single(code, "a"), floats.single(code, "b")))
