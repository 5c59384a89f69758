"""The forms of the `mma` operation, D = A * B + C, and what each lane needs for its part of D."""

import functools
import re
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

from pobi.ir import fragments
from pobi.ir.fragments import Fragment, Holder, Place, holders, places
from pobi.ir.types import Type

T = TypeVar("T")


class Element(Enum):
    """The type of a matrix's elements. tf32 is an f32 whose 13 low bits are ignored."""

    F64 = ("f64", 64, Type.F64)
    F32 = ("f32", 32, Type.F32)
    TF32 = ("tf32", 32, Type.I32)
    F16 = ("f16", 16, Type.I32)
    BF16 = ("bf16", 16, Type.I32)
    E4M3 = ("e4m3", 8, Type.I32)
    E5M2 = ("e5m2", 8, Type.I32)
    S32 = ("s32", 32, Type.I32)
    S8 = ("s8", 8, Type.I32)
    U8 = ("u8", 8, Type.I32)
    S4 = ("s4", 4, Type.I32)
    U4 = ("u4", 4, Type.I32)
    B1 = ("b1", 1, Type.I32)

    def __init__(self, label: str, bits: int, register: Type) -> None:
        self.label = label
        self.bits = bits
        self.register = register
        self.is_float = label not in ("s32", "s8", "u8", "s4", "u4", "b1")
        self.is_signed = label.startswith("s")

    # Attributes key many hot dictionaries, and Enum's own hash is written in Python.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self.label


ELEMENT_NAMED = {element.label: element for element in Element}
TF32_MASK = 0xFFFFE000

# A and B come from one family, and C and D from the types that it leads to.
_FAMILIES = [
    ({Element.F16}, {Element.F16, Element.F32}),
    ({Element.E4M3, Element.E5M2}, {Element.F16, Element.F32}),
    ({Element.BF16}, {Element.F32}),
    ({Element.TF32}, {Element.F32}),
    ({Element.F64}, {Element.F64}),
    ({Element.S8, Element.U8}, {Element.S32}),
    ({Element.S4, Element.U4}, {Element.S32}),
    ({Element.B1}, {Element.S32}),
]
_FLAGS = ("a_by_columns", "b_by_rows", "saturates", "xor")
_NAME = re.compile(r"m(\d+)n8k(\d+)" + r"_([a-z0-9]+)" * 4 + "".join(f"(_{flag})?" for flag in _FLAGS))


class Layouts(NamedTuple):
    a: Fragment
    b: Fragment
    c: Fragment
    d: Fragment


class Product(NamedTuple):
    """A is m by k, B is k by 8, and C and D are m by 8."""

    m: int
    k: int
    d: Element
    a: Element
    b: Element
    c: Element
    a_by_columns: bool = False  # this and the next only if `is_quadruple`
    b_by_rows: bool = False
    saturates: bool = False  # an integer result is clamped, and otherwise wraps
    xor: bool = False  # single bits are combined by exclusive or, and otherwise multiplied

    def __str__(self) -> str:
        flags = "".join(f"_{flag}" for flag in _FLAGS if getattr(self, flag))
        return f"m{self.m}n8k{self.k}_{self.d}_{self.a}_{self.b}_{self.c}{flags}"

    @staticmethod
    def parse(name: str) -> "Product":
        match = _NAME.fullmatch(name)
        if match is None or not ELEMENT_NAMED.keys() >= set(match.groups()[2:6]):
            raise ValueError(name)
        d, a, b, c = (ELEMENT_NAMED[label] for label in match.groups()[2:6])
        return Product(int(match[1]), int(match[2]), d, a, b, c, *map(bool, match.groups()[6:]))

    @property
    def is_quadruple(self) -> bool:
        """Whether the warp computes four separate products."""
        return (self.m, self.k, self.a) == (8, 4, Element.F16)

    @property
    def is_valid(self) -> bool:
        types_fit = any({self.a, self.b} <= ins and {self.c, self.d} <= outs for ins, outs in _FAMILIES)
        flags_fit = (self.a is Element.B1 or not self.xor) and not (self.saturates and self.a.is_float)
        width = fragments.tile(self.a.bits).columns
        is_tiled = self.m in (8, 16) and self.k in (width, 2 * width, 4 * width)
        shape_fits = self.is_quadruple or (is_tiled and not (self.a_by_columns or self.b_by_rows))
        return types_fit and flags_fit and shape_fits

    @property
    def layouts(self) -> Layouts:
        return _layouts(self)

    @property
    def operand_types(self) -> list[Type]:
        """Those of the registers of A, B and C, in that order."""
        pairs = zip((self.a, self.b, self.c), self.layouts, strict=False)
        return [element.register for element, layout in pairs for _ in range(layout.register_count)]

    @property
    def result_types(self) -> list[Type]:
        return [self.d.register] * self.layouts.d.register_count

    def split(self, operands: Sequence[T]) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
        """The registers of A, of B and of C."""
        b_start = self.layouts.a.register_count
        c_start = b_start + self.layouts.b.register_count
        return operands[:b_start], operands[b_start:c_start], operands[c_start:]

    # Each of these takes the number of an element of D, and gives for each lane who holds what it needs.

    def a_sources(self, element: int, k: int) -> tuple[Holder, ...]:
        return self._sources(self.layouts.a, element, lambda place: Place(place.row, k, place.matrix))

    def b_sources(self, element: int, k: int) -> tuple[Holder, ...]:
        return self._sources(self.layouts.b, element, lambda place: Place(k, place.column, place.matrix))

    def c_sources(self, element: int) -> tuple[Holder, ...]:
        return self._sources(self.layouts.c, element, lambda place: place)

    def _sources(self, operand: Fragment, element: int, need: Callable[[Place], Place]) -> tuple[Holder, ...]:
        holder_of = holders(operand)
        return tuple(holder_of[need(place)] for place in places(self.layouts.d)[element])


@functools.cache
def _layouts(product: Product) -> Layouts:
    if product.is_quadruple:
        a = fragments.QUAD_BY_COLUMNS if product.a_by_columns else fragments.QUAD_BY_ROWS
        b = fragments.QUAD_BY_COLUMNS if product.b_by_rows else fragments.QUAD_BY_ROWS
        c, d = (fragments.QUAD_ACCUMULATORS[element.bits] for element in (product.c, product.d))
        return Layouts(a, b.transposed(), c, d)
    return Layouts(
        fragments.left_operand(product.a.bits, product.m, product.k),
        fragments.right_operand(product.b.bits, product.k),
        fragments.accumulator(product.c.bits, product.m),
        fragments.accumulator(product.d.bits, product.m),
    )
