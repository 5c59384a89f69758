"""Arithmetic on pairs of halves or of bfloat16."""

from pobi.sass.lifting import floats
from pobi.sass.lifting.emitter import Emitter, NotLiftedError, rule

_AS_FLOAT, _LOW_TWICE, _HIGH_TWICE = 1, 2, 3  # the values of `Operand.halves`; 0 is the pair as it is


def _type(code: Emitter) -> str:
    return "bf16x2" if code.instruction.has("BF16") else "f16x2"


def _pair(code: Emitter, role: str) -> str:
    value, halves = code.word(role), code.instruction.operands[role].halves
    if halves == _AS_FLOAT:
        raise NotLiftedError("a float among halves")
    if halves:
        half = code.split(value, "b16")[halves == _HIGH_TWICE]
        value = code.op("mov.b32", f"{{{half}, {half}}}")
    return floats.signed(code, role, value, _type(code))


def _is_negative_zero(code: Emitter, role: str) -> bool:
    return code.is_zero(role) and code.is_negated(role)


@rule("HADD2", "HMUL2", "HFMA2")
def _arithmetic(code: Emitter) -> None:
    name, flags = code.instruction.name[1:-1].lower(), code.suffix("FTZ", "SAT", "RELU")
    if name == "fma" and _is_negative_zero(code, "a") and code.is_zero("b") and not flags:
        return code.write("d", _pair(code, "c"))  # ptxas loads constants like this
    values = [_pair(code, role) for role in floats.sources(code)]
    if not code.instruction.has("F32"):
        return code.write("d", code.op(f"{name}.rn{flags}.{_type(code)}", *values))
    if code.instruction.has("FTZ"):
        raise NotLiftedError("a flushing sum of halves that is a float")
    a, b = (code.op("cvt.f32.f16", code.split(value, "b16")[0]) for value in values)
    is_conversion = not flags and _is_negative_zero(code, "a")
    return code.write("d", b if is_conversion else code.op(f"add.rn{flags}.f32", a, b))


@rule("HMNMX2")
def _extreme(code: Emitter) -> None:
    code.write("d", floats.extreme(code, _pair(code, "a"), _pair(code, "b"), _type(code)))


def _tests(code: Emitter) -> list[str]:
    a, b = (code.split(_pair(code, role), "b16") for role in "ab")
    return [floats.compare(code, first, second, "f16") for first, second in zip(a, b, strict=True)]


@rule("HSETP2")
def _hsetp2(code: Emitter) -> None:
    low, high = _tests(code)
    if code.instruction.has("H_AND"):
        return code.write_test(code.both(low, high))
    code.write("p", code.combined(low))
    return code.write("q", code.combined(high))


@rule("HSET2")
def _hset2(code: Emitter) -> None:
    bits = 0x3C00 if code.instruction.has("BF") else 0xFFFF
    low, high = (code.op("selp.b16", bits, 0, code.combined(each), kind="b16") for each in _tests(code))
    code.write("d", code.op("mov.b32", f"{{{low}, {high}}}"))
