"""An instruction taken apart into modifiers and operands, and the table of rules that lower them."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ptx import limits
from pobi.ptx.datatypes import DATA_TYPES, VECTOR_LENGTHS, DataType
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.source import quote
from pobi.ptx.syntax import Instruction, Operand
from pobi.ptx.vocabulary import UNSUPPORTED_MODIFIERS, UNSUPPORTED_OPCODES

Meaning = TypeVar("Meaning")

BITS = "b16 b32 b64"
UNSIGNED = "u16 u32 u64"
SIGNED = "s16 s32 s64"
INTEGERS = f"{UNSIGNED} {SIGNED}"
FLOATS = "f32 f64"
HALVES = "f16 f16x2 bf16 bf16x2"

_NO_TYPE = DATA_TYPES["pred"]


class Form:
    """`type` is the instruction's last type. Earlier ones, as `cvt` has, count among the modifiers."""

    def __init__(
        self, name: str, type: DataType, modifiers: tuple[str, ...], operands: list[Operand]
    ) -> None:
        self.name = name
        self.type = type
        self._modifiers = list(modifiers)
        self._operands = operands

    def operands(self, *allowed_counts: int) -> list[Operand]:
        if len(self._operands) not in allowed_counts:
            wanted = " or ".join(map(str, allowed_counts))
            raise InvalidPtxError(f"it has {len(self._operands)} operands; give it {wanted}")
        return self._operands

    def has_any(self, modifiers: Container[str]) -> bool:
        return any(modifier in modifiers for modifier in self._modifiers)

    def take(self, modifier: str) -> bool:
        if modifier not in self._modifiers:
            return False
        self._modifiers.remove(modifier)
        return True

    def take_one(self, choices: str) -> str:
        """The first modifier that is among the space-separated choices, or else an empty string."""
        return next((choice for choice in choices.split() if self.take(choice)), "")

    def require_one(self, choices: str) -> str:
        chosen = self.take_one(choices)
        if not chosen:
            spelled = " or ".join(f".{choice}" for choice in choices.split())
            raise InvalidPtxError(f"a modifier is missing; add {spelled}")
        return chosen

    def choose(self, meanings: Mapping[str, Meaning], default: Meaning) -> Meaning:
        for modifier in self._modifiers:
            if modifier in meanings:
                self._modifiers.remove(modifier)
                return meanings[modifier]
        return default

    def require(self, meanings: Mapping[str, Meaning]) -> Meaning:
        return meanings[self.require_one(" ".join(meanings))]

    def require_type(self, choices: str) -> DataType:
        return DATA_TYPES[self.require_one(choices)]

    def vector_length(self) -> int:
        return self.choose(VECTOR_LENGTHS, 1)

    def refuse_leftovers(self) -> None:
        if self._modifiers:
            raise InvalidPtxError(
                f"the modifier {quote('.' + self._modifiers[0])} is unknown or does not fit here; "
                "correct or remove it"
            )


Lower = Callable[[Emitter, Form], None]


@dataclass(frozen=True)
class Rule:
    lower: Lower
    pure: bool  # it only writes registers or reads `Emitter.guard` itself, so a guard needs no branch


# By opcode, then by the name of its last type, which is empty for an instruction that has none.
_RULES: dict[str, dict[str, Rule]] = {}

# For an opcode with several types, whose rule takes them from among its modifiers.
ANY_TYPES = "*"


def lowers(names: str, types: str = "", pure: bool = True) -> Callable[[Lower], Lower]:
    """Register a rule for these opcodes with these types, both separated by spaces."""

    def register(lower: Lower) -> Lower:
        for name in names.split():
            for type in types.split() or [""]:
                assert type not in _RULES.setdefault(name, {})
                _RULES[name][type] = Rule(lower, pure)
        return lower

    return register


def lowered_opcodes() -> list[str]:
    """Those that have a rule, once `function.py` has been imported."""
    return sorted(_RULES)


def decode(instruction: Instruction) -> tuple[Rule, Form]:
    rule, name, type, modifiers = _decode_opcode(instruction.opcode)
    return rule, Form(name, type, modifiers, instruction.operands)


@lru_cache(maxsize=4096)
def _decode_opcode(opcode: str) -> tuple[Rule, str, DataType, tuple[str, ...]]:
    name, *modifiers = opcode.split(".")
    if len(modifiers) > limits.MODIFIERS:
        raise InvalidPtxError(f"it has over {limits.MODIFIERS} modifiers; remove the repeated ones")
    if name in UNSUPPORTED_OPCODES:
        raise UnsupportedError("pobi cannot run this instruction yet")
    if name not in _RULES:
        raise InvalidPtxError("the opcode is unknown; check its spelling against the PTX ISA manual")
    for modifier in modifiers:
        if modifier in UNSUPPORTED_MODIFIERS.get(name, ()):
            raise UnsupportedError(f"pobi cannot run the .{modifier} form of this instruction yet")
    if ANY_TYPES in _RULES[name]:
        return _RULES[name][ANY_TYPES], name, _NO_TYPE, tuple(modifiers)
    positions = [position for position, modifier in enumerate(modifiers) if modifier in DATA_TYPES]
    type_name = modifiers.pop(positions[-1]) if positions else ""
    if type_name not in _RULES[name]:
        choices = " ".join(f".{choice}" for choice in _RULES[name] if choice)
        remedy = f"use one of {choices}" if choices else "remove it"
        raise InvalidPtxError(f"its type is missing or does not fit; {remedy}")
    return _RULES[name][type_name], name, DATA_TYPES.get(type_name, _NO_TYPE), tuple(modifiers)
