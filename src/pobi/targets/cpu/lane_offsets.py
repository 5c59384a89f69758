"""Finds how far each lane's value lies from lane 0's, where that is the same in every warp.

Shapes know of even steps only. This also knows `thread / 4 * 34 + thread % 4 * 8`, which is how a kernel
walks an array of structures, or a tile whose rows are shorter than a vector.
"""

from collections.abc import Mapping

import numpy as np

from pobi.ir import semantics
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.linear import LinearForms
from pobi.ir.nodes import Const, Edge, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.semantics import UNSIGNED
from pobi.targets.cpu.tables import Offsets, Tabled
from pobi.targets.llvm.arithmetic import DIVISIONS

RESIZES = (Op.ZEXT, Op.SEXT, Op.TRUNC)


class LaneOffsets:
    """Offsets are proved for exact shapes and for `tabled` values. For the rest they are guesses."""

    def __init__(self, analysis: Analysis, forms: LinearForms, tabled: Mapping[Value, Tabled]) -> None:
        self._shape = analysis.shape
        self._width = analysis.width
        self._forms = forms
        self._tabled = tabled
        self._of_terms: dict[Value, Offsets | None] = {}
        # In order, so that no chain of operands is followed by recursion.
        blocks, position = analysis.schedule.blocks(), analysis.schedule.position
        headers = {
            later for block in blocks for later in block.successors if position[later] <= position[block]
        }
        for block in blocks:
            for instr in block.instrs:
                if instr.op.is_pure and instr.result.type.is_int and not self._shape(instr.result).exact:
                    self.of_term(instr.result)
            for edge in block.edges:
                if edge.target not in headers:
                    self._pass_along(edge)

    def _pass_along(self, edge: Edge) -> None:
        """Where paths meet, as after an unrolled loop's first trips, a warp has usually taken one."""
        for param, arg in zip(edge.target.params, edge.args, strict=True):
            if param.type.is_int and self._shape(param).stride is None:
                offsets = self.of(arg)
                self._of_terms[param] = offsets if self._of_terms.get(param, offsets) == offsets else None

    def of(self, value: Value) -> Offsets | None:
        total = [0] * self._width
        for term, factor in self._forms.of(value).terms.items():
            offsets = self.of_term(term)
            if offsets is None:
                return None
            if any(offsets):
                total = [so_far + factor * offset for so_far, offset in zip(total, offsets, strict=True)]
        return tuple(map(value.type.signed, total))

    def of_term(self, term: Value) -> Offsets | None:
        if term not in self._of_terms:
            self._of_terms[term] = self._find(term)
        return self._of_terms[term]

    def is_resized(self, value: Value) -> bool:
        """Whether its offsets are those of its operand, which holds unless that wraps among the lanes."""
        instr = value.instr
        return instr is not None and instr.op in RESIZES and self.of(instr.args[0]) is not None

    def unit_factors(self, value: Value) -> tuple[Value, Value] | None:
        """For an index times a stride that only the run knows, those two. The guess is a stride of 1."""
        instr = value.instr
        if (
            instr is None
            or instr.op is not Op.MUL
            or value in self._tabled
            or self._shape(value).stride is not None
        ):
            return None
        for index, stride in (instr.args, instr.args[::-1]):
            if self._shape(stride).is_uniform and not isinstance(stride, Const) and self.of(index):
                return index, stride
        return None

    def counts_on_unit(self, value: Value) -> bool:
        """Whether its offsets hold only if such a stride is 1."""
        terms = self._forms.of(value).terms
        resized = (
            term.instr.args[0] for term in terms if term.instr is not None and term.instr.op in RESIZES
        )
        return any(map(self.unit_factors, terms)) or any(map(self.counts_on_unit, resized))

    def row_reach(self, value: Value) -> int | None:
        """For a division that gives an index's row or column, how far the index rises among the lanes."""
        instr = value.instr
        if instr is None or instr.op not in DIVISIONS or value in self._tabled or _repeats_in_bits(instr):
            return None
        offsets, shape = self.of(instr.args[0]), self._shape(value)
        if shape.exact or not offsets or min(offsets) < 0 or not self._shape(instr.args[1]).is_uniform:
            return None
        expected = offsets if instr.op in (Op.UREM, Op.SREM) else (0,) * self._width
        return max(offsets) if self.of_term(value) == expected else None

    def _find(self, term: Value) -> Offsets | None:
        if term in self._tabled:
            return self._tabled[term].offsets
        shape, instr = self._shape(term), term.instr
        if (
            not shape.exact
            and instr is not None
            and instr.op in RESIZES
            and (source := self.of(instr.args[0]))
        ):
            return tuple(map(term.type.signed, source))
        if shape.stride is not None:
            return tuple(term.type.signed(shape.stride * lane) for lane in range(self._width))
        if factors := self.unit_factors(term):
            return self.of(factors[0])
        return self._guess(instr) if instr is not None and _repeats_in_bits(instr) else None

    def _guess(self, instr: Instr) -> Offsets | None:
        """As it is when lane 0's operand is a round number."""
        type, constant = instr.result.type, instr.args[1]
        offsets = self.of(instr.args[0])
        if offsets is None or min(offsets) < 0:
            return None
        assert isinstance(constant, Const)
        operands = [np.array(each, UNSIGNED[type]) for each in (offsets, [constant.bits] * self._width)]
        results = semantics.evaluate(instr.op, instr.attrs, operands, [type, type], type)
        return tuple(map(type.signed, (results - results[0]).tolist()))


def _repeats_in_bits(instr: Instr) -> bool:
    if len(instr.args) != 2 or not isinstance(instr.args[1], Const) or not instr.op.is_pure:
        return False
    if instr.op in (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM):
        return instr.args[1].bits.bit_count() == 1
    return instr.op in (Op.LSHR, Op.ASHR, Op.AND, Op.XOR, Op.OR) and instr.result.type.is_int
