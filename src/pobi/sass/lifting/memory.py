"""Loads, stores, atomic operations and fences."""

from pobi.sass.instruction import Constant
from pobi.sass.lifting.emitter import TRUE, Emitter, NotLiftedError, braces, rule

SHARED, STACK = "%shared", "%stack"  # hold the first address of each

_SPACES = {"G": ".global", "S": ".shared", "L": ".local", "": ""}
_SCOPES = {"CTA": "cta", "SM": "cta", "GPU": "gpu", "SYS": "sys"}
_WORDS = {"": 1, "64": 2, "128": 4}
_ATOMIC_TYPES = {"F16X2": "noftz.f16x2"}


def _space(code: Emitter) -> str:
    """The letter that ends its name, if any."""
    name = code.instruction.name.partition(".")[0]
    return "G" if name == "RED" else "S" if name == "LDSM" else name.removeprefix("ATOM")[-1:].strip("DT")


def address(code: Emitter, space: str, base: str = "a", offset: str = "offset", beyond: int = 0) -> str:
    instruction = code.instruction
    if space in ("S", "L"):
        value = code.op("mul.lo.s32", code.word(base), int(code.modifier("stride")[1:] or 1))
        value = code.op("add.s32", value, code.word("u")) if "u" in instruction.operands else value
        value = code.op("add.s32", value, SHARED) if space == "S" else value
    else:
        value = code.pair(base) if instruction.has("WIDE") else code.op64("cvt.u64.u32", code.word(base))
        value = code.op64("add.s64", value, code.pair("u")) if "u" in instruction.operands else value
    return f"[{value}+{instruction.number(offset) + beyond}]"


def _access(code: Emitter) -> tuple[str, int]:
    """What follows `ld` or `st`, and how many registers it has."""
    space, order, size = _space(code), code.modifier("order"), code.modifier("size")
    strength = f".relaxed.{_SCOPES[order]}" if order in _SCOPES else ".volatile" * code.is_volatile
    caching = ".nc" * (order == "CONSTANT" and space == "G")
    count = _WORDS.get(size, 1)
    type = f".{size.lower()}" if size not in _WORDS else f".v{count}.b32" if count > 1 else ".b32"
    return f"{strength}{_SPACES[space]}{caching}{type}", count


def _operand(values: list[str]) -> str:
    return braces(values) if len(values) > 1 else values[0]


@rule("LD", "LDG", "LDS", "LDL")
def _load(code: Emitter) -> None:
    """A global load may have a second condition, and gives zeros without it."""
    suffix, count = _access(code)
    results = [code.temporary() for _ in range(count)]
    condition = code.truth("r") if "r" in code.instruction.operands else TRUE
    code.effect(f"ld{suffix} {_operand(results)}, {address(code, _space(code))}", condition)
    code.write("d", [code.choose(condition, each, "0") for each in results])


@rule("ST", "STG", "STS", "STL")
def _store(code: Emitter) -> None:
    suffix, count = _access(code)
    code.effect(f"st{suffix} {address(code, _space(code))}, {_operand(code.words('b', count))}")


@rule("LDC")
def _ldc(code: Emitter) -> None:
    place, size = code.instruction.operands["b"].value, code.modifier("size")
    assert isinstance(place, Constant)
    index = code.word("a") if "a" in code.instruction.operands and not code.is_zero("a") else None
    if size in _WORDS:
        offsets = range(place.offset, place.offset + 4 * _WORDS[size], 4)
        code.write("d", [code.banks.read(place.bank, offset, "b32", index) for offset in offsets])
    else:
        code.write("d", code.banks.read(place.bank, place.offset, size.lower(), index))


def _atomic_prefix(code: Emitter) -> str:
    return f".relaxed.{_SCOPES.get(code.modifier('order'), 'cta')}{_SPACES[_space(code)]}"


def _value(code: Emitter, role: str, is_wide: bool) -> str:
    return code.pair(role) if is_wide else code.word(role)


def _write_atomic(code: Emitter, result: str, is_wide: bool) -> None:
    code.write_pair("d", result) if is_wide else code.write("d", result)
    if "p" in code.instruction.operands:  # it says that the hardware could do it in that kind of memory
        code.write("p", TRUE)


@rule("ATOM", "ATOMG", "ATOMS", "RED")
def _atomic(code: Emitter) -> None:
    combine, type = code.modifier("combine").lower(), code.modifier("type")
    is_wide = type.endswith("64")
    spelled = (
        f"b{type[1:]}" if combine in ("and", "or", "xor", "exch") else _ATOMIC_TYPES.get(type, type.lower())
    )
    opcode = f"{_atomic_prefix(code)}.{combine}.{'u64' if (combine, type) == ('add', 'S64') else spelled}"
    operands = f"{address(code, _space(code))}, {_value(code, 'b', is_wide)}"
    if code.instruction.name == "RED":
        return code.effect(f"red{opcode} {operands}")
    result = code.temporary("b64" if is_wide else "b32")
    code.effect(f"atom{opcode} {result}, {operands}")
    return _write_atomic(code, result, is_wide)


