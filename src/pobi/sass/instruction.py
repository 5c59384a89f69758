"""A decoded instruction. It says the same whichever generation it came from."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

SIZE = 16  # of every instruction since Volta, in bytes


class File(Enum):
    """The value is the prefix of a register's name. A uniform register has one value for the whole warp."""

    GENERAL = "R"
    UNIFORM = "UR"
    PREDICATE = "P"
    UNIFORM_PREDICATE = "UP"


class Register(NamedTuple):
    file: File
    number: int | None  # None always reads as zero, or as true, and ignores what is written

    def plus(self, count: int) -> "Register":
        return self if self.number is None else Register(self.file, self.number + count)

    def __str__(self) -> str:
        constant = "T" if self.file.value.endswith("P") else "Z"
        return f"{self.file.value}{constant if self.number is None else self.number}"


class Constant(NamedTuple):
    """A place in a bank of constant memory."""

    bank: int
    offset: int

    def __str__(self) -> str:
        return f"c[{self.bank}][{self.offset:#x}]"


class Address(NamedTuple):
    """One word of a symbol's address, which a relocation asks for."""

    name: str
    addend: int
    is_high: bool

    def __str__(self) -> str:
        return f"{'high' if self.is_high else 'low'}({self.name}{self.addend:+#x})"


class Operand(NamedTuple):
    value: Register | Constant | Address | int
    is_negated: bool = False  # as a number, as bits or as a truth, by what the instruction does
    is_absolute: bool = False
    halves: int = 0  # which of a pair of halves it reads; see `lifting/halves.py`

    def __str__(self) -> str:
        text = f"{self.value:#x}" if isinstance(self.value, int) else str(self.value)
        text = f"|{text}|" if self.is_absolute else text
        is_truth = isinstance(self.value, Register) and self.value.file.value.endswith("P")
        return (
            ("!" if is_truth else "-") * self.is_negated
            + text
            + ("", ".F32", ".H0_H0", ".H1_H1")[self.halves]
        )


@dataclass
class Instruction:
    offset: int
    name: str
    guard: Operand
    operands: dict[str, Operand] = field(default_factory=dict)  # by their roles, in the order they are shown
    modifiers: dict[str, str] = field(default_factory=dict)  # "" for the default

    def has(self, modifier: str) -> bool:
        return bool(self.modifiers.get(modifier))

    def number(self, role: str) -> int:
        value = self.operands[role].value
        assert isinstance(value, int)
        return value

    def register(self, role: str) -> Register:
        value = self.operands[role].value
        assert isinstance(value, Register)
        return value

    @property
    def is_guarded(self) -> bool:
        assert isinstance(self.guard.value, Register)
        return self.guard.value.number is not None or self.guard.is_negated

    def __str__(self) -> str:
        guard = f"@{self.guard} " if self.is_guarded else ""
        name = ".".join([self.name, *filter(None, self.modifiers.values())])
        return f"{guard}{name} {', '.join(map(str, self.operands.values()))}".rstrip()
