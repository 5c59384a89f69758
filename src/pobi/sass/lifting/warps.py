"""What threads do together, and what they know of themselves.

The hardware's warp operations name no threads: they work on those that are there. Where PTX named some, ptxas
has put a `WARPSYNC` before the operation, and then its mask is used.
"""

from pobi.sass.lifting.emitter import Emitter, NotLiftedError, rule
from pobi.sass.lifting.memory import STACK

WARP_OPERATIONS = ("SHFL", "VOTE", "MATCH", "REDUX")

_CONVERGENCE_BARRIERS = 16
CONVERGENCE_DECLARATION = f".reg .b32 %converging<{_CONVERGENCE_BARRIERS}>;"

_VIRTUAL_ID, _STACK_LIMIT, _ZERO = 0x03, 0x37, 0xFF
_SPECIALS = {0x00: "laneid", 0x43: "smid"}
_SPECIALS |= {0x21 + axis: f"tid.{name}" for axis, name in enumerate("xyz")}
_SPECIALS |= {0x25 + axis: f"ctaid.{name}" for axis, name in enumerate("xyz")}
_SPECIALS |= {0x38 + place: f"lanemask_{name}" for place, name in enumerate(("eq", "lt", "le", "gt", "ge"))}
_COUNTERS = {0x50: "clock64", 0x52: "globaltimer"}  # the next number is the high word


def _mask(code: Emitter) -> str:
    return code.mask or _threads_present(code)


def _threads_present(code: Emitter) -> str:
    mask = code.temporary()
    code.effect(f"activemask.b32 {mask}")
    return mask


def _together(code: Emitter, opcode: str, *sources: str, kind: str = "b32") -> str:
    result = code.temporary(kind)
    code.effect(f"{opcode} {', '.join([result, *sources, _mask(code)])}")
    return result


def threads_to_meet(code: Emitter) -> str:
    return code.op("not.b32", code.word("b")) if code.is_negated("b") else code.word("b")


@rule("WARPSYNC")
def _warpsync(code: Emitter) -> None:
    code.effect(f"bar.warp.sync {threads_to_meet(code)}")


@rule("NOP")
def _nop(code: Emitter) -> None:
    """Where ptxas knows that the threads are together, this is all that is left of `__syncwarp`."""
    code.effect(f"bar.warp.sync {_threads_present(code)}")


def reunite(code: Emitter) -> None:
    """For the convergence barriers that `reunions.py` chooses. A thread that breaks out waits there too."""
    threads, condition = f"%converging{code.instruction.number('barrier')}", code.truth("r")
    code.effect(
        f"activemask.b32 {threads}" if code.instruction.name == "BSSY" else f"bar.warp.sync {threads}",
        condition,
    )


@rule("BMOV")
def _bmov(code: Emitter) -> None:
    """A function saves its caller's convergence barriers. Nothing needs what higher numbers hold."""
    number = code.instruction.number("barrier")
    threads = f"%converging{number}" if number < _CONVERGENCE_BARRIERS else code.literal(0)
    if "d" in code.instruction.operands:
        code.write("d", code.op("mov.b32", threads))
    else:
        code.effect(f"mov.b32 {threads}, {code.word('b')}")


@rule("SHFL")
def _shfl(code: Emitter) -> None:
    result, is_inside = code.temporary(), code.temporary("pred")
    sources = ", ".join([*map(code.word, "abc"), _mask(code)])
    code.effect(f"shfl.sync.{code.modifier('mode').lower()}.b32 {result}|{is_inside}, {sources}")
    code.write("d", result)
    code.write("p", is_inside)


@rule("VOTE")
def _vote(code: Emitter) -> None:
    truth = code.truth("r")
    if not code.is_zero("d"):
        is_everyone = code.is_zero("r") and not code.is_negated("r") and not code.mask
        code.write("d", _mask(code) if is_everyone else _together(code, "vote.sync.ballot.b32", truth))
    if not code.is_zero("p"):
        mode = code.modifier("mode").lower().replace("eq", "uni")
        code.write("p", _together(code, f"vote.sync.{mode}.pred", truth, kind="pred"))


@rule("MATCH")
def _match(code: Emitter) -> None:
    kind, value = ("b64", code.pair("a")) if code.instruction.has("U64") else ("b32", code.word("a"))
    result = _together(code, f"match.{code.modifier('mode').lower()}.sync.{kind}", value)
    code.write("d", result)
    code.write("p", code.test("setp.ne.b32", result, 0))


@rule("REDUX")
def _redux(code: Emitter) -> None:
    combine = code.modifier("combine").lower().replace("sum", "add")
    type = "b32" if combine in ("and", "or", "xor") else "s32" if code.instruction.has("S32") else "u32"
    code.write("d", _together(code, f"redux.sync.{combine}.{type}", code.word("a")))


@rule("R2UR")
def _r2ur(code: Emitter) -> None:
    """`p` says whether the threads differ."""
    code.write("d", code.word("a"))
    if not code.is_zero("p"):
        code.write("p", code.test("setp.eq.b32", _together(code, "match.all.sync.b32", code.word("a")), 0))


@rule("BAR")
def _bar(code: Emitter) -> None:
    instruction, mode = code.instruction, code.modifier("mode")
    if "both" in instruction.operands:
        operands = [code.op("and.b32", code.word("both"), 15), code.op("bfe.u32", code.word("both"), 4, 12)]
    else:
        operands = [code.number_or_word(role) for role in ("name", "count")[: 2 - code.is_zero("count")]]
    # Without a WARPSYNC before it, ptxas has shown that the warp is whole.
    aligned = ".aligned" if operands == ["0"] and not code.mask else ""
    if mode != "RED":
        return code.effect(f"barrier.{'sync' if mode == 'SYNC' else 'arrive'}{aligned} {', '.join(operands)}")
    combine = code.modifier("combine").lower()
    result, type = ("%counted", "u32") if combine == "popc" else ("%agreed", "pred")
    return code.effect(
        f"barrier.red.{combine}{aligned}.{type} {', '.join([result, *operands, code.truth('r')])}"
    )


@rule("B2R")
def _b2r(code: Emitter) -> None:
    code.write("d", code.op("mov.b32", "%counted"))
    code.write("p", code.test("mov.pred", "%agreed"))


@rule("NANOSLEEP")
def _nanosleep(code: Emitter) -> None:
    code.effect(f"nanosleep.u32 {code.word('b')}")


@rule("S2R")
def _s2r(code: Emitter) -> None:
    number, count = code.instruction.number("special"), 1 + code.instruction.has("64")
    if number == _ZERO:
        code.write("d", [code.literal(0)] * count)
    elif number & ~1 in _COUNTERS:
        code.write("d", code.split(code.op64("mov.u64", f"%{_COUNTERS[number & ~1]}"))[number & 1 :][:count])
    elif number == _VIRTUAL_ID and count == 1:  # compiled code takes only the warp's number out of it
        code.write(
            "d", code.op("mad.lo.u32", code.op("mov.u32", "%warpid"), 256, code.op("mov.u32", "%laneid"))
        )
    elif number == _STACK_LIMIT and count == 1:
        code.write("d", code.op("mov.b32", STACK))
    elif number in _SPECIALS and count == 1:
        code.write("d", code.op("mov.u32", f"%{_SPECIALS[number]}"))
    else:
        raise NotLiftedError(f"special register {number:#x}")
