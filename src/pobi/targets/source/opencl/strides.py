"""Shows a CPU driver's vectoriser which accesses are contiguous from one thread to the next.

It knows `pointer + get_local_id(0) * stride`, where the pointer is alike in a row of the block. So each
value that rises along the row gets a *base*, which is the same computation for thread 0.

A 32-bit index may wrap inside the row, and is then not contiguous once widened. C lets a compiler assume
otherwise, but PTX does not. Unless alignment rules it out, the base gets a *guard*:

    load(p + 4 * sext(i))   becomes   if (base(i) <= INT_MAX - last thread) load(p + 4 * sext(base(i)), + 4x)
                                      else the original

Each thread's own arithmetic is exact, so only speed depends on the bases really being alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pobi.ir.builder import Builder
from pobi.ir.flow import choose, do_while, expand
from pobi.ir.lockstep import split_inductions
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.shapes import UNIFORM, Shape, trailing_zeros
from pobi.ir.nodes import Attrs, Block, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Ordering, Scope, Space, Special, Type
from pobi.targets.source.opencl import opaque

_ALONG_THE_ROW = (Special.THREAD, Special.THREAD_X)
# Far from any wrap, and beyond any shared memory.
_MAX_OFFSET = 1 << 24
# It costs a CPU nothing, and keeps the driver from merging the two forms of an access into a gather.
_SEPARATOR = Attrs(ordering=Ordering.ACQUIRE, scope=Scope.BLOCK)


class Displacement(NamedTuple):
    """An access is at its address, taken as signed, plus `stride * get_local_id(0) + offset`."""

    stride: int
    offset: int


@dataclass
class Strides:
    displacements: dict[Instr, Displacement] = field(default_factory=dict)
    likely: set[Value] = field(default_factory=set)  # predicates
    may_wrap: set[Instr] = field(default_factory=set)  # extensions of values that differ along the row


def expose_strides(function: Function, row_length: int) -> Strides:
    """The function then means what it did only together with the result, so no access may be merged."""
    width = max(1 << (row_length - 1).bit_length(), 2)
    analysis = _RowAnalysis(function, width)
    if split_inductions.run(function, analysis):
        analysis = _RowAnalysis(function, width)
    may_wrap = {instr for instr in function.instructions() if _may_wrap(instr, analysis)}
    strides = Strides(may_wrap=may_wrap)
    rewriter = _Rewriter(_Bases(function, analysis).rising, strides)
    expand(function, rewriter.rewrite)
    return strides


def _may_wrap(instr: Instr, analysis: Analysis) -> bool:
    if instr.op not in (Op.SEXT, Op.ZEXT) or analysis.shape(instr.result).exact:
        return False
    source = instr.args[0].instr
    return source is None or source.op.is_pure


class _RowAnalysis(Analysis):
    def _pure_shape(self, instr: Instr) -> Shape:
        if instr.op is not Op.SPECIAL:
            return super()._pure_shape(instr)
        return Shape(1, True, trailing_zeros(0)) if instr.attrs.special in _ALONG_THE_ROW else UNIFORM


class _Rising(NamedTuple):
    """The value is `base + stride * x`, wrapping, if there is no guard or it holds."""

    base: Value
    stride: int
    guard: Value | None = None


class _Bases:
    """Adds the code for every base. Most of it turns out to be unused."""

    def __init__(self, function: Function, analysis: Analysis) -> None:
        self._analysis = analysis
        self.rising: dict[Value, _Rising] = {}
        order = analysis.schedule.order
        carried = {block: self._add_params(block) for block in order}
        for block in order:
            code = Builder(function, block)
            instrs, block.instrs = block.instrs, []
            for instr in instrs:
                block.instrs.append(instr)
                if instr.op.is_pure and (rising := self._compute(code, instr)):
                    self.rising[instr.result] = rising
            for edge in block.edges:
                edge.args += [self.rising[edge.args[position]].base for position in carried[edge.target]]

    def _add_params(self, block: Block) -> list[int]:
        positions = []
        for position, param in enumerate(list(block.params)):
            shape = self._analysis.shape(param)
            if shape.exact and shape.stride:
                self.rising[param] = _Rising(block.add_param(param.type), shape.stride)
                positions.append(position)
        return positions

    def _compute(self, code: Builder, instr: Instr) -> _Rising | None:
        shape, type = self._analysis.shape(instr.result), instr.result.type
        if not shape.stride:
            return None
        if instr.op is Op.SPECIAL:
            return _Rising(Const(type, 0), 1)
        if not all(arg in self.rising or self._analysis.shape(arg).is_uniform for arg in instr.args):
            return None
        operands = [self.rising.get(arg) or _Rising(arg, 0) for arg in instr.args]
        guards = [operand.guard for operand in operands if operand.guard is not None]
        if not shape.exact and instr.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.TRUNC):
            if instr.op not in (Op.SEXT, Op.ZEXT) or not self._can_guard(operands[0]):
                return None
            guards.append(self._does_not_wrap(code, operands[0], signed=instr.op is Op.SEXT))
        base = code.emit(instr.op, [operand.base for operand in operands], [type], instr.attrs).result
        guard = code.op(Op.AND, *guards) if len(guards) > 1 else next(iter(guards), None)
        return _Rising(base, shape.stride, guard)

    def _can_guard(self, index: _Rising) -> bool:
        return index.base.type is Type.I32 and 0 < index.stride * self._analysis.width <= _MAX_OFFSET

    def _does_not_wrap(self, code: Builder, index: _Rising, signed: bool) -> Value:
        limit = (index.base.type.all_ones >> signed) - index.stride * (self._analysis.width - 1)
        return code.op(Op.SLE if signed else Op.ULE, index.base, limit)


class _Rewriter:
    def __init__(self, rising: dict[Value, _Rising], strides: Strides) -> None:
        self._rising = rising
        self._strides = strides

    def rewrite(self, code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op not in (Op.LOAD, Op.STORE) or instr.attrs.space not in (Space.GLOBAL, Space.SHARED):
            return None
        rising = self._rising.get(instr.args[0])
        if rising is None or not _is_contiguous(instr, rising.stride):
            rising = _Rising(instr.args[0], 0)
        if rising.guard is None:
            self._displace(instr, rising)
            return None

        def contiguous() -> Sequence[Value]:
            access = _copy(code, instr)
            self._displace(access, rising)
            return access.results

        self._strides.likely.add(rising.guard)
        return choose(code, rising.guard, contiguous, lambda: _scattered(code, instr))

    def _displace(self, access: Instr, rising: _Rising) -> None:
        """Constants come off a shared address, where they would otherwise each need a register."""
        address, offset = rising.base, 0
        while access.attrs.space is Space.SHARED and address.instr and address.instr.op is Op.ADD:
            start, step = address.instr.args
            if not isinstance(step, Const) or abs(offset + step.signed) > _MAX_OFFSET:
                break
            address, offset = start, offset + step.signed
        access.args[0] = address
        self._strides.displacements[access] = Displacement(rising.stride, offset)


def _is_contiguous(access: Instr, stride: int) -> bool:
    return stride == sum(value.type.size for value in access.results or access.args[1:])


def _scattered(code: Builder, instr: Instr) -> Sequence[Value]:
    """In a loop that runs once, because vector code skips a loop that no lane enters, but not a gather."""
    results: list[Value] = []

    def once(state: list[Value]) -> tuple[Value, list[Value]]:
        results.extend(_copy(code, instr).results)
        code.emit(Op.FENCE, [], attrs=_SEPARATOR)
        return opaque.false(code), state

    do_while(code, [], once)
    return results


def _copy(code: Builder, access: Instr) -> Instr:
    return code.emit(access.op, access.args, [result.type for result in access.results], access.attrs)
