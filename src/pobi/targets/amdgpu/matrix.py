"""`mma` on gfx11's WMMA instructions, which multiply two 16 by 16 matrices in a wave of 32.

The layouts differ from NVIDIA's. Write a lane's number as (h, q, t), of one, two and two bits:

    operands   mma: the lane holds words t, t + 4, ... of rows (h, q) and (h, q) + 8 of A, and the same
               words of column (h, q) of B.
               WMMA: both lanes (q, t) hold the whole of row (q, t) of A, and of that column of B.
    result     mma: the lane holds rows (h, q) and (h, q) + 8 of columns 2t and 2t + 1.
               WMMA: its register r holds row 2r + h of column (q, t).

Rows and columns can be given to WMMA in any order. Its row 2r + h gets row (r // 4, h, r % 4), and its
column (q, t) gets column 2t + q % 2. Each lane then finds half of its results in its own registers, and
the rest in those of the lane whose q differs in the low bit. C is added afterwards, in its own layout.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pobi.ir.nodes import Instr, Value
from pobi.ir.products import Element, Product
from pobi.ir.types import WARP_SIZE
from pobi.targets.amdgpu.lanes import Lanes
from pobi.targets.amdgpu.processors import Target
from pobi.targets.amdgpu.values import Values
from pobi.targets.llvm.writer import I1, I32, BasicBlock, Kind, Val, const


class _Form(NamedTuple):
    name: str
    operand: Kind
    sums: Kind


_FLOATS, _INTEGERS = Kind("float", 8), Kind("i32", 8)
_BYTES = _Form("i32.16x16x16.iu8", Kind("i32", 4), _INTEGERS)
_FORMS = {
    Element.F16: _Form("f32.16x16x16.f16", Kind("half", 16), _FLOATS),
    Element.BF16: _Form("f32.16x16x16.bf16", Kind("i16", 16), _FLOATS),
    Element.S8: _BYTES,
    Element.U8: _BYTES,
}
_NEIGHBOURS = tuple(lane ^ 4 for lane in range(WARP_SIZE))
_PAIR = Kind("half", 2)


def is_native(target: Target, instr: Instr) -> bool:
    product = instr.attrs.product
    if target.generation != 11 or target.wave_size != WARP_SIZE or product is None:
        return False
    return product.a in _FORMS and product.m == 16 and not product.saturates


class _Sum(NamedTuple):
    """A result, as products in WMMA's layout and the C that they are still to be added to."""

    products: Val
    start: list[Val]