@rule("ATOM.CAS", "ATOMG.CAS", "ATOMS.CAS")
def _compare_and_swap(code: Emitter) -> None:
    """`CAST` gives whether it stored, in place of the old value."""
    is_wide = code.modifier("type").endswith("64")
    kind = "b64" if is_wide else "b32"
    old, expected = code.temporary(kind), _value(code, "b", is_wide)
    operands = f"{address(code, _space(code))}, {expected}, {_value(code, 'c', is_wide)}"
    code.effect(f"atom{_atomic_prefix(code)}.cas.{kind} {old}, {operands}")
    if code.instruction.has("cast"):
        old = code.op(f"selp.{kind}", 1, 0, code.test(f"setp.eq.{kind}", old, expected), kind=kind)
    _write_atomic(code, old, is_wide)


@rule("ATOM.TALLY", "ATOMS.TALLY")
def _tally(code: Emitter) -> None:
    if code.modifier("tally") == "ARRIVE":
        state = _arrive(code, _space(code))
        return _write_atomic(code, code.join(*state), is_wide=True)
    if not code.is_zero("d"):
        raise NotLiftedError("a result")
    code.effect(f"red{_atomic_prefix(code)}.add.u32 {address(code, _space(code))}, 1")
    return _write_atomic(code, code.literal(0), is_wide=False)


@rule("ARRIVES")
def _arrive_after_copies(code: Emitter) -> None:
    _arrive(code, "S")


def _arrive(code: Emitter, space: str) -> tuple[str, str]:
    """Returns an mbarrier's old words. The low one is 2**30 less the arrivals that a phase takes. The
    high one has the phase in its top bit, and below that 2**31 less the arrivals that are pending."""
    low_place, high_place = (address(code, space, beyond=offset) for offset in (0, 4))
    add, again = f"atom.acq_rel.cta{_SPACES[space]}.add.u32", f"$A{code.temporary()[1:]}"
    low, high, step = code.temporary(), code.temporary(), code.literal(1)
    code.effect(f"ld.relaxed.cta{_SPACES[space]}.b32 {low}, {low_place}")
    code.effect(f"{add} {high}, {high_place}, 1")
    # The thread that ends a phase starts the next, which those who have arrived meanwhile may end at once.
    before = code.op("mov.b32", high)
    code.raw(f"{again}:")
    has_ended = code.test("setp.eq.b32", code.op("and.b32", code.op("add.s32", before, step), 0x7FFFFFFF), 0)
    code.effect(f"ld.relaxed.cta{_SPACES[space]}.b32 {step}, {low_place}", has_ended)
    code.emit(f"add.s32 {step}, {step}, {1 << 30}")
    code.effect(f"{add} {before}, {high_place}, {step}", has_ended)
    code.effect(f"bra {again}", has_ended)
    return low, high


@rule("LDGSTS")
def _copy(code: Emitter) -> None:
    """Without `r` it writes zeros. With `ZFILL`, the low bits of the source count the zeros at the end."""
    if code.modifier("size") not in _WORDS or not code.instruction.has("WIDE"):
        raise NotLiftedError("such a size")
    size = 4 * _WORDS[code.modifier("size")]
    source, count = (
        code.op64("add.s64", code.pair("a"), code.instruction.number("offset")),
        code.literal(size),
    )
    if code.instruction.has("ZFILL"):
        count = code.op("sub.s32", count, code.op("and.b32", code.split(source)[0], size - 1))
        source = code.op64("and.b64", source, -size)
    count = code.choose(code.truth("r"), count, "0")
    code.effect(
        f"cp.async.ca.shared.global {address(code, 'S', 'b', 'shared offset')}, [{source}], {size}, {count}"
    )


@rule("QSPC")
def _qspc(code: Emitter) -> None:
    if not code.instruction.has("WIDE"):
        raise NotLiftedError("an address of 32 bits")
    pointer = code.op64("add.s64", code.pair("a"), code.instruction.number("offset"))
    result = code.test(f"isspacep{_SPACES[code.modifier('space')]}", pointer)
    code.write("p", result)
    code.write("d", code.choose(result, code.literal(-1), code.literal(0)))


@rule("MEMBAR")
def _membar(code: Emitter) -> None:
    code.effect(
        f"fence.{'sc' if code.modifier('kind') == 'SC' else 'acq_rel'}.{_SCOPES[code.modifier('scope')]}"
    )


@rule("CCTL")
def _cctl(code: Emitter) -> None:
    """Emptying the cache is how a load acquires. The rest are hints."""
    if code.modifier("action") == "IVALL":
        code.effect("fence.acq_rel.gpu")


@rule("LDGDEPBAR", "DEPBAR")
def _wait_for_copies(_: Emitter) -> None:
    """pobi does each asynchronous copy at once."""
