"""Arithmetic on floats and doubles, and the special-function unit."""

import math
import struct

from pobi.sass.lifting.emitter import FALSE, TRUE, Emitter, NotLiftedError, rule

_ROUNDINGS = {"": "rn", "RM": "rm", "RP": "rp", "RZ": "rz"}
_SCALES = {"D8": 1 / 8, "D4": 1 / 4, "D2": 1 / 2, "M2": 2, "M4": 4, "M8": 8}
_OPCODES = {"ADD": "add", "MUL": "mul", "FMA": "fma"}


def rounding(code: Emitter) -> str:
    return _ROUNDINGS[code.modifier("rounding")]


def signed(code: Emitter, role: str, value: str, type: str) -> str:
    """The value, with the operand's modifiers."""
    operand, kind = code.instruction.operands[role], "b64" if type == "f64" else "b32"
    value = code.op(f"abs.{type}", value, kind=kind) if operand.is_absolute else value
    return code.op(f"neg.{type}", value, kind=kind) if operand.is_negated else value


def single(code: Emitter, role: str) -> str:
    return signed(code, role, code.word(role), "f32")


def double(code: Emitter, role: str) -> str:
    """A number in the instruction is a double's high word."""
    is_number = isinstance(code.instruction.operands[role].value, int)
    return signed(
        code, role, code.join(code.literal(0), code.word(role)) if is_number else code.pair(role), "f64"
    )


def sources(code: Emitter) -> list[str]:
    return [role for role in "abc" if role in code.instruction.operands]


def _float_literal(code: Emitter, number: float) -> str:
    return code.literal(int.from_bytes(struct.pack("<f", number), "little"))


@rule("FADD", "FMUL", "FFMA")
def _single_arithmetic(code: Emitter) -> None:
    values = [single(code, role) for role in sources(code)]
    if scale := code.modifier("scale"):
        # The hardware rounds only once. A double holds the exact product, and so does the same.
        wide = [
            code.op64(f"cvt{code.suffix('FTZ')}.f64.f32", each)
            for each in [*values, _float_literal(code, _SCALES[scale])]
        ]
        product = code.op64("mul.rn.f64", code.op64("mul.rn.f64", wide[0], wide[1]), wide[2])
        return code.write("d", code.op(f"cvt.{rounding(code)}{code.suffix('FTZ', 'SAT')}.f32.f64", product))
    opcode = f"{_OPCODES[code.instruction.name[1:]]}.{rounding(code)}{code.suffix('FTZ', 'SAT')}.f32"
    return code.write("d", code.op(opcode, *values))


@rule("DADD", "DMUL", "DFMA")
def _double_arithmetic(code: Emitter) -> None:
    opcode = f"{_OPCODES[code.instruction.name[1:]]}.{rounding(code)}.f64"
    code.write_pair("d", code.op64(opcode, *(double(code, role) for role in sources(code))))


@rule("FSEL")
def _fsel(code: Emitter) -> None:
    chosen = code.choose(code.truth("r"), single(code, "a"), single(code, "b"))
    code.write("d", code.op("cvt.ftz.f32.f32", chosen) if code.instruction.has("FTZ") else chosen)


def extreme(code: Emitter, a: str, b: str, type: str) -> str:
    """The lesser if `r` holds, and else the greater."""
    has = code.instruction.has
    suffix = f"{code.suffix('FTZ')}{'.NaN' * has('NAN')}{'.xorsign.abs' * has('XORSIGN')}.{type}"
    return code.choose(code.truth("r"), code.op(f"min{suffix}", a, b), code.op(f"max{suffix}", a, b))


@rule("FMNMX")
def _fmnmx(code: Emitter) -> None:
    code.write("d", extreme(code, single(code, "a"), single(code, "b"), "f32"))


def compare(code: Emitter, a: str, b: str, type: str) -> str:
    test = code.modifier("test").lower()
    return {"f": FALSE, "t": TRUE}.get(test) or code.test(f"setp.{test}{code.suffix('FTZ')}.{type}", a, b)


@rule("FSETP")
def _fsetp(code: Emitter) -> None:
    code.write_test(compare(code, single(code, "a"), single(code, "b"), "f32"))


@rule("FSET")
def _fset(code: Emitter) -> None:
    holds = code.combined(compare(code, single(code, "a"), single(code, "b"), "f32"))
    code.write("d", code.choose(holds, _float_literal(code, 1), code.literal(0)))


@rule("DSETP")
def _dsetp(code: Emitter) -> None:
    """For a minimum or a maximum, `p` says whether it is `a`, and `q` whether both are NaN."""
    a, b, test = double(code, "a"), double(code, "b"), code.modifier("test").lower()
    if test not in ("min", "max"):
        return code.write_test(compare(code, a, b, "f64"))
    are_nan = [code.test("setp.nan.f64", each, each) for each in (a, b)]
    is_first = code.test("setp.eq.b64", code.op64(f"{test}.f64", a, b), a)
    code.write("p", code.combined(code.both(is_first, code.negation(are_nan[0]))))
    return code.write("q", code.combined(code.both(*are_nan)))


@rule("FCHK")
def _fchk(code: Emitter) -> None:
    """Whether a division needs the slow routine. Each is sent there, and `divisions.py` replaces that."""
    predicate = code.instruction.register("p")
    code.effect(f"mov.b32 %dividend{predicate.number or 0}, {single(code, 'a')}")
    code.effect(f"mov.b32 %divisor{predicate.number or 0}, {single(code, 'b')}")
    code.write("p", TRUE)


@rule("MUFU")
def _mufu(code: Emitter) -> None:
    function, operand = code.modifier("function").lower(), code.instruction.operands["b"]
    if code.instruction.has("F16"):
        if function not in ("ex2", "tanh") or operand.halves > 1:
            raise NotLiftedError(f"{function} on halves")
        half = code.split(signed(code, "b", code.word("b"), "f16x2"), "b16")[operand.halves]
        return code.write("d", code.op("cvt.u32.u16", code.op(f"{function}.approx.f16", half, kind="b16")))
    value = single(code, "b")
    if function.endswith("64h"):
        opcode = f"{'rcp' if function == 'rcp64h' else 'rsqrt'}.approx.ftz.f64"
        return code.write("d", code.split(code.op64(opcode, code.join(code.literal(0), value)))[1])
    if function in ("sin", "cos"):  # it takes turns, and not radians
        turns = code.op("sub.rn.f32", value, code.op("cvt.rni.f32.f32", value))
        value = code.op("mul.rn.f32", turns, _float_literal(code, math.tau))
    name = {"rsq": "rsqrt"}.get(function, function)
    return code.write("d", code.op(f"{name}.approx{'.ftz' * (function != 'tanh')}.f32", value))
