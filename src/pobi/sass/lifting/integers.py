"""Integer arithmetic. `ir/passes/join_pairs.py` knows the forms in which carries are written here."""

from collections.abc import Sequence
from functools import reduce

from pobi.sass.lifting.emitter import FALSE, TRUE, Emitter, NotLiftedError, rule

Term = tuple[str, bool]  # a value, and whether it is negated


def _type(code: Emitter) -> str:
    return "u32" if code.instruction.has("U32") else "s32"


def _terms(code: Emitter, roles: str) -> list[Term]:
    return [
        (code.word(role), code.is_negated(role))
        for role in roles
        if not code.is_zero(role) or code.is_negated(role)
    ]


def _carries_in(code: Emitter) -> list[str]:
    """Without `X`, the fields for them mean nothing."""
    roles = [role for role in "rs" if role in code.instruction.operands and code.instruction.has("X")]
    return [code.op("selp.b32", 1, 0, truth) for truth in map(code.truth, roles) if truth != FALSE]


def _add(code: Emitter, terms: Sequence[Term]) -> None:
    """A negated term is its bits inverted, plus one. With `X` the one is left to the carry from below."""
    outputs = [role for role in "pq" if role in code.instruction.operands and not code.is_zero(role)]
    is_extended, carries = code.instruction.has("X"), _carries_in(code)
    if not outputs and not is_extended:
        added = [value for value, is_negated in terms if not is_negated] or [code.literal(0)]
        total = reduce(lambda a, b: code.op("add.s32", a, b), added)
        for value in (value for value, is_negated in terms if is_negated):
            total = code.op("sub.s32", total, value)
        return code.write("d", total)
    values = [code.op("not.b32", value) if is_negated else value for value, is_negated in terms] + carries
    if not outputs:
        return code.write("d", reduce(lambda a, b: code.op("add.s32", a, b), values or [code.literal(0)]))
    wide = [code.op64("cvt.u64.u32", value) for value in values or [code.literal(0)]]
    total = reduce(lambda a, b: code.op64("add.s64", a, b), wide)
    if ones := sum(is_negated and not is_extended for _, is_negated in terms):
        total = code.op64("add.s64", total, ones)
    code.write("d", code.op("cvt.u32.u64", total))
    for role in outputs:
        code.write(role, code.test("setp.ge.u64", total, (1 if role == "p" else 2) << 32))


@rule("IADD3")
def _iadd3(code: Emitter) -> None:
    _add(code, _terms(code, "abc"))


@rule("LEA")
def _lea(code: Emitter) -> None:
    value, shift, has = code.word("a"), code.instruction.number("shift"), code.instruction.has
    if not has("HI"):
        shifted = code.op("shl.b32", value, shift)
    elif has("SX32") or code.is_zero("c"):
        shifted = code.op("shr.s32" if has("SX32") else "shr.u32", value, 32 - shift)
    else:
        shifted = code.split(code.op64("shl.b64", code.join(value, code.word("c")), shift))[1]
    _add(code, [(shifted, code.is_negated("a")), *_terms(code, "b")])


@rule("IMAD")
def _imad(code: Emitter) -> None:
    if code.is_negated("a") or code.is_negated("b"):
        raise NotLiftedError("a negated factor")
    is_move = code.is_zero("a") or code.is_zero("b")
    product = [] if is_move else [(code.op("mul.lo.s32", code.word("a"), code.word("b")), False)]
    _add(code, product + _terms(code, "c"))


@rule("IMAD.WIDE", "IMAD.HI")
def _wide_imad(code: Emitter) -> None:
    if code.is_negated("a") or code.is_negated("b"):
        raise NotLiftedError("a negated factor")
    total = code.op64(f"mul.wide.{_type(code)}", code.word("a"), code.word("b"))
    addends = [] if code.is_zero("c") and not code.is_negated("c") else [code.pair("c")]
    if code.is_negated("c"):
        addends = [code.op64("not.b64", addends[0]), *([] if code.instruction.has("X") else ["1"])]
    carry = FALSE
    for addend in [*addends, *(code.op64("cvt.u64.u32", each) for each in _carries_in(code))]:
        before, total = total, code.op64("add.s64", total, addend)
        carry = FALSE if code.is_zero("p") else code.either(carry, code.test("setp.lt.u64", total, before))
    code.write("p", carry)
    code.write("d", code.split(total)[code.instruction.name == "IMAD.HI" :])


@rule("ISETP")
def _isetp(code: Emitter) -> None:
    """With `EX` these are the high words, and `s` is the result for the low ones."""
    test, a, b = code.modifier("test").lower(), code.word("a"), code.word("b")
    result = {"f": FALSE, "t": TRUE}.get(test) or code.test(f"setp.{test}.{_type(code)}", a, b)
    if code.instruction.has("EX"):
        result = code.choose_truth(code.test("setp.eq.b32", a, b), code.truth("s"), result)
    code.write_test(result)


@rule("IABS")
def _iabs(code: Emitter) -> None:
    code.write("d", code.op("abs.s32", code.word("b")))


@rule("IMNMX")
def _imnmx(code: Emitter) -> None:
    least, most = (
        code.op(f"{name}.{_type(code)}", code.word("a"), code.word("b")) for name in ("min", "max")
    )
    code.write("d", code.choose(code.truth("r"), least, most))


@rule("VABSDIFF")
def _vabsdiff(code: Emitter) -> None:
    if not code.is_zero("p"):
        raise NotLiftedError("a carry")
    code.write("d", code.op(f"sad.{_type(code)}", *map(code.word, "abc")))


@rule("VABSDIFF4")
def _vabsdiff4(code: Emitter) -> None:
    if not code.is_zero("p") or not (code.instruction.has("ACC") or code.is_zero("c")):
        raise NotLiftedError("a carry, or a merge")
    opcode = f"vabsdiff4.u32.{_type(code)}.{_type(code)}{'.add' * code.instruction.has('ACC')}"
    code.write("d", code.op(opcode, *map(code.word, "abc")))


@rule("IDP")
def _idp(code: Emitter) -> None:
    a, b = (code.modifier(role).lower() for role in "ab")
    code.write("d", code.op(f"dp{code.modifier('shape').lower()}.{a}32.{b}32", *map(code.word, "abc")))


@rule("I2I")
def _i2i(code: Emitter) -> None:
    code.write("d", code.op(f"cvt.sat.{code.modifier('to').lower()}.s32", code.word("b")))


@rule("I2IP")
def _i2ip(code: Emitter) -> None:
    to = code.modifier("to").lower()
    if not to.endswith("16"):
        code.write("d", code.op(f"cvt.pack.sat.{to}.s32.b32", *map(code.word, "abc")))
    else:
        code.write("d", code.op(f"cvt.pack.sat.{to}.s32", *map(code.word, "ab")))
