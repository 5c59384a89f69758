"""The helper that computes one form of `mma`.

Each element of D is a vector over the lanes. For each k in turn, constant shuffles bring the matching
element of A and of B to every lane, and one vector operation accumulates their product. The shuffles of
A stay within groups of four lanes, which is the cheapest kind.

A register is first decoded into *planes*. For floats, a plane is one element, widened. For integers, it
is two elements as 16-bit halves, since x86 multiplies and adds such pairs at once. Single bits stay
as they are, so their one plane is the register.
"""

from collections.abc import Sequence

from pobi.ir.fragments import Holder
from pobi.ir.products import TF32_MASK, Element, Product
from pobi.ir.types import WARP_SIZE, Type
from pobi.targets.cpu import halves, x86
from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.machine import Machine
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I32, Kind, Val, Writer, const

_WORDS = I32.times(WARP_SIZE)
_HALF_WORDS = Kind("i16", 2 * WARP_SIZE)
_F32_256 = 0x43800000

# So many registers of running sums hide the latency of the arithmetic, and leave room for the operands.
_SUM_REGISTERS = 8


def write_product(writer: Writer, machine: Machine, product: Product, slots: Sequence[Val]) -> None:
    """The slots are those of A, B, C and D."""
    operand_count = len(product.operand_types)
    a, b, c = (
        _Operand(writer, machine, type, registers)
        for type, registers in zip(
            (product.a, product.b, product.c), product.split(slots[:operand_count]), strict=True
        )
    )
    at_once = max(_SUM_REGISTERS * machine.register_lanes // WARP_SIZE, 1)
    elements = range(product.layouts.d.element_count)
    results: list[Val] = []
    for first in elements[::at_once]:
        results += _sums(writer, machine, product, (a, b, c), elements[first : first + at_once])
    if product.d is Element.F16:
        pairs = zip(results[::2], results[1::2], strict=True)
        results = [_pack_halves(writer, machine, low, high) for low, high in pairs]
    for result, slot in zip(results, slots[operand_count:], strict=True):
        writer.store(result, slot, CACHE_LINE)


class _Operand:
    """One of A, B and C. It writes each plane and each shuffle once, where that is first needed."""

    def __init__(self, writer: Writer, machine: Machine, type: Element, slots: Sequence[Val]) -> None:
        self._writer = writer
        self._machine = machine
        self._type = type
        self._slots = slots
        self._per_register = max(32 // type.bits, 1)
        self._planes: dict[int, Val] = {}
        self._spread: dict[tuple[Holder, ...], Val] = {}

    def starts_plane(self, k: int) -> bool:
        """A plane goes by the first of its elements."""
        part = k % self._per_register
        if self._type is Element.B1:
            return part == 0
        return self._type.is_float or part < self._per_register // 2

    def spread(self, sources: tuple[Holder, ...]) -> Val:
        if sources not in self._spread:
            elements = sorted({source.element for source in sources})
            table = self._writer.concatenate([self._plane(element) for element in elements])
            picks = [elements.index(element) * WARP_SIZE + lane for lane, element in sources]
            self._spread[sources] = self._writer.permute(table, picks)
        return self._spread[sources]

    def _plane(self, element: int) -> Val:
        if element not in self._planes:
            register, part = divmod(element, self._per_register)
            kind = kind_of(self._type.register, WARP_SIZE)
            self._planes[element] = self._decode(
                self._writer.load(kind, self._slots[register], CACHE_LINE), part
            )
        return self._planes[element]

    def _decode(self, register: Val, part: int) -> Val:
        writer, type = self._writer, self._type
        if type is Element.TF32:
            return writer.cast("bitcast", writer.op("and", register, TF32_MASK), "float")
        if type.bits >= 32 or type is Element.B1:
            return register
        if not type.is_float:
            at_top = writer.op("shl", writer.bitcast(register, _HALF_WORDS), 16 - (part + 1) * type.bits)
            return writer.bitcast(
                writer.op("ashr" if type.is_signed else "lshr", at_top, 16 - type.bits), _WORDS
            )
        bits = writer.resize(writer.op("lshr", register, part * type.bits), "i16")
        if type is Element.E4M3:
            return self._widen_e4m3(bits)
        wide_type = Type.BF16 if type is Element.BF16 else Type.F16
        return halves.widen(writer, writer.op("shl", bits, 16 - type.bits), wide_type, self._machine.has_f16c)

    def _widen_e4m3(self, bits: Val) -> Val:
        """In the fields of an f16, it reads as 256 times too small, subnormals too."""
        writer = self._writer
        magnitude = writer.op("and", bits, 0x7F)
        sign = writer.op("shl", writer.op("and", bits, 0x80), 8)
        fields = writer.op("or", sign, writer.op("shl", magnitude, 7))
        half = writer.select(writer.compare("ne", magnitude, 0x7F), fields, 0x7FFF)
        return writer.op("fmul", halves.widen(writer, half, Type.F16, self._machine.has_f16c), _F32_256)


def _sums(
    writer: Writer, machine: Machine, product: Product, operands: Sequence[_Operand], elements: range
) -> list[Val]:
    a, b, c = operands
    starts = [c.spread(product.c_sources(element)) for element in elements]
    totals = [const(_WORDS, 0) if product.saturates else start for start in starts]
    for k in filter(a.starts_plane, range(product.k)):
        for position, element in enumerate(elements):
            x, y = a.spread(product.a_sources(element, k)), b.spread(product.b_sources(element, k))
            totals[position] = _accumulate(writer, machine, product, x, y, totals[position])
    if product.saturates:
        return [
            writer.intrinsic("sadd.sat", start, total) for start, total in zip(starts, totals, strict=True)
        ]
    return totals


def _accumulate(writer: Writer, machine: Machine, product: Product, x: Val, y: Val, total: Val) -> Val:
    if product.d.is_float:
        # f32 holds a product of the narrower types exactly, so a processor without fma need not imitate it.
        return writer.intrinsic("fma" if product.d is Element.F64 else "fmuladd", x, y, total)
    if product.a is Element.B1:
        term = writer.intrinsic("ctpop", writer.op("xor" if product.xor else "and", x, y))
    else:
        term = x86.multiply_pairs(writer, machine, x, y)
    return writer.op("add", total, term)


def _pack_halves(writer: Writer, machine: Machine, low: Val, high: Val) -> Val:
    low, high = (halves.narrow(writer, value, Type.F16, machine.has_f16c) for value in (low, high))
    return writer.permute(
        low, [side * WARP_SIZE + lane for lane in range(WARP_SIZE) for side in (0, 1)], high
    )
