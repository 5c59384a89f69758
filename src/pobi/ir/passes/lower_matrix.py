"""Expands matrix operations into shuffles, arithmetic and plain accesses.

Each lane fetches what its own elements need and computes them alone. The result uses f16 conversions
and directed rounding, so run this before the other `lower_*` passes.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder
from pobi.ir.fragments import Fragment, Holder, Place, places
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value
from pobi.ir.ops import MATRIX_OPS, Op
from pobi.ir.products import TF32_MASK, Element, Product
from pobi.ir.types import INT_OF_WIDTH, WARP_SIZE, Rounding, Special, Type

_ALL_LANES = Const(Type.I32, -1)
_OWN_LANES = tuple(range(WARP_SIZE))


def run(function: Function, keep: Callable[[Instr], bool] = lambda instr: False) -> bool:
    replacements: dict[Value, Value] = {}
    changed = False
    for block in function.blocks:
        builder = Builder(function, block)
        originals, block.instrs = block.instrs, []
        for instr in originals:
            if instr.op not in MATRIX_OPS or keep(instr):
                block.instrs.append(instr)
                continue
            builder.line, changed = instr.line, True
            replacements.update(zip(instr.results, _expand(builder, instr), strict=True))
    function.replace(replacements)
    return changed


def _expand(b: Builder, instr: Instr) -> list[Value]:
    if instr.attrs.product is not None:
        return _multiply(b, instr.attrs.product, instr.attrs.rounding, instr.args)
    layout, access = instr.attrs.fragment, Attrs(space=instr.attrs.space)
    assert layout is not None
    addresses = _element_addresses(b, layout, instr.args[0])
    type = INT_OF_WIDTH[layout.bits]
    if instr.op is Op.LOAD_MATRIX:
        elements = [b.op(Op.LOAD, address, to=type, attrs=access) for address in addresses]
        return _pack(b, elements, instr.result.type)
    for element, address in enumerate(addresses):
        register, part = divmod(element, layout.per_register)
        b.emit(Op.STORE, [address, _field(b, instr.args[1 + register], part, type)], attrs=access)
    return []


def _element_addresses(b: Builder, layout: Fragment, row_address: Value) -> list[Value]:
    lanes = _Lanes(b)

    def address(by_lane: Sequence[Place]) -> Value:
        row = lanes.fetch(row_address, tuple(place.row for place in by_lane))
        offset = lanes.look_up(tuple(place.column * layout.bits // 8 for place in by_lane))
        return b.op(Op.ADD, row, b.resize(offset, row.type))

    return [address(by_lane) for by_lane in places(layout)]


class _Lanes:
    """Moves values between lanes, and writes each move once."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._lane = builder.special(Special.LANE)
        self._tables: dict[tuple[int, ...], Value] = {}
        self._fetched: dict[tuple[Value, tuple[int, ...]], Value] = {}

    def look_up(self, table: tuple[int, ...]) -> Value:
        """`table[lane]`, where each bit of the lane sets one bit of the entry, or none."""
        if table not in self._tables:
            b = self._builder
            masks: defaultdict[int, int] = defaultdict(int)
            for bit in (1, 2, 4, 8, 16):
                if step := table[bit] - table[0]:
                    masks[step.bit_length() - bit.bit_length()] |= bit
            entry: Value = Const(Type.I32, table[0])
            for shift, mask in masks.items():
                bits = b.op(Op.SHL if shift > 0 else Op.LSHR, b.op(Op.AND, self._lane, mask), abs(shift))
                entry = b.op(Op.ADD, bits, entry)
            self._tables[table] = entry
        return self._tables[table]

    def fetch(self, value: Value, sources: tuple[int, ...]) -> Value:
        """The value that lane `sources[lane]` has."""
        if sources == _OWN_LANES:
            return value
        if (value, sources) not in self._fetched:
            b, source = self._builder, self.look_up(sources)
            words = [_field(b, value, part, Type.I32) for part in range(value.type.bits // 32)]
            moved = [b.op(Op.SHUFFLE, _ALL_LANES, word, source) for word in words]
            [self._fetched[value, sources]] = _pack(b, moved, value.type)
        return self._fetched[value, sources]


class _Operand:
    """One of A, B and C."""

    def __init__(self, b: Builder, lanes: _Lanes, type: Element, registers: Sequence[Value]) -> None:
        self._builder = b
        self._lanes = lanes
        self._type = type
        self._registers = registers
        self._numbers: dict[tuple[Holder, ...], Value] = {}

    def number(self, sources: tuple[Holder, ...]) -> Value:
        """The element that each lane asks for, as an f32, f64 or i32. Single bits come 32 at a time."""
        if sources not in self._numbers:
            b = self._builder
            lanes, elements = zip(*sources, strict=True)
            first, *others = sorted(set(elements))
            number = self._element(first, lanes)
            for element in others:
                is_wanted = b.op(Op.EQ, self._lanes.look_up(elements), element)
                number = b.op(Op.SELECT, is_wanted, self._element(element, lanes), number)
            self._numbers[sources] = number
        return self._numbers[sources]

    def _element(self, element: int, lanes: tuple[int, ...]) -> Value:
        register, part = divmod(element, max(32 // self._type.bits, 1))
        return _decode(self._builder, self._lanes.fetch(self._registers[register], lanes), part, self._type)


def _multiply(b: Builder, product: Product, rounding: Rounding, args: list[Value]) -> list[Value]:
    lanes = _Lanes(b)
    left, right, addend = (
        _Operand(b, lanes, type, registers)
        for type, registers in zip((product.a, product.b, product.c), product.split(args), strict=True)
    )
    results = []
    for element in range(product.layouts.d.element_count):
        start = addend.number(product.c_sources(element))
        total = Const(Type.I32, 0) if product.saturates else start
        for k in range(0, product.k, 32 if product.a is Element.B1 else 1):
            x, y = left.number(product.a_sources(element, k)), right.number(product.b_sources(element, k))
            total = _accumulate(b, product, rounding, x, y, total)
        if product.saturates:
            total = _saturating_sum(b, start, total)
        results.append(b.op(Op.FCONVERT, total, to=Type.F16) if product.d is Element.F16 else total)
    return _pack(b, results, product.d.register)


def _accumulate(b: Builder, product: Product, rounding: Rounding, x: Value, y: Value, total: Value) -> Value:
    if product.d.is_float:
        return b.op(Op.FMA, x, y, total, attrs=Attrs(rounding=rounding))
    if product.a is Element.B1:
        return b.op(Op.ADD, total, b.op(Op.POPCOUNT, b.op(Op.XOR if product.xor else Op.AND, x, y)))
    return b.op(Op.ADD, total, b.op(Op.MUL, x, y))


def _saturating_sum(b: Builder, x: Value, y: Value) -> Value:
    wide = b.op(Op.ADD, b.resize(x, Type.I64, signed=True), b.resize(y, Type.I64, signed=True))
    return b.resize(b.op(Op.SMAX, b.op(Op.SMIN, wide, 2**31 - 1), -(2**31)), Type.I32)


def _decode(b: Builder, register: Value, part: int, element: Element) -> Value:
    if element is Element.TF32:
        return b.bitcast(b.op(Op.AND, register, TF32_MASK), Type.F32)
    if element.bits >= 32 or element is Element.B1:
        return register
    at_top = b.op(Op.SHL, register, 32 - (part + 1) * element.bits)
    bits = b.op(Op.ASHR if element.is_signed else Op.LSHR, at_top, 32 - element.bits)
    if not element.is_float:
        return bits
    if element is Element.BF16:
        return b.bitcast(b.op(Op.SHL, bits, 16), Type.F32)
    if element is Element.E4M3:
        return _widen_e4m3(b, bits)
    return _widen_f16(b, b.op(Op.SHL, bits, 16 - element.bits))


def _widen_f16(b: Builder, bits: Value) -> Value:
    return b.op(Op.FCONVERT, _field(b, bits, 0, Type.F16), to=Type.F32)


def _widen_e4m3(b: Builder, bits: Value) -> Value:
    """In the fields of an f16, it reads as 256 times too small, subnormals too."""
    magnitude = b.op(Op.AND, bits, 0x7F)
    fields = b.op(Op.OR, b.op(Op.SHL, b.op(Op.AND, bits, 0x80), 8), b.op(Op.SHL, magnitude, 7))
    half = b.op(Op.SELECT, b.op(Op.EQ, magnitude, 0x7F), 0x7FFF, fields)
    return b.op(Op.FMUL, _widen_f16(b, half), 256.0)


def _field(b: Builder, register: Value, part: int, type: Type) -> Value:
    bits = b.op(Op.LSHR, b.bitcast(register, INT_OF_WIDTH[register.type.bits]), part * type.bits)
    return b.bitcast(b.resize(bits, INT_OF_WIDTH[type.bits]), type)


def _pack(b: Builder, fields: list[Value], type: Type) -> list[Value]:
    """Registers of this type, each filled with fields from its low bits up."""
    width, word = fields[0].type.bits, INT_OF_WIDTH[type.bits]
    registers: list[Value] = []
    for number, field in enumerate(fields):
        bits = b.resize(b.bitcast(field, INT_OF_WIDTH[width]), word)
        shift = number * width % type.bits
        registers.append(b.op(Op.OR, registers.pop(), b.op(Op.SHL, bits, shift)) if shift else bits)
    return [b.bitcast(register, type) for register in registers]
