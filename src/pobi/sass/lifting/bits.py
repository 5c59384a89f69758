"""Moves, logic, shifts and fields of bits."""

from collections.abc import Sequence

from pobi.sass.instruction import File, Register
from pobi.sass.lifting.emitter import FALSE, TRUE, Emitter, NotLiftedError, rule

_PREDICATES = 7


@rule("ERRBAR", "BSSY", "BSYNC", "BREAK", "YIELD")
def _nothing(_: Emitter) -> None:
    """Where threads come together again is for each target to work out, but see `reunions.py`."""


@rule("MOV")
def _mov(code: Emitter) -> None:
    code.write("d", code.word("b"))


@rule("LEPC")
def _lepc(code: Emitter) -> None:
    """It gives the address that one of the driver's functions returns to, which nothing here needs."""
    code.write("d", [code.literal(0)] * 2)


@rule("SEL")
def _sel(code: Emitter) -> None:
    code.write("d", code.choose(code.truth("r"), code.word("a"), code.word("b")))


def _logic(code: Emitter, table: int, values: Sequence[str | bool], kind: str) -> str | bool:
    """`table` has a bit for each combination of the values, of which the first counts the most."""
    size = 1 << len(values)
    if table in (0, (1 << size) - 1):
        return bool(table)
    first, rest = values[0], values[1:]
    if_set, if_clear = table >> size // 2, table & (1 << size // 2) - 1
    if isinstance(first, bool) or if_set == if_clear:
        return _logic(code, if_set if first is True else if_clear, rest, kind)

    def op(name: str, *sources: str | bool) -> str:
        return code.op(f"{name}.{kind}", *map(str, sources), kind=kind)

    high, low = (_logic(code, each, rest, kind) for each in (if_set, if_clear))
    if isinstance(high, bool) and isinstance(low, bool):
        return high if high == low else first if high else op("not", first)
    if isinstance(high, bool):
        return op("or", first, low) if high else op("and", op("not", first), low)
    if isinstance(low, bool):
        return op("or", op("not", first), high) if low else op("and", first, high)
    if if_set ^ if_clear == (1 << size // 2) - 1:
        return op("xor", first, low)
    if if_set & if_clear in (if_set, if_clear):
        subset_is_low = if_set & if_clear == if_clear
        return (
            op("or", op("and", first, high), low)
            if subset_is_low
            else op("or", op("and", op("not", first), low), high)
        )
    return op("or", op("and", first, high), op("and", op("not", first), low))


@rule("LOP3")
def _lop3(code: Emitter) -> None:
    values = [False if code.is_zero(role) else code.word(role) for role in "abc"]
    result = _logic(code, code.instruction.number("table"), values, "b32")
    result = code.literal(-result) if isinstance(result, bool) else result
    code.write("d", result)
    if not code.is_zero("p"):
        combine = code.both if code.instruction.has("PAND") else code.either
        code.write("p", combine(code.test("setp.ne.b32", result, 0), code.truth("r")))


@rule("PLOP3", "PLOP3.SIGN")
def _plop3(code: Emitter) -> None:
    if code.instruction.name == "PLOP3":
        truths = list(map(code.truth, "rst"))
    else:
        truths = [code.test("setp.lt.s32", code.word(role), 0) for role in "abc"]
    values = [each == TRUE if each in (TRUE, FALSE) else each for each in truths]
    for role, table in (("p", "table"), ("q", "other table")):
        result = _logic(code, code.instruction.number(table), values, "pred")
        code.write(role, (TRUE if result else FALSE) if isinstance(result, bool) else result)


def _chosen_predicates(code: Emitter) -> list[tuple[Register, int]]:
    """Each with its place in the word."""
    if not isinstance(code.instruction.operands["b"].value, int):
        raise NotLiftedError("a mask that is not a number")
    is_uniform = code.instruction.register("a").file is File.UNIFORM
    file, mask = File.UNIFORM_PREDICATE if is_uniform else File.PREDICATE, code.instruction.number("b")
    first = 8 * code.instruction.number("byte")
    return [(Register(file, each), first + each) for each in range(_PREDICATES) if mask >> each & 1]


@rule("P2R")
def _p2r(code: Emitter) -> None:
    chosen = _chosen_predicates(code)
    mask = (code.instruction.number("b") & 0xFF) << 8 * code.instruction.number("byte")
    result = code.op("and.b32", code.word("a"), code.literal(~mask))
    for register, place in chosen:
        result = code.op("or.b32", result, code.op("selp.b32", 1 << place, 0, code.register(register)))
    code.write("d", result)


@rule("R2P")
def _r2p(code: Emitter) -> None:
    for register, place in _chosen_predicates(code):
        code.set_register(
            register, code.test("setp.ne.b32", code.op("and.b32", code.word("a"), 1 << place), 0)
        )


@rule("PRMT")
def _prmt(code: Emitter) -> None:
    mode = f".{code.modifier('mode').lower()}".rstrip(".")
    code.write("d", code.op(f"prmt.b32{mode}", code.word("a"), code.word("c"), code.number_or_word("b")))


@rule("SHF")
def _shf(code: Emitter) -> None:
    """It shifts the pair of `c` and `a`, and gives one word of the result."""
    type, is_left, is_high = (
        code.modifier("type").lower(),
        code.modifier("direction") == "L",
        code.instruction.has("HI"),
    )
    count, bits = code.word("b"), int(type[1:])
    if code.instruction.has("W"):
        count = code.op("and.b32", count, bits - 1)
    if is_left != is_high:
        result = (
            code.op("shl.b32", code.word("a"), count)
            if is_left
            else code.op(f"shr.{type[0]}32", code.word("c"), count)
        )
    elif bits == 32:
        result = code.op(f"shf.{'l' if is_left else 'r'}.clamp.b32", code.word("a"), code.word("c"), count)
    else:
        pair = code.join(code.word("a"), code.word("c"))
        result = code.split(code.op64("shl.b64" if is_left else f"shr.{type}", pair, count))[is_high]
    code.write("d", result)


def _clamping(code: Emitter) -> str:
    return "wrap" if code.instruction.has("W") else "clamp"


@rule("SGXT")
def _sgxt(code: Emitter) -> None:
    type = "u32" if code.instruction.has("U32") else "s32"
    code.write("d", code.op(f"szext.{_clamping(code)}.{type}", code.word("a"), code.word("b")))


@rule("BMSK")
def _bmsk(code: Emitter) -> None:
    code.write("d", code.op(f"bmsk.{_clamping(code)}.b32", code.word("a"), code.word("b")))


def _source(code: Emitter) -> str:
    return code.op("not.b32", code.word("b")) if code.is_negated("b") else code.word("b")


@rule("FLO")
def _flo(code: Emitter) -> None:
    type = "u32" if code.instruction.has("U32") else "s32"
    place = code.op(f"bfind{'.shiftamt' * code.instruction.has('SH')}.{type}", _source(code))
    code.write("d", place)
    code.write("p", code.test("setp.ne.s32", place, -1))


@rule("BREV", "POPC")
def _whole_word(code: Emitter) -> None:
    code.write("d", code.op(f"{code.instruction.name.lower()}.b32", _source(code)))
