"""What rules write PTX with. Every result goes to a new temporary, and to its register only at the end."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pobi.sass.instruction import Address, Constant, File, Instruction, Operand, Register

if TYPE_CHECKING:
    from pobi.sass.lifting.banks import Banks

TRUE, FALSE = "%true", "%false"

_PREFIXES = {"pred": "%q", "b16": "%h", "b32": "%t", "b64": "%w", "f32": "%f"}
_NAMES = {File.GENERAL: "%r", File.UNIFORM: "%ur", File.PREDICATE: "%p", File.UNIFORM_PREDICATE: "%up"}
_LAST = {File.GENERAL: 254, File.UNIFORM: 62, File.PREDICATE: 6, File.UNIFORM_PREDICATE: 6}


class NotLiftedError(Exception):
    """Says what about an instruction has no rule."""


Rule = Callable[["Emitter"], None]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


class Emitter:
    instruction: Instruction
    banks: "Banks"

    def __init__(self) -> None:
        self.mask = ""  # of the threads that meet at the next warp operation, if it is known
        self.is_volatile = False  # whether this access to shared memory may count on lockstep
        self._counts: Counter[str] = Counter()
        self._statements: list[str] = []
        self._writes: list[tuple[Register, str]] = []
        self._guard = TRUE
        # What a register holds if a guard is true. Reading that, under the same guard, keeps a guarded chain
        # of instructions as plain as any other.
        self._if_guarded: dict[Register, tuple[Operand, str]] = {}

    def declarations(self) -> str:
        files = (
            f".reg .{'pred' if 'p' in name else 'b32'} {name}<{_LAST[file] + 1}>;"
            for file, name in _NAMES.items()
        )
        temporaries = (f".reg .{kind} {_PREFIXES[kind]}<{count}>;" for kind, count in self._counts.items())
        truths = f".reg .pred {TRUE}, {FALSE}; setp.eq.u32 {TRUE}, 0, 0; not.pred {FALSE}, {TRUE};"
        return " ".join([*files, *temporaries, truths])

    def begin(self, instruction: Instruction) -> None:
        self.instruction, self._guard = instruction, TRUE
        self._guard = self.truth(instruction.guard)

    def end(self) -> str:
        """Returns the instruction's line."""
        guard = self.instruction.guard
        for register, value in self._writes:
            self._assign(_name(register), value)
            self._if_guarded.pop(register, None)
            if self._guard != TRUE:
                self._if_guarded[register] = guard, value
        written = {register for register, _ in self._writes}
        self._if_guarded = {
            key: each for key, each in self._if_guarded.items() if each[0].value not in written
        }
        line, self._statements, self._writes = " ".join(self._statements), [], []
        return line

    def forget(self) -> None:
        """Where paths meet."""
        self._if_guarded.clear()

    def _assign(self, name: str, value: str) -> None:
        if self._guard == TRUE:
            self.emit(f"mov.{'pred' if 'p' in name else 'b32'} {name}, {value}")
        elif "p" in name:
            self.emit(f"mov.pred {name}, {self.choose_truth(self._guard, value, name)}")
        else:
            self.emit(f"selp.b32 {name}, {value}, {name}, {self._guard}")

    # Statements

    def temporary(self, kind: str = "b32") -> str:
        self._counts[kind] += 1
        return f"{_PREFIXES[kind]}{self._counts[kind] - 1}"

    def emit(self, statement: str) -> None:
        self._statements.append(f"{statement};")

    def raw(self, text: str) -> None:
        self._statements.append(text)

    def effect(self, statement: str, condition: str = TRUE) -> None:
        """For what must not happen unless the instruction's guard holds."""
        if (condition := self.both(self._guard, condition)) != FALSE:
            self.emit(statement if condition == TRUE else f"@{condition} {statement}")

    def op(self, opcode: str, *sources: str | int, kind: str = "b32") -> str:
        result = self.temporary(kind)
        self.emit(f"{opcode} {', '.join([result, *map(str, sources)])}")
        return result

    def op64(self, opcode: str, *sources: str | int) -> str:
        return self.op(opcode, *sources, kind="b64")

    def test(self, opcode: str, *sources: str | int) -> str:
        return self.op(opcode, *sources, kind="pred")

    def literal(self, bits: int) -> str:
        return self.op("mov.b32", f"{bits & 0xFFFFFFFF:#x}")

    def join(self, low: str, high: str) -> str:
        return self.op64("mov.b64", f"{{{low}, {high}}}")

    def split(self, pair: str, kind: str = "b32") -> tuple[str, str]:
        low, high = self.temporary(kind), self.temporary(kind)
        self.emit(f"mov.{'b64' if kind == 'b32' else 'b32'} {{{low}, {high}}}, {pair}")
        return low, high

    def negation(self, truth: str) -> str:
        return {TRUE: FALSE, FALSE: TRUE}.get(truth) or self.test("not.pred", truth)

    def both(self, first: str, second: str) -> str:
        if FALSE in (first, second):
            return FALSE
        return second if first == TRUE else first if second == TRUE else self.test("and.pred", first, second)

    def either(self, first: str, second: str) -> str:
        if TRUE in (first, second):
            return TRUE
        return second if first == FALSE else first if second == FALSE else self.test("or.pred", first, second)

    def choose_truth(self, condition: str, if_true: str, if_false: str) -> str:
        return self.either(self.both(condition, if_true), self.both(self.negation(condition), if_false))

    def choose(self, condition: str, if_true: str, if_false: str) -> str:
        return {TRUE: if_true, FALSE: if_false}.get(condition) or self.op(
            "selp.b32", if_true, if_false, condition
        )

    # The instruction's operands and modifiers

    def modifier(self, name: str) -> str:
        return self.instruction.modifiers.get(name, "")

    def suffix(self, *flags: str) -> str:
        """The flags that are set, as PTX spells them."""
        return "".join(f".{name.lower()}" for name in flags if self.instruction.has(name))

    def is_zero(self, role: str) -> bool:
        """For a predicate that is written, whether it is thrown away."""
        value = self.instruction.operands[role].value
        return value == 0 or (isinstance(value, Register) and value.number is None)

    def is_negated(self, role: str) -> bool:
        return self.instruction.operands[role].is_negated

    def register(self, register: Register) -> str:
        """A copy, which later writes leave alone."""
        is_truth = "p" in _NAMES[register.file]
        if register.number is None:
            return TRUE if is_truth else self.literal(0)
        guard, value = self._if_guarded.get(register, (None, ""))
        if guard == self.instruction.guard:
            return value
        return self.test("mov.pred", _name(register)) if is_truth else self.op("mov.b32", _name(register))

    def word(self, role: str, index: int = 0) -> str:
        """Without its modifiers. `index` counts on, into the registers or the constants that follow."""
        value = self.instruction.operands[role].value
        if isinstance(value, Register):
            return self.register(value.plus(index))
        if isinstance(value, Constant):
            return self.banks.word(value.bank, value.offset + 4 * index)
        if isinstance(value, Address):
            return self.split(self.banks.address(value.name, value.addend))[value.is_high]
        return self.literal(value)

    def number_or_word(self, role: str) -> str:
        """For where the front end makes simpler code of a number."""
        value = self.instruction.operands[role].value
        return str(value) if isinstance(value, int) else self.word(role)

    def words(self, role: str, count: int) -> list[str]:
        return [self.word(role, index) for index in range(count)]

    def pair(self, role: str) -> str:
        if isinstance(self.instruction.operands[role].value, int):
            raise NotLiftedError("a number where a pair of registers should be")
        return self.join(*self.words(role, 2))

    def truth(self, operand: Operand | str) -> str:
        operand = self.instruction.operands[operand] if isinstance(operand, str) else operand
        assert isinstance(operand.value, Register)
        value = self.register(operand.value)
        return self.negation(value) if operand.is_negated else value

    def set_register(self, register: Register, value: str) -> None:
        if register.number is not None:
            self._writes.append((register, value))

    def write(self, role: str, value: str | Sequence[str]) -> None:
        for index, each in enumerate([value] if isinstance(value, str) else value):
            self.set_register(self.instruction.register(role).plus(index), each)

    def write_pair(self, role: str, value: str) -> None:
        self.write(role, self.split(value))

    def write_test(self, result: str) -> None:
        """`p` is the result combined with `r`, and `q` is its opposite combined in the same way."""
        self.write("p", self.combined(result))
        if not self.is_zero("q"):
            self.write("q", self.combined(self.negation(result)))

    def combined(self, result: str) -> str:
        combine = {"AND": self.both, "OR": self.either}.get(self.modifier("logic"), self._differ)
        return combine(result, self.truth("r"))

    def _differ(self, first: str, second: str) -> str:
        return self.test("xor.pred", first, second)


def braces(values: Sequence[str]) -> str:
    return f"{{{', '.join(values)}}}"


def _name(register: Register) -> str:
    assert register.number is not None
    if register.number > _LAST[register.file]:
        raise NotLiftedError(f"there is no register {register}")
    return f"{_NAMES[register.file]}{register.number}"
