"""Turns the A of `mma.sp` into a dense one.

Each row is cut into *chunks* of four units, of which two are kept. A unit is one element, but two
4-bit ones, or half a tf32. A chunk's metadata is four bits: the positions of its two kept units.
"""

from pobi.errors import InvalidPtxError
from pobi.ir.fragments import tile
from pobi.ir.nodes import Value
from pobi.ir.ops import Op
from pobi.ir.products import Element, Product
from pobi.ir.types import Special, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.syntax import Operand


def is_in_ptx(product: Product) -> bool:
    if product.m != 16 or product.a in (Element.F64, Element.B1):
        return False
    tiles = product.k // tile(product.a.bits).columns
    return tiles == 4 or (tiles == 2 and product.a not in (Element.E4M3, Element.E5M2))


def restore_zeros(
    code: Emitter, product: Product, kept: list[Value], metadata: Operand, selector: Operand
) -> list[Value]:
    """The dense registers. Two tiles of kept units, one above the other, give four."""
    unit_bits = 16 if product.a.bits >= 16 else 8
    lanes_with_metadata = len(kept) * 8 // unit_bits
    choices = 4 // lanes_with_metadata
    if not isinstance(selector, int) or not 0 <= selector < choices:
        raise InvalidPtxError(
            f"the sparsity selector is out of range; give a constant from 0 to {choices - 1}"
        )
    expander = _Expander(code, unit_bits, code.read(metadata, Type.I32), selector * lanes_with_metadata)
    return [
        expander.dense(kept[2 * span + lower], span, lower, half)
        for span in range(len(kept) // 2)
        for half in (0, 1)
        for lower in (0, 1)
    ]


class _Expander:
    def __init__(self, code: Emitter, unit_bits: int, metadata: Value, first_metadata_lane: int) -> None:
        self._code = code
        self._unit_bits = unit_bits
        self._metadata = metadata
        self._first_metadata_lane = first_metadata_lane
        lane = code.special(Special.LANE)
        self._row_start = code.op(Op.AND, lane, -4)
        self._member = code.op(Op.AND, lane, 3)

    def dense(self, kept: Value, span: int, lower: int, half: int) -> Value:
        """The left or right half of a kept tile, spread out. `lower` is 1 for rows 8 to 15."""
        code, bits = self._code, self._unit_bits
        word = code.op(Op.ADD, self._member, 4 * half)  # among the row's eight dense ones
        units = self._from_row(kept, code.op(Op.LSHR, word, 1))
        is_second = code.op(Op.AND, word, 1)
        if bits == 8:
            # A word is a chunk. One lane has the metadata of a row's span.
            units = code.op(Op.LSHR, units, code.op(Op.SHL, is_second, 4))
            owner, nibble = 2 * span + lower, word
        else:
            # Two words are a chunk. One lane has the metadata of both rows' spans.
            owner, nibble = span, code.op(Op.ADD, code.op(Op.LSHR, word, 1), 4 * lower)
        metadata = self._from_row(self._metadata, self._first_metadata_lane + owner)
        positions = code.op(Op.LSHR, metadata, code.op(Op.SHL, nibble, 2))
        first_bit = code.op(Op.SHL, is_second, 5) if bits == 16 else 0
        return code.op(Op.OR, *(self._place(units, positions, which, first_bit) for which in (0, 1)))

    def _place(self, units: Value, positions: Value, which: int, first_bit: Value | int) -> Value:
        """One kept unit where it belongs in a word that starts at this bit of its chunk, or else zero."""
        code, bits = self._code, self._unit_bits
        unit = code.op(Op.AND, code.op(Op.LSHR, units, which * bits), (1 << bits) - 1)
        position = code.op(Op.AND, code.op(Op.LSHR, positions, 2 * which), 3)
        return code.op(Op.SHL, unit, code.op(Op.SUB, code.op(Op.MUL, position, bits), first_bit))

    def _from_row(self, value: Value, member: Value | int) -> Value:
        return self._code.op(Op.SHUFFLE, -1, value, self._code.op(Op.ADD, self._row_start, member))
