"""How code that works on 32-bit words writes pairs, carries and comparisons. See `join_pairs.py`."""

from dataclasses import dataclass, field

from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type

Words = tuple[Value, Value]  # low and high

_WORD = 1 << 32
_MOST_TERMS = 12
_LOW_TESTS = {Op.EQ: Op.EQ, Op.NE: Op.NE, Op.ULT: Op.ULT, Op.SLT: Op.ULT, Op.ULE: Op.ULE, Op.SLE: Op.ULE}


def made_by(value: Value | None, *ops: Op) -> Instr | None:
    return value.instr if value is not None and value.instr is not None and value.instr.op in ops else None


def constant(value: Value) -> int | None:
    return value.bits if isinstance(value, Const) else None


def low_source(word: Value) -> Value | None:
    """The 64-bit value that it is the low word of."""
    truncation = made_by(word, Op.TRUNC)
    return truncation.args[0] if truncation and truncation.args[0].type is Type.I64 else None


def high_source(word: Value) -> Value | None:
    shift = made_by(low_source(word), Op.LSHR)
    return shift.args[0] if shift and constant(shift.args[1]) == 32 else None


def pair_of(instr: Instr) -> Words | None:
    if instr.op is not Op.OR or instr.result.type is not Type.I64:
        return None
    for first, second in (instr.args, instr.args[::-1]):
        low, high = _word_in(first), _word_above(second)
        if low is not None and high is not None:
            return low, high
    return None


def _word_in(wide: Value) -> Value | None:
    if isinstance(wide, Const):
        return Const(Type.I32, wide.bits) if wide.bits < _WORD else None
    extension = made_by(wide, Op.ZEXT)
    return extension.args[0] if extension and extension.args[0].type is Type.I32 else None


def _word_above(wide: Value) -> Value | None:
    if isinstance(wide, Const):
        return None if wide.bits % _WORD else Const(Type.I32, wide.bits >> 32)
    shift = made_by(wide, Op.SHL)
    return _word_in(shift.args[0]) if shift and constant(shift.args[1]) == 32 else None


def scaled(product: Value, word: Value) -> int | None:
    """The constant by which the word was multiplied, if that is how the product was made."""
    if product is word:
        return 1
    instr = made_by(product, Op.SHL, Op.MUL)
    number = constant(instr.args[1]) if instr and instr.args[0] is word else None
    if instr is None or number is None:
        return None
    return number if instr.op is Op.MUL else 1 << min(number, 32)


def carry_source(term: Value) -> tuple[Value, int] | None:
    """For a term that is 1 if a sum reaches n times 2**32, and else 0: the sum, and n."""
    choice = made_by(term, Op.SELECT)
    test = (
        made_by(choice.args[0], Op.ULE) if choice and list(map(constant, choice.args[1:])) == [1, 0] else None
    )
    limit = constant(test.args[0]) if test else None
    return (test.args[1], limit // _WORD) if test and limit and limit % _WORD == 0 else None


@dataclass
class Sum:
    """A constant, plus terms with their signs. In a sum of 64 bits, the terms are unsigned words."""

    terms: list[tuple[Value, int]] = field(default_factory=list)
    constant: int = 0

    def is_of_words(self) -> bool:
        return all(term.type is Type.I32 for term, _ in self.terms) and self.smallest() >= 0

    def smallest(self) -> int:
        return self.constant - (_WORD - 1) * sum(sign < 0 for _, sign in self.terms)

    def largest(self) -> int:
        return self.constant + (_WORD - 1) * sum(sign > 0 for _, sign in self.terms)


def sum_of(value: Value, across_lines: bool = False) -> Sum | None:
    """Only through one source instruction, or a partner that is itself a sum would be lost."""
    result, line = Sum(), value.instr.line if value.instr else 0
    pending = [(value, 1)]
    while pending and len(pending) + len(result.terms) <= _MOST_TERMS:
        term, sign = pending.pop()
        addition, extension = made_by(term, Op.ADD), made_by(term, Op.ZEXT)
        if isinstance(term, Const):
            result.constant += sign * term.bits
        elif addition and (across_lines or addition.line == line) and term.type is value.type:
            pending += [(each, sign) for each in reversed(addition.args)]
        elif extension and term.type is Type.I64 and extension.args[0].type is Type.I32:
            pending.append((extension.args[0], sign))
        elif (inversion := made_by(term, Op.XOR)) and inversion.args[1] == Const(Type.I32, -1):
            result.constant += sign * (_WORD - 1)
            result.terms.append((inversion.args[0], -sign))
        else:
            result.terms.append((term, sign))
    return None if pending else result


def wide_test(either: Instr) -> tuple[Op, Words, Words] | None:
    """For `high words equal ? the test of the low words : that of the high`: the test, and its operands."""
    ties, differs = (made_by(each, Op.AND) for each in either.args)
    if ties is None or differs is None:
        return None
    equal, negation = made_by(ties.args[0], Op.EQ), made_by(differs.args[0], Op.XOR)
    low, high = ties.args[1].instr, differs.args[1].instr
    if not (equal and negation and low and high) or negation.args != [equal.result, Const(Type.PRED, 1)]:
        return None
    is_on_words = low.op in _LOW_TESTS and {each.type for each in low.args + high.args} == {Type.I32}
    if not is_on_words or _LOW_TESTS.get(high.op) is not low.op or set(high.args) != set(equal.args):
        return None
    return high.op, (low.args[0], high.args[0]), (low.args[1], high.args[1])
