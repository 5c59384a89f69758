"""The fields that tables of instructions are written with, and the decoding of one instruction.

Every bit that is set must belong to a field, and every field must have a value that it knows. So an encoding
that a table does not describe is refused, and never taken for its nearest relative.
"""

import struct
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from pobi.sass.instruction import SIZE, Constant, File, Instruction, Operand, Register

_SCHEDULING = 105  # the bits from here on only say when the instruction may issue
_MEANINGFUL = (1 << _SCHEDULING) - 1
_UNIFORM_FILES = {File.GENERAL: File.UNIFORM, File.PREDICATE: File.UNIFORM_PREDICATE}
_WIDTHS = {File.GENERAL: 8, File.UNIFORM: 6, File.PREDICATE: 3, File.UNIFORM_PREDICATE: 3}

# Bits 9 to 11 of an arithmetic instruction say what bits 32 to 63 hold, and whether that is b or c.
_IN_B = {1: "register", 4: "number", 5: "constant", 6: "uniform"}
_IN_C = {2: "number", 3: "constant", 7: "uniform"}


class UnknownEncodingError(Exception):
    pass


class Decoding:
    def __init__(self, word: int, offset: int, name: str, is_uniform: bool) -> None:
        self._word, self._unread, self.is_uniform = word, word & _MEANINGFUL, is_uniform
        self.form = self.bits(0, 12) >> 9
        guard = Operand(self.register(File.PREDICATE, 12), bool(self.bits(15)))
        self.instruction = Instruction(offset, name, guard)

    def bits(self, first: int, count: int = 1) -> int:
        mask = (1 << count) - 1
        self._unread &= ~(mask << first)
        return self._word >> first & mask

    def signed(self, first: int, count: int) -> int:
        value = self.bits(first, count)
        return value - (value >> (count - 1) << count)

    def register(self, file: File, first: int) -> Register:
        """An instruction of the uniform unit has uniform registers where the others have plain ones."""
        file = _UNIFORM_FILES.get(file, file) if self.is_uniform else file
        number = self.bits(first, _WIDTHS[file])
        return Register(file, None if number == (1 << _WIDTHS[file]) - 1 else number)

    def finish(self) -> Instruction:
        if self._unread:
            places = [place for place in range(_SCHEDULING) if self._unread >> place & 1]
            raise UnknownEncodingError(f"bit {', '.join(map(str, places))} of {self.instruction.name}")
        return self.instruction


Field = Callable[[Decoding], None]


class Entry(NamedTuple):
    name: str
    fields: Sequence[Field]
    is_uniform: bool = False


Table = Mapping[int, Entry]  # by the low 12 bits


def decode(table: Table, word: int, offset: int) -> Instruction:
    entry = table.get(word & 0xFFF)
    if entry is None:
        raise UnknownEncodingError(f"opcode {word & 0xFFF:#x}")
    decoding = Decoding(word, offset, entry.name, entry.is_uniform)
    for field in entry.fields:
        field(decoding)
    return decoding.finish()


def distinct_words(code: memoryview, known: Container[int]) -> list[tuple[int, int]]:
    """The first offset of each instruction that is not among the known ones, whatever its scheduling."""
    firsts: dict[int, int] = {}
    for place, (low, high) in enumerate(struct.iter_unpack("<QQ", code[: len(code) - len(code) % SIZE])):
        if (word := (high << 64 | low) & _MEANINGFUL) not in known:
            firsts.setdefault(word, place * SIZE)
    return [(offset, word) for word, offset in firsts.items()]


def operand(role: str, read: Callable[[Decoding], Register | Constant | int], negation: int = 0) -> Field:
    def field(at: Decoding) -> None:
        at.instruction.operands[role] = Operand(read(at), bool(negation and at.bits(negation)))

    return field


def register(role: str, first: int, file: File = File.GENERAL) -> Field:
    return operand(role, lambda at: at.register(file, first))


def predicate(role: str, first: int, negation: int = 0) -> Field:
    return operand(role, lambda at: at.register(File.PREDICATE, first), negation)


