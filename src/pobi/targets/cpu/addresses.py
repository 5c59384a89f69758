"""Works out the lanes' addresses for an access, as one pointer and a stride wherever that is possible.

An address is a sum of terms (`LinearForm`). Terms of exact shape add up as scalars. A term whose shape
is only a guess gets a *probe* where it is made: its lane 0, and a flag that says whether the guess held.
An access tests the flags and takes the contiguous path, or else gathers.
"""

from collections.abc import Iterable
from typing import NamedTuple

from pobi.ir.edit import is_removable
from pobi.ir.lockstep.linear import LinearForm, LinearForms
from pobi.ir.nodes import Instr, Value
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import Space, Type
from pobi.targets.cpu.environment import Environment
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm import arithmetic
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I1, I32, Val, const

_EXTENSIONS = (Op.ZEXT, Op.SEXT)
_MAX_SCALE = 1 << 24


class Probe(NamedTuple):
    first: Val  # lane 0
    holds: Val | None  # None if there is nothing to test


class Scattered(NamedTuple):
    """Lane i's address is `base + scale * indices[i]`, with signed indices."""

    base: Val
    indices: Val
    scale: int


class Addresses:
    def __init__(self, warp: Warp, environment: Environment) -> None:
        self._warp = warp
        self._writer = warp.writer
        self._shape = warp.analysis.shape
        self._areas = environment.areas
        self._forms = LinearForms(warp.analysis)
        self._probed: set[Value] = set()
        # Most address arithmetic is never needed as a vector, and is not written at all.
        self.needed: set[Value] = set()
        self._find_needs()

    def stride(self, address: Value) -> int | None:
        """The distance between neighbouring lanes, known or guessed."""
        total = 0
        for term, factor in self._forms.of(address).terms.items():
            stride = self._shape(term).stride
            if stride is None:
                return None
            total += factor * stride
        return address.type.signed(total)

    def strided(self, instr: Instr) -> Probe:
        """The pointer of lane 0, for an access whose address has a stride."""
        form = self._forms.of(instr.args[0])
        constant = instr.args[0].type.signed(form.constant)
        # Added after an offset is widened, the constant becomes part of the instruction's address.
        displacement = constant if abs(constant) < _MAX_SCALE else 0
        first, holds = self._probe_sum(form.plus(LinearForm(-displacement, {})), instr.args[0].type)
        return Probe(self._writer.offset(self._pointer(instr.attrs.space, first), displacement), holds)

    def scattered(self, instr: Instr) -> Scattered:
        address, space = instr.args[0], instr.attrs.space
        exact, varying = self._split(self._forms.of(address))
        if varying and space in self._areas:
            return Scattered(self._areas[space], self._vector_sum(address), 1)
        base, stride = self._exact_sum(exact, address.type)
        if not varying and abs(stride) < _MAX_SCALE:
            return Scattered(self._pointer(space, base), self._warp.steps(I32, stride), 1)
        if not stride and len(varying) == 1:
            [(term, factor)] = varying.items()
            source = _extended(term)
            if source is not None and source.type is Type.I32 and 0 < factor < _MAX_SCALE:
                return self._scattered_indices(self._pointer(space, base), term, source, factor)
        offsets = self._add_vectors(self._warp.steps(base.kind, stride), varying)
        return Scattered(self._pointer(space, base), offsets, 1)

    def _scattered_indices(self, base: Val, term: Value, source: Value, scale: int) -> Scattered:
        """Hardware gathers twice as many lanes at once with 32-bit indices, but takes them as signed."""
        indices = self._vector_sum(source)
        if term.instr is not None and term.instr.op is Op.SEXT:
            return Scattered(base, indices, scale)
        return Scattered(
            self._writer.offset(base, scale << 31), self._writer.op("xor", indices, 1 << 31), scale
        )

    def _pointer(self, space: Space, address: Val) -> Val:
        """An offset is read as signed because lane 0 may be inactive and lie before the area."""
        if space in self._areas:
            return self._writer.offset(self._areas[space], address)
        return self._writer.cast("inttoptr", address, "ptr")

    # Sums

    def _split(self, form: LinearForm) -> tuple[LinearForm, dict[Value, int]]:
        exact = {term: factor for term, factor in form.terms.items() if self._shape(term).exact}
        varying = {term: factor for term, factor in form.terms.items() if term not in exact}
        return LinearForm(form.constant, exact), varying

    def _exact_sum(self, form: LinearForm, type: Type) -> tuple[Val, int]:
        """The base and stride of a sum of exact terms."""
        base = self._sum(
            [(self._warp.scalar(term), factor) for term, factor in form.terms.items()], form, type
        )
        stride = sum(factor * (self._shape(term).stride or 0) for term, factor in form.terms.items())
        return base, type.signed(stride)

    def _sum(self, scalars: list[tuple[Val, int]], form: LinearForm, type: Type) -> Val:
        total = const(kind_of(type), 0)
        for scalar, factor in scalars:
            total = self._add_multiple(total, scalar, factor)
        return self._writer.op("add", total, form.constant) if form.constant else total

    def _add_multiple(self, total: Val, value: Val, factor: int) -> Val:
        multiple = value if factor == 1 else self._writer.op("mul", value, factor)
        return multiple if total.text == "0" else self._writer.op("add", total, multiple)

    def _vector_sum(self, value: Value) -> Val:
        exact, varying = self._split(self._forms.of(value))
        return self._add_vectors(self._warp.ramp(*self._exact_sum(exact, value.type)), varying)

    def _add_vectors(self, total: Val, terms: dict[Value, int]) -> Val:
        for term, factor in terms.items():
            source = _extended(term)
            if source is None or term.instr is None:
                vector = self._warp.vector(term)
            else:
                vector = arithmetic.lower(self._writer, term.instr, [self._vector_sum(source)])
            total = self._add_multiple(total, vector, factor)
        return total

    # Probes

    def write_probe(self, value: Value) -> None:
        """Call this where the value is made."""
        if value not in self._probed:
            return
        instr = value.instr
        if instr is not None and self._probes_through(value):
            operands = [self._probe_sum(self._forms.of(arg), arg.type) for arg in instr.args]
            first = arithmetic.lower(self._writer, instr, [operand.first for operand in operands])
            tests = [operand.holds for operand in operands]
            if instr.op in _EXTENSIONS and self._shape(value).stride:
                tests.append(self._does_not_wrap(instr, operands[0].first, first))
            probe = Probe(first, self._all(tests))
        else:
            probe = self._probe_lanes(value)
        self._warp.define((value, "first"), probe.first)
        self._warp.define((value, "holds"), probe.holds or const(I1, 1))

    def _probes_through(self, value: Value) -> bool:
        """Whether the value's probe follows from those of its operands, with no look at its lanes."""
        instr = value.instr
        if instr is None or not instr.op.is_pure:
            return False
        if instr.op in (Op.TRUNC, *_EXTENSIONS):
            stride = self.stride(instr.args[0])
            return stride is not None and value.type.signed(stride) == self._shape(value).stride
        return self._shape(value).stride == 0 and all(self.stride(arg) == 0 for arg in instr.args)

    def _does_not_wrap(self, extension: Instr, narrow: Val, wide: Val) -> Val:
        reach = (self._shape(extension.result).stride or 0) * (self._warp.width - 1)
        last = arithmetic.lower(self._writer, extension, [self._writer.op("add", narrow, reach)])
        return self._writer.compare("eq", last, self._writer.op("add", wide, reach))

    def _probe_lanes(self, value: Value) -> Probe:
        warp, writer = self._warp, self._writer
        steps = warp.steps(kind_of(value.type), self._shape(value).stride or 0)
        bases = writer.op("sub", warp.vector(value), steps)
        first = writer.extract(bases, warp.first_lane())
        differing = warp.where(writer.compare("ne", bases, writer.splat(first, warp.width)))
        return Probe(first, writer.compare("eq", differing, 0))

    def _probe_sum(self, form: LinearForm, type: Type) -> Probe:
        scalars, tests = [], []
        for term, factor in form.terms.items():
            if self._shape(term).exact:
                scalars.append((self._warp.scalar(term), factor))
            else:
                scalars.append((self._warp.fetch((term, "first")), factor))
                tests.append(self._warp.fetch((term, "holds")))
        return Probe(self._sum(scalars, form, type), self._all(tests))

    def _all(self, tests: Iterable[Val | None]) -> Val | None:
        result = None
        for test in filter(None, tests):
            result = self._writer.op("and", result, test) if result else test
        return result

    # What must be written

    def _find_needs(self) -> None:
        """Walk backwards, so that each instruction is seen after all that use it."""
        summed: set[Value] = set()

        def need_sum(value: Value, probed: bool) -> None:
            for term in self._forms.of(value).terms:
                exact = self._shape(term).exact
                (summed if _extended(term) and not exact else self.needed).add(term)
                if probed and not exact:
                    self._probed.add(term)

        blocks = self._warp.analysis.schedule.blocks()
        for block in blocks:
            self.needed.update(block.terminator.uses())
        for instr in (instr for block in reversed(blocks) for instr in reversed(block.instrs)):
            value = instr.result if instr.op.is_pure else None
            if value in self._probed and self._probes_through(value):
                for arg in instr.args:
                    need_sum(arg, probed=True)
            elif value in self._probed:
                self.needed.add(value)
            if value in summed:
                need_sum(instr.args[0], probed=False)
            if self.is_needed(instr):
                is_access = instr.op in MEMORY_ACCESSES
                if is_access:
                    need_sum(instr.args[0], probed=self.stride(instr.args[0]) is not None)
                self.needed.update(instr.args[is_access:])

    def is_needed(self, instr: Instr) -> bool:
        return not (is_removable(instr) and self.needed.isdisjoint(instr.results))


def _extended(value: Value) -> Value | None:
    return value.instr.args[0] if value.instr is not None and value.instr.op in _EXTENSIONS else None
