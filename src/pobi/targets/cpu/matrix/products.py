"""The helper that computes one form of `mma`.

Each element of D is a vector over the lanes. For each k in turn, constant shuffles bring the matching
element of A and of B to every lane, and one vector operation accumulates their product.

Four lanes share their rows of A and D, and every such group needs the same of B. So the helper spreads
B once, and then loops over *strips* of lanes that are narrow enough for their sums to stay in registers.

A register is first decoded into *planes*. For floats, a plane is one element, widened. For integers, it
is two elements as 16-bit halves, since x86 multiplies and adds such pairs at once. Single bits stay
as they are, so their one plane is the register.
"""

from collections.abc import Callable, Sequence

from pobi.ir.fragments import Holder
from pobi.ir.products import TF32_MASK, Element, Product
from pobi.ir.types import WARP_SIZE, Type
from pobi.targets.cpu import halves, x86
from pobi.targets.cpu.machine import Machine
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I64, Kind, Val, Writer, const

_F32_256 = 0x43800000

# With four elements of D, this makes eight running sums, which hide the latency of the arithmetic.
_STRIP_REGISTERS = 2
_LANES = tuple(range(WARP_SIZE))

# B's lanes in this order put side by side what a group of four lanes needs for one element of D.
_B_ORDER = tuple(sorted(_LANES, key=lambda lane: (lane % 4, lane // 4 % 2)))


def write_product(writer: Writer, machine: Machine, product: Product, slots: Sequence[Val]) -> None:
    """The slots are those of A, B, C and D."""
    _ProductWriter(writer, machine, product, slots).write()


class _Operand:
    """Some lanes of A, B or C. It writes each plane and each shuffle once, where that is first needed."""

    def __init__(
        self,
        writer: Writer,
        machine: Machine,
        type: Element,
        load: Callable[[int], Val],
        lanes: Sequence[int],
    ) -> None:
        """`load` gives a register by its number, with these lanes in this order."""
        self._writer = writer
        self._machine = machine
        self._type = type
        self._load = load
        self._lanes = lanes
        self._planes: dict[int, Val] = {}
        self._spread: dict[tuple[Holder, ...], Val] = {}

    def spread(self, sources: tuple[Holder, ...]) -> Val:
        if sources not in self._spread:
            elements = sorted({source.element for source in sources})
            table = self._writer.concatenate([self._plane(element) for element in elements])
            picks = [
                elements.index(element) * len(self._lanes) + self._lanes.index(lane)
                for lane, element in sources
            ]
            self._spread[sources] = self._writer.permute(table, picks)
        return self._spread[sources]

    def _plane(self, element: int) -> Val:
        if element not in self._planes:
            register, part = divmod(element, max(32 // self._type.bits, 1))
            self._planes[element] = self._decode(self._load(register), part)
        return self._planes[element]

    def _decode(self, register: Val, part: int) -> Val:
        writer, type = self._writer, self._type
        if type is Element.TF32:
            return writer.cast("bitcast", writer.op("and", register, TF32_MASK), "float")
        if type.bits >= 32 or type is Element.B1:
            return register
        if type is Element.BF16:
            bits = writer.op("and", register, 0xFFFF0000) if part else writer.op("shl", register, 16)
            return writer.cast("bitcast", bits, "float")
        pairs = writer.bitcast(register, Kind("i16", 2 * register.kind.lanes))
        if not type.is_float:
            at_top = writer.op("shl", pairs, 16 - (part + 1) * type.bits)
            extended = writer.op("ashr" if type.is_signed else "lshr", at_top, 16 - type.bits)
            return writer.bitcast(extended, register.kind)
        side, shift = divmod(part * type.bits, 16)
        bits = writer.op("lshr", writer.permute(pairs, range(side, pairs.kind.lanes, 2)), shift)
        if type is Element.E4M3:
            return self._widen_e4m3(bits)
        return halves.widen(writer, writer.op("shl", bits, 16 - type.bits), Type.F16, self._machine.has_f16c)

    def _widen_e4m3(self, bits: Val) -> Val:
        """In the fields of an f16, it reads as 256 times too small, subnormals too."""
        writer = self._writer
        magnitude = writer.op("and", bits, 0x7F)
        sign = writer.op("shl", writer.op("and", bits, 0x80), 8)
        fields = writer.op("or", sign, writer.op("shl", magnitude, 7))
        half = writer.select(writer.compare("ne", magnitude, 0x7F), fields, 0x7FFF)
        return writer.op("fmul", halves.widen(writer, half, Type.F16, self._machine.has_f16c), _F32_256)


class _ProductWriter:
    def __init__(self, writer: Writer, machine: Machine, product: Product, slots: Sequence[Val]) -> None:
        self._writer = writer
        self._machine = machine
        self._product = product
        operand_count = len(product.operand_types)
        self._a_slots, self._b_slots, self._c_slots = product.split(slots[:operand_count])
        self._d_slots = slots[operand_count:]
        self._strip = WARP_SIZE if product.is_quadruple else _STRIP_REGISTERS * machine.register_lanes
        self._elements = range(product.layouts.d.element_count)
        self._steps = [k for k in range(product.k) if _starts_plane(product.a, k)]

    def write(self) -> None:
        writer, factors = self._writer, self._spread_b()

        def run_strip(first_lane: Val) -> tuple[Val, list[Val]]:
            for slot, result in zip(self._d_slots, self._results(first_lane, factors), strict=True):
                writer.store(result, writer.offset(slot, first_lane, self._product.d.register.size))
            following = writer.op("add", first_lane, self._strip)
            return writer.compare("ult", following, WARP_SIZE), [following]

        writer.do_while([const(I64, 0)], run_strip)

    def _spread_b(self) -> dict[tuple[int, int], Val]:
        """What each element of D takes from B at each step."""
        writer, product = self._writer, self._product

        def load(register: int) -> Val:
            whole = writer.load(kind_of(product.b.register, WARP_SIZE), self._b_slots[register])
            return writer.permute(whole, _B_ORDER)

        b = _Operand(writer, self._machine, product.b, load, _B_ORDER)
        return {
            (element, k): b.spread(product.b_sources(element, k)[: self._strip])
            for k in self._steps
            for element in self._elements
        }

    def _strip_of(self, type: Element, slots: Sequence[Val], first_lane: Val) -> _Operand:
        def load(register: int) -> Val:
            start = self._writer.offset(slots[register], first_lane, type.register.size)
            return self._writer.load(kind_of(type.register, self._strip), start)

        return _Operand(self._writer, self._machine, type, load, _LANES[: self._strip])

    def _results(self, first_lane: Val, factors: dict[tuple[int, int], Val]) -> list[Val]:
        """One strip of the registers of D."""
        writer, product, strip = self._writer, self._product, self._strip
        a = self._strip_of(product.a, self._a_slots, first_lane)
        c = self._strip_of(product.c, self._c_slots, first_lane)
        starts = [c.spread(product.c_sources(element)[:strip]) for element in self._elements]
        totals = [const(start.kind, 0) if product.saturates else start for start in starts]
        for k in self._steps:
            for element in self._elements:
                factor = a.spread(product.a_sources(element, k)[:strip])
                totals[element] = self._accumulate(factor, factors[element, k], totals[element])
        if product.saturates:
            return [writer.intrinsic("sadd.sat", *pair) for pair in zip(starts, totals, strict=True)]
        if product.d is Element.F16:
            return [self._pack_halves(*pair) for pair in zip(totals[::2], totals[1::2], strict=True)]
        return totals

    def _accumulate(self, x: Val, y: Val, total: Val) -> Val:
        writer, product = self._writer, self._product
        if product.d.is_float:
            # f32 holds a product of the narrower types exactly, so a missing fma need not be imitated.
            return writer.intrinsic("fma" if product.d is Element.F64 else "fmuladd", x, y, total)
        if product.a is Element.B1:
            term = writer.intrinsic("ctpop", writer.op("xor" if product.xor else "and", x, y))
        else:
            term = x86.multiply_pairs(writer, self._machine, x, y)
        return writer.op("add", total, term)

    def _pack_halves(self, *sides: Val) -> Val:
        low, high = (halves.narrow(self._writer, side, Type.F16, self._machine.has_f16c) for side in sides)
        picks = [side * self._strip + lane for lane in range(self._strip) for side in (0, 1)]
        return self._writer.permute(low, picks, high)


def _starts_plane(type: Element, k: int) -> bool:
    """A plane goes by the first of its elements."""
    if type.is_float:
        return True
    per_register = 32 // type.bits
    return k % per_register < (1 if type is Element.B1 else per_register // 2)
