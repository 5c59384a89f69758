"""Sees an integer as a sum of multiples of other values."""

from __future__ import annotations

from dataclasses import dataclass

from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op

# Beyond this, rebuilding a sum at each use costs more than keeping it.
_MAX_TERMS = 6


@dataclass(frozen=True)
class LinearForm:
    """`constant + sum(factor * term)`, wrapping in the type of the value that it describes."""

    constant: int
    terms: dict[Value, int]

    def scaled(self, factor: int) -> LinearForm:
        return LinearForm(self.constant * factor, {term: own * factor for term, own in self.terms.items()})

    def plus(self, other: LinearForm) -> LinearForm:
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
        return LinearForm(self.constant + other.constant, {term: own for term, own in terms.items() if own})


class LinearForms:
    """Looks through sums and multiples. From a value of exact shape it only peels an added constant."""

    def __init__(self, analysis: Analysis) -> None:
        self._forms: dict[Value, LinearForm] = {}
        for block in analysis.schedule.order:
            for instr in block.instrs:
                if instr.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
                    continue
                adds_constant = instr.op is Op.ADD and isinstance(instr.args[1], Const)
                if adds_constant or not analysis.shape(instr.result).exact:
                    form = self._expand(instr)
                    if form is not None and len(form.terms) <= _MAX_TERMS:
                        self._forms[instr.result] = form

    def of(self, value: Value) -> LinearForm:
        if isinstance(value, Const):
            return LinearForm(value.signed, {})
        return self._forms.get(value) or LinearForm(0, {value: 1})

    def _expand(self, instr: Instr) -> LinearForm | None:
        left, right = instr.args
        if instr.op in (Op.ADD, Op.SUB):
            return self.of(left).plus(self.of(right).scaled(1 if instr.op is Op.ADD else -1))
        if not isinstance(right, Const):
            return None
        return self.of(left).scaled(
            right.signed if instr.op is Op.MUL else 1 << min(right.bits, right.type.bits)
        )