def number(role: str, first: int, count: int, is_signed: bool = False) -> Field:
    return operand(role, lambda at: at.signed(first, count) if is_signed else at.bits(first, count))


def target(count: int) -> Field:
    """It is stored as a distance from the next instruction, in words of four bytes."""
    return operand("target", lambda at: at.instruction.offset + SIZE + 4 * at.signed(34, count))


def choice(name: str, places: Sequence[int], words: Mapping[int, str] | str) -> Field:
    """`words` may be a text with a word for each value in turn: `-` is the default, and `?` is unknown."""
    known = words if isinstance(words, Mapping) else dict(enumerate(words.split()))
    values = {value: word.strip("-") for value, word in known.items() if word != "?"}

    def field(at: Decoding) -> None:
        value = sum(at.bits(place) << power for power, place in enumerate(places))
        if value not in values:
            raise UnknownEncodingError(
                f"value {value} in bits {places[0]} to {places[-1]} of {at.instruction.name}"
            )
        at.instruction.modifiers[name] = values[value]

    return field


def flag(name: str, place: int) -> Field:
    return choice(name, [place], f"- {name}")


def fixed(first: int, count: int, value: int) -> Field:
    def field(at: Decoding) -> None:
        if at.bits(first, count) != value:
            raise UnknownEncodingError(f"bits {first} to {first + count - 1} of {at.instruction.name}")

    return field


def ignored(first: int, count: int = 1) -> Field:
    """For bits that cannot change a result, such as hints to a cache."""

    def field(at: Decoding) -> None:
        at.bits(first, count)

    return field


def when(place: int, if_set: Sequence[Field], otherwise: Sequence[Field] = ()) -> Field:
    def field(at: Decoding) -> None:
        for each in if_set if at.bits(place) else otherwise:
            each(at)

    return field


def sources(roles: str, modifiers: str = "") -> Field:
    """Those of `a`, `b` and `c` that it has.

    `modifiers` has `n` for negation, `a` for |x|, `h` for halves, and `l` if `c` has none of these.
    """

    def field(at: Decoding) -> None:
        operands = at.instruction.operands
        if "a" in roles:
            operands["a"] = _modified(at, at.register(File.GENERAL, 24), modifiers, 72, 73, 74)
        if "c" not in roles or ("b" not in roles and at.form in _IN_C):
            operands["b"] = _wide_source(at, modifiers)
            return
        if "b" in roles and at.form in _IN_B:
            operands["b"] = _wide_source(at, modifiers)
        if "c" in roles:
            places = (84, 83, 81) if "h" in modifiers else (0, 0, 0) if "l" in modifiers else (75, 74, 0)
            narrow = _modified(at, at.register(File.GENERAL, 64), modifiers, *places)
            if "b" not in roles:
                operands["b"] = narrow
            else:
                operands |= (
                    {"c": narrow} if at.form in _IN_B else {"b": narrow, "c": _wide_source(at, modifiers)}
                )

    return field


def _wide_source(at: Decoding, modifiers: str) -> Operand:
    kind = (_IN_B | _IN_C)[at.form]
    if at.bits(91) != (kind == "uniform" or at.is_uniform):
        raise UnknownEncodingError(f"bit 91 of {at.instruction.name}")
    if kind == "number":
        return Operand(at.bits(32, 32))
    if kind == "constant":
        return _modified(at, Constant(at.bits(54, 5), at.bits(38, 16)), modifiers, 63, 62, 60)
    value = at.register(File.UNIFORM if kind == "uniform" else File.GENERAL, 32)
    return _modified(at, value, modifiers, 63, 62, 60)


def _modified(
    at: Decoding, value: Register | Constant, modifiers: str, negation: int, absolute: int, halves: int
) -> Operand:
    return Operand(
        value,
        "n" in modifiers and negation > 0 and bool(at.bits(negation)),
        "a" in modifiers and bool(at.bits(absolute)),
        at.bits(halves, 2) if "h" in modifiers else 0,
    )


def in_every_form(opcode: int, entry: Entry) -> dict[int, Entry]:
    return {form << 9 | opcode: entry for form in _IN_B | _IN_C}
