"""Loads and stores: scalar for one address, vector for neighbouring ones, and otherwise gathers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from pobi.ir.edit import is_movable
from pobi.ir.nodes import Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Ordering, Scope, Space
from pobi.targets.cpu.addresses import Addresses
from pobi.targets.cpu.idle_lanes import IdleLanes
from pobi.targets.cpu.lane_loops import LaneLoops, interleave
from pobi.targets.cpu.patterns import PAGE_SIZE, Pattern
from pobi.targets.cpu.prefetch import Prefetcher
from pobi.targets.cpu.remarks import Cost
from pobi.targets.cpu.tables import stride_of
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I1, VOID, Kind, Val, Writer, const, const_vector

# Up to this many elements apart, moving the whole range and shuffling it beats a gather.
_MAX_PITCH = 4
_MAX_PREFETCHED = 512
_WORKSPACE = (Space.SHARED, Space.LOCAL)


@dataclass(frozen=True)
class _Range:
    """Lanes whose `count` elements each lie `pitch` elements apart, upwards or downwards."""

    width: int
    count: int
    pitch: int
    descending: bool

    @property
    def length(self) -> int:
        return self.width * self.pitch

    def position(self, lane: int, index: int) -> int:
        return (self.width - 1 - lane if self.descending else lane) * self.pitch + index

    def owners(self) -> list[tuple[int, int] | None]:
        """The lane and element at each position, or None in a gap."""
        pairs = [(lane, index) for lane in range(self.width) for index in range(self.count)]
        owners = {self.position(*pair): pair for pair in pairs}
        return [owners.get(position) for position in range(self.length)]


class Memory:
    def __init__(
        self, warp: Warp, addresses: Addresses, loops: LaneLoops, prefetcher: Prefetcher | None, is_hot: bool
    ) -> None:
        self._warp = warp
        self._writer = warp.writer
        self._addresses = addresses
        self._loops = loops
        self._prefetcher = prefetcher
        self._is_hot = is_hot
        self._idle_lanes = IdleLanes(warp)
        self.costs: dict[Instr, Cost] = {}

    def load(self, instr: Instr) -> list[Val]:
        with self._ordered(instr):
            if self._warp.is_uniform(instr.args[0]):
                return self._load_one(instr, self._addresses.first(instr).first)
            return self._access(instr, instr.results, self._broadcast, self._load_range, self._gather)

    def store(self, instr: Instr) -> list[Val]:
        with self._ordered(instr):
            return self._access(instr, instr.args[1:], self._store_one, self._store_range, self._scatter)

    def fence(self, instr: Instr) -> list[Val]:
        """A block is one host thread, and x86 itself keeps every order but a store before a load."""
        is_local = instr.attrs.scope is Scope.BLOCK or instr.attrs.ordering is not Ordering.SEQ_CST
        self._writer.emit(VOID, 'fence syncscope("singlethread") seq_cst' if is_local else "fence seq_cst")
        return []

    @contextmanager
    def _ordered(self, instr: Instr) -> Iterator[None]:
        """Keep LLVM from moving, merging or dropping an access that other threads watch."""
        is_ordered = instr.attrs.ordering is not Ordering.WEAK
        if is_ordered:
            self.fence(Instr(Op.FENCE, []))
        yield
        if is_ordered:
            self.fence(instr)

    def _range(self, instr: Instr, stride: int | None, element: Kind, count: int) -> _Range | None:
        if stride is None or stride % element.size:
            return None
        pitch = abs(stride) // element.size
        if instr.op is Op.STORE and pitch > count and not self._warp.machine.has_avx512:
            return None
        return (
            _Range(self._warp.width, count, pitch, stride < 0)
            if count <= pitch <= max(count, _MAX_PITCH)
            else None
        )

    def _access(
        self,
        instr: Instr,
        values: list[Value],
        at_one_address: Callable[[Instr, Val], list[Val]],
        in_range: Callable[[Instr, _Range, Val, bool], list[Val]],
        anywhere: Callable[[Instr], list[Val]],
    ) -> list[Val]:
        """Write the quickest form that the address may allow, and slower ones for when it does not."""
        element, offsets = kind_of(values[0].type), self._addresses.offsets(instr.args[0])
        if offsets is None or self._addresses.lanes.counts_on_unit(instr.args[0]):
            self.costs[instr] = _scattered(instr)
        if offsets is not None and not any(offsets):
            pointer, holds = self._addresses.first(instr)
            return self._if(holds, lambda: at_one_address(instr, pointer), lambda: anywhere(instr))
        # Programs rely on an ordered vector being moved whole, which only the loop over lanes promises.
        if offsets is not None and not _must_not_tear(instr, len(values)):
            if span := self._range(instr, stride_of(offsets), element, len(values)):
                return self._access_range(instr, element, span, in_range, anywhere)
            pattern = Pattern(offsets, element, len(values))
            is_dense = 2 * (pattern.loads if instr.op is Op.LOAD else len(pattern.runs())) <= self._warp.width
            # Even an access for each lane beats a gather, but it takes long to compile.
            if instr.attrs.ordering is Ordering.WEAK and (is_dense or self._is_hot):
                self.costs.setdefault(instr, Cost.PATTERN if is_dense else _scattered(instr))
                return self._access_pattern(instr, pattern, anywhere)
        self.costs[instr] = _scattered(instr)
        return anywhere(instr)

    def _access_range(
        self,
        instr: Instr,
        element: Kind,
        span: _Range,
        in_range: Callable[[Instr, _Range, Val, bool], list[Val]],
        anywhere: Callable[[Instr], list[Val]],
    ) -> list[Val]:
        warp, (pointer, holds) = self._warp, self._addresses.first(instr)
        if self._prefetcher:
            self._prefetcher.write(instr, pointer, span.length * element.size)

        def some_lanes() -> list[Val]:
            return self._if(holds, lambda: in_range(instr, span, pointer, False), lambda: anywhere(instr))

        if not warp.is_full and warp.machine.can_mask(element.size):
            # Masks are free on AVX-512, except that Zen 5 streams from memory at half speed through them.
            is_in_workspace = instr.attrs.space in _WORKSPACE
            if warp.machine.has_avx512 and is_in_workspace:
                return some_lanes()
            if instr.op is Op.STORE or not is_in_workspace:
                is_plain = self._both(holds, self._is_full())
                return self._if(is_plain, lambda: in_range(instr, span, pointer, True), some_lanes)
        size = span.count * element.size
        return self._unmasked(
            instr, pointer, holds, size, lambda at: in_range(instr, span, at, True), anywhere
        )

    def _access_pattern(
        self, instr: Instr, pattern: Pattern, anywhere: Callable[[Instr], list[Val]]
    ) -> list[Val]:
        writer, (pointer, holds) = self._writer, self._addresses.first(instr)
        if self._prefetcher and pattern.end - pattern.low <= _MAX_PREFETCHED:
            self._prefetcher.write(instr, pointer, pattern.end - pattern.low)

        def every_lane(at: Val) -> list[Val]:
            if instr.op is Op.LOAD:
                return pattern.load(writer, at)
            pattern.store(writer, at, interleave(writer, [self._warp.vector(arg) for arg in instr.args[1:]]))
            return []

        return self._unmasked(instr, pointer, holds, pattern.lane_size, every_lane, anywhere)

    def _unmasked(
        self,
        instr: Instr,
        pointer: Val,
        holds: Val | None,
        size: int,
        every_lane: Callable[[Val], list[Val]],
        anywhere: Callable[[Instr], list[Val]],
    ) -> list[Val]:
        """Uses a form that has no mask wherever idle lanes allow. Each lane takes `size` bytes."""
        offsets = self._addresses.offsets(instr.args[0]) or ()
        is_near = instr.op is Op.LOAD and max(offsets) - min(offsets) + size <= PAGE_SIZE
        # The workspace has a spare page at each end.
        if self._warp.is_full or (is_near and instr.attrs.space in _WORKSPACE):
            return self._if(holds, lambda: every_lane(pointer), lambda: anywhere(instr))
        if is_near and instr.attrs.ordering is Ordering.WEAK and IdleLanes.can_hide(offsets, size):
            readable = partial(self._idle_lanes.readable, pointer, offsets, size)
            return self._if(holds, lambda: every_lane(readable()), lambda: anywhere(instr))
        return self._if(
            self._both(holds, self._is_full()), lambda: every_lane(pointer), lambda: anywhere(instr)
        )

    def _is_full(self) -> Val:
        return self._writer.compare("eq", self._warp.mask, self._warp.all_lanes)

    def _both(self, first: Val | None, second: Val | None) -> Val | None:
        return self._writer.op("and", first, second) if first and second else first or second

    def _if(
        self, condition: Val | None, usual: Callable[[], list[Val]], rare: Callable[[], list[Val]]
    ) -> list[Val]:
        return self._writer.usually(condition, usual, rare) if condition else usual()

    # One address

    def _load_one(self, instr: Instr, pointer: Val) -> list[Val]:
        writer, element, count = self._writer, kind_of(instr.result.type), len(instr.results)
        if _must_not_tear(instr, count):
            whole = writer.emit(
                element.times(count), f"load volatile {element.times(count)}, {pointer}, align 1"
            )
            return [writer.extract(whole, index) for index in range(count)]
        pointers = [writer.offset(pointer, index * element.size) for index in range(count)]
        return [writer.load(element, each, invariant=is_movable(instr)) for each in pointers]

    def _broadcast(self, instr: Instr, pointer: Val) -> list[Val]:
        return [self._writer.splat(scalar, self._warp.width) for scalar in self._load_one(instr, pointer)]

    def _store_one(self, instr: Instr, pointer: Val) -> list[Val]:
        """When lanes store to one address, any one of them may win."""
        warp, writer = self._warp, self._writer
        scalars = [
            warp.scalar(value)
            if warp.is_uniform(value)
            else writer.extract(warp.vector(value), warp.first_lane())
            for value in instr.args[1:]
        ]
        if _must_not_tear(instr, len(scalars)):
            whole = writer.concatenate([writer.splat(scalar, 1) for scalar in scalars])
            writer.emit(VOID, f"store volatile {whole}, {pointer}, align 1")
        else:
            for index, scalar in enumerate(scalars):
                writer.store(scalar, writer.offset(pointer, index * scalar.kind.size))
        return []

    # Neighbouring addresses

    def _load_range(self, instr: Instr, span: _Range, pointer: Val, all_lanes: bool) -> list[Val]:
        writer, element = self._writer, kind_of(instr.result.type)
        start, kind = self._range_start(span, element, pointer), element.times(span.length)
        # Gaps between lanes can be read, but the one after the last lane may be off the page.
        readable = span.length - span.pitch + span.count
        if all_lanes and (readable == span.length or not self._warp.machine.can_mask(element.size)):
            return _deinterleave(writer, writer.load(element.times(readable), start), span)
        if all_lanes:
            mask = const_vector(I1, tuple(position < readable for position in range(span.length)))
        else:
            mask = self._range_mask(span)
        whole = writer.call(f"llvm.masked.load.{kind.suffix}.p0", kind, start, mask, const(kind, 0))
        return _deinterleave(writer, whole, span)

    def _store_range(self, instr: Instr, span: _Range, pointer: Val, all_lanes: bool) -> list[Val]:
        writer = self._writer
        joined = writer.concatenate([self._warp.vector(value) for value in instr.args[1:]])
        picks = [owner[1] * span.width + owner[0] if owner else 0 for owner in span.owners()]
        whole = writer.permute(joined, picks)
        start = self._range_start(span, whole.kind.times(0), pointer)
        if all_lanes and span.pitch == span.count:
            writer.store(whole, start)
        else:
            writer.call(
                f"llvm.masked.store.{whole.kind.suffix}.p0", VOID, whole, start, self._range_mask(span)
            )
        return []

    def _range_start(self, span: _Range, element: Kind, pointer: Val) -> Val:
        return (
            self._writer.offset(pointer, -span.position(0, 0) * element.size) if span.descending else pointer
        )

    def _range_mask(self, span: _Range) -> Val:
        return self._writer.permute(
            self._warp.lanes(), [owner[0] if owner else span.width for owner in span.owners()]
        )

    # Any addresses

    def _gather(self, instr: Instr) -> list[Val]:
        warp, writer = self._warp, self._writer
        element, count = kind_of(instr.result.type), len(instr.results)
        base, indices, scale = self._addresses.scattered(instr)
        kind = element.times(count * warp.width)
        if warp.machine.has_avx2 and count * element.size in (4, 8):
            units = self._as_units(kind)
            pointers = writer.offset(base, indices, scale)
            name = f"llvm.masked.gather.{units.suffix}.{pointers.kind.suffix}"
            whole = writer.bitcast(
                writer.call(name, units, pointers, warp.lanes(), Val(units, "zeroinitializer")), kind
            )
        else:

            def load(writer: Writer, base: Val, index: Val) -> Val:
                return writer.load(element.times(count), writer.offset(base, index, scale))

            [whole] = self._loops.map(f"gather.{scale}", [base], [indices], kind, load)
        return _deinterleave(writer, whole, _Range(warp.width, count, count, False))

    def _scatter(self, instr: Instr) -> list[Val]:
        warp, writer = self._warp, self._writer
        base, indices, scale = self._addresses.scattered(instr)
        whole = interleave(writer, [warp.vector(value) for value in instr.args[1:]])
        if warp.machine.has_avx512 and whole.kind.size // warp.width in (4, 8):
            units = writer.bitcast(whole, self._as_units(whole.kind))
            pointers = writer.offset(base, indices, scale)
            writer.call(
                f"llvm.masked.scatter.{units.kind.suffix}.{pointers.kind.suffix}",
                VOID,
                units,
                pointers,
                warp.lanes(),
            )
            return []

        def store(writer: Writer, base: Val, index: Val, value: Val) -> None:
            writer.store(value, writer.offset(base, index, scale))

        return self._loops.map(f"scatter.{scale}", [base], [indices, whole], None, store)

    def _as_units(self, kind: Kind) -> Kind:
        """The same bits with one element for each lane."""
        width = self._warp.width
        return kind if kind.lanes == width else Kind(f"i{8 * kind.size // width}", width)


def _scattered(instr: Instr) -> Cost:
    if instr.attrs.space is Space.LOCAL:
        return Cost.LOCAL
    return Cost.GATHER if instr.op is Op.LOAD else Cost.SCATTER


def _must_not_tear(instr: Instr, count: int) -> bool:
    return count > 1 and instr.attrs.ordering is not Ordering.WEAK


def _deinterleave(writer: Writer, whole: Val, span: _Range) -> list[Val]:
    lanes = range(span.width)
    return [
        writer.permute(whole, [span.position(lane, index) for lane in lanes]) for index in range(span.count)
    ]
