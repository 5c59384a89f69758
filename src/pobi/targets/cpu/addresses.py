"""Works out the lanes' addresses for an access, as one pointer and known offsets wherever that is possible.

An address is a sum of terms (`LinearForm`). Terms whose `LaneOffsets` are proved add up as scalars. Any other
gets a *probe* where it is made: its lane 0, and a flag that says whether the guess held. An access tests the
flags and takes the quick path, or else gathers.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pobi.ir.edit import is_removable
from pobi.ir.lockstep.linear import LinearForm, LinearForms
from pobi.ir.nodes import Instr, Value
from pobi.ir.ops import MEMORY_ACCESSES, SMALL_LIMIT, Op
from pobi.ir.types import Space, Type
from pobi.targets.cpu.environment import Environment
from pobi.targets.cpu.lane_offsets import RESIZES, LaneOffsets
from pobi.targets.cpu.tables import Offsets
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm import arithmetic
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I1, I32, Val, const, const_vector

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
        self.lanes = LaneOffsets(warp.analysis, self._forms, warp.tables.integers)
        self._probed: set[Value] = set()
        self._tested: set[Value] = set()  # those whose probes have a flag
        # Most address arithmetic is never needed as a vector, and is not written at all.
        self.needed: set[Value] = set()
        self._find_needs()

    def offsets(self, address: Value) -> Offsets | None:
        """Each lane's distance from lane 0, known or guessed."""
        return self.lanes.of(address)

    def first(self, instr: Instr) -> Probe:
        """The pointer of lane 0, for an access whose address has offsets."""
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
            if source is None or term.instr is None or term in self._warp.tables.integers:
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
            tests += self._tests_of(instr, [operand.first for operand in operands], first)
            probe = Probe(first, self._all(tests))
        else:
            probe = self._probe_lanes(value)
        self._warp.define((value, "first"), probe.first)
        if probe.holds:
            self._tested.add(value)
            self._warp.define((value, "holds"), probe.holds)

    def divide(self, instr: Instr, slowly: Callable[[], list[Val]]) -> list[Val]:
        """Lanes usually lie in one row, and then one scalar division serves them all. It writes the probe."""
        value, writer = instr.result, self._writer
        self.write_probe(value)
        first, holds = self._warp.fetch((value, "first")), self._holds(value) or const(I1, 1)
        offsets = const_vector(first.kind, self.lanes.of_term(value))
        return writer.usually(
            holds, lambda: [writer.op("add", writer.splat(first, self._warp.width), offsets)], slowly
        )

    def _tests_of(self, instr: Instr, operands: list[Val], result: Val) -> list[Val | None]:
        """What must hold of lane 0, for the result's offsets to follow from those of the operands."""
        value = instr.result
        if instr.op in _EXTENSIONS:
            offsets = self.lanes.of_term(value) or (0,)
            reaches = sorted({min(offsets), max(offsets)} - {0})
            return [self._does_not_wrap(instr, operands[0], result, reach) for reach in reaches]
        if factors := self.lanes.unit_factors(value):
            return [self._writer.compare("eq", self._warp.scalar(factors[1]), 1)]
        if reach := self.lanes.row_reach(value):
            return [*self._stays_in_row(operands[0], operands[1], reach)]
        return []

    def _stays_in_row(self, index: Val, length: Val, reach: int) -> list[Val]:
        """Where nothing is negative, signed and unsigned division agree."""
        writer = self._writer
        last = writer.op("add", index, reach)
        is_natural = writer.compare("sge", writer.op("or", writer.op("or", index, last), length), 0)
        room = writer.op("sub", length, arithmetic.divide(writer, Op.UREM, index, length))
        return [is_natural, writer.compare("sgt", room, reach)]

    def _probes_through(self, value: Value) -> bool:
        """Whether the value's probe follows from those of its operands, with no look at its lanes."""
        instr = value.instr
        if instr is None or not instr.op.is_pure:
            return False
        if instr.op in RESIZES:
            return self.lanes.is_resized(value)
        if self.lanes.unit_factors(value) or self.lanes.row_reach(value) is not None:
            return True
        level = (0,) * self._warp.width
        return self.lanes.of_term(value) == level and all(self.offsets(arg) == level for arg in instr.args)

    def _does_not_wrap(self, extension: Instr, narrow: Val, wide: Val, reach: int) -> Val | None:
        if extension.attrs.small and abs(reach) < SMALL_LIMIT // 2:
            return None
        last = arithmetic.lower(self._writer, extension, [self._writer.op("add", narrow, reach)])
        return self._writer.compare("eq", last, self._writer.op("add", wide, reach))

    def _probe_lanes(self, value: Value) -> Probe:
        warp, writer = self._warp, self._writer
        offsets = const_vector(kind_of(value.type), self.lanes.of_term(value))
        bases = writer.op("sub", warp.vector(value), offsets)
        first = writer.extract(bases, warp.first_lane())
        differing = warp.where(writer.compare("ne", bases, writer.splat(first, warp.width)))
        return Probe(first, writer.compare("eq", differing, 0))

    def _probe_sum(self, form: LinearForm, type: Type) -> Probe:
        scalars, tests = [], []
        for term, factor in form.terms.items():
            if self._shape(term).exact:
                scalars.append((self._warp.scalar(term), factor))
            elif term in self._warp.tables.integers:
                scalars.append((self._warp.tables.first(self._writer, term, self._warp.first_thread), factor))
            else:
                scalars.append((self._warp.fetch((term, "first")), factor))
                tests.append(self._holds(term))
        return Probe(self._sum(scalars, form, type), self._all(tests))

    def _holds(self, value: Value) -> Val | None:
        return self._warp.fetch((value, "holds")) if value in self._tested else None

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
                if probed and not exact and term not in self._warp.tables.integers:
                    self._probed.add(term)

        blocks = self._warp.analysis.schedule.blocks()
        for block in blocks:
            self.needed.update(block.terminator.uses())
        for instr in (instr for block in reversed(blocks) for instr in reversed(block.instrs)):
            value = instr.result if instr.op.is_pure else None
            if value in self.needed and self.lanes.row_reach(value) is not None:
                self._probed.add(value)
            if value in self._probed and self._probes_through(value):
                for arg in instr.args:
                    need_sum(arg, probed=True)
            elif value in self._probed:
                self.needed.add(value)
            if value in summed:
                need_sum(instr.args[0], probed=False)
            # A tabled value is not computed, but those who look through it may want its operands.
            if self._is_used(instr):
                is_access = instr.op in MEMORY_ACCESSES
                if is_access:
                    need_sum(instr.args[0], probed=self.offsets(instr.args[0]) is not None)
                self.needed.update(instr.args[is_access:])

    def is_needed(self, instr: Instr) -> bool:
        is_tabled = instr.op.is_pure and instr.result in self._warp.tables.integers
        return self._is_used(instr) and not is_tabled

    def _is_used(self, instr: Instr) -> bool:
        return not (is_removable(instr) and self.needed.isdisjoint(instr.results))


def _extended(value: Value) -> Value | None:
    return value.instr.args[0] if value.instr is not None and value.instr.op in _EXTENSIONS else None