class Products:
    def __init__(self, values: Values, lanes: Lanes) -> None:
        self._values = values
        self._writer = values.writer
        self._lanes = lanes
        self._sums: dict[tuple[BasicBlock, tuple[Value, ...]], _Sum] = {}

    def write(self, instr: Instr) -> list[Val]:
        product, writer = instr.attrs.product, self._writer
        assert product is not None
        a, b, c = product.split(instr.args)
        # A chain of products stays in WMMA's layout, and LLVM drops the conversions on the way.
        total = self._sums.get((writer.block, tuple(c)))
        if total is None:
            total = _Sum(Val(_FORMS[product.a].sums, "zeroinitializer"), self._elements(product, c))
        total = total._replace(products=self._multiply(product, a, b, total.products))
        if product.d is not Element.F16:  # which must be rounded between products
            self._sums[writer.block, tuple(instr.results)] = total
        add = "fadd" if product.a.is_float else "add"
        pairs = zip(self._own_results(total.products), total.start, strict=True)
        return self._registers(product, [writer.op(add, *pair) for pair in pairs])

    def _multiply(self, product: Product, a: Sequence[Value], b: Sequence[Value], sums: Val) -> Val:
        form = _FORMS[product.a]
        rows = [
            word for upper, lower in zip(a[::2], a[1::2], strict=True) for word in self._row(upper, lower)
        ]
        columns = [word for register in b for word in self._column(register)]
        name = f"llvm.amdgcn.wmma.{form.name}.{form.sums.suffix}.{form.operand.suffix}"
        size = form.operand.size // I32.size
        for start in range(0, len(rows), size):
            left, right = (
                self._operand(words[start : start + size], form.operand) for words in (rows, columns)
            )
            args = [left, right, sums]
            if form is _BYTES:
                signs = [const(I1, element.is_signed) for element in (product.a, product.b)]
                args = [signs[0], left, signs[1], right, sums, const(I1, 0)]
            sums = self._writer.call(name, form.sums, *args)
        return sums

    def _operand(self, words: list[Val], kind: Kind) -> Val:
        padding = [const(I32, 0)] * (kind.size // I32.size - len(words))
        return self._writer.bitcast(self._writer.vector(words + padding), kind)

    def _row(self, upper: Value, lower: Value) -> list[Val]:
        """Four words of the lane's row. A lane offers one word at a time, so its two rows take turns."""
        writer, is_odd, is_lower = self._writer, self._bit(0), self._bit(3)
        row = writer.op("or", self._field(1, 2), writer.op("shl", self._field(0, 1), 2))
        first = writer.op("or", writer.op("shl", row, 2), self._field(3, 1))
        fetched = []
        for word in range(4):
            turns = (upper, lower) if word % 2 else (lower, upper)
            offered = writer.select(is_odd, *(self._values[register] for register in turns))
            fetched.append(self._fetch((upper, lower, word), offered, writer.op("xor", first, word)))
        return [writer.select(is_lower, fetched[word ^ 1], fetched[word]) for word in range(4)]

    def _column(self, register: Value) -> list[Val]:
        writer = self._writer
        column = writer.op("or", writer.op("shl", self._field(0, 2), 1), self._field(2, 1))
        first = writer.op("shl", column, 2)
        offered = self._values[register]
        return [self._fetch((register, word), offered, writer.op("or", first, word)) for word in range(4)]

    def _fetch(self, key: tuple[Value | int, ...], offered: Val, lane: Val) -> Val:
        """A tile uses each operand in several products."""
        return self._values.once(key, lambda: self._lanes.fetch(offered, lane))

    def _own_results(self, sums: Val) -> list[Val]:
        writer, is_odd, is_high = self._writer, self._bit(2), self._bit(3)
        registers = [writer.extract(sums, number) for number in range(sums.kind.lanes)]
        results = []
        for first in (0, 4):
            even, odd = (
                writer.select(is_high, registers[first + 2 + q], registers[first + q]) for q in (0, 1)
            )
            moved = self._lanes.move(writer.bitcast(writer.select(is_odd, even, odd), I32), _NEIGHBOURS)
            assert moved is not None
            received = writer.bitcast(moved, even.kind)
            results += [writer.select(is_odd, received, even), writer.select(is_odd, odd, received)]
        return results

    def _elements(self, product: Product, registers: Sequence[Value]) -> list[Val]:
        writer, held = self._writer, [self._values[register] for register in registers]
        if product.c is not Element.F16:
            return held
        pairs = [writer.cast("fpext", writer.bitcast(word, _PAIR), "float") for word in held]
        return [writer.extract(pair, index) for pair in pairs for index in (0, 1)]

    def _registers(self, product: Product, elements: list[Val]) -> list[Val]:
        if product.d is not Element.F16:
            return elements
        writer = self._writer
        pairs = (writer.vector(elements[:2]), writer.vector(elements[2:]))
        return [writer.bitcast(writer.cast("fptrunc", pair, "half"), I32) for pair in pairs]

    def _field(self, first_bit: int, bits: int) -> Val:
        """Part of the lane's number."""
        return self._writer.op(
            "and", self._writer.op("lshr", self._lanes.number(), first_bit), (1 << bits) - 1
        )

    def _bit(self, position: int) -> Val:
        return self._writer.compare("ne", self._field(position, 1), 0)
