"""The helpers that move a matrix between memory and registers.

They work on one *patch* at a time: a rectangle of the matrix whose elements fill whole registers. Its
rows are moved as vectors, and a constant shuffle puts the elements in order.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pobi.ir.fragments import Fragment, Place, places
from pobi.ir.types import WARP_SIZE
from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.llvm.writer import I64, Kind, Val, Writer


class Rows(NamedTuple):
    """Row i is at `common + own[i]`. A 32-bit address is an offset from `area`."""

    area: Val
    common: Val
    own: Val  # a slot

    def pointer(self, writer: Writer, row: int) -> Val:
        kind = self.common.kind
        address = writer.op("add", self.common, writer.load(kind, writer.offset(self.own, row * kind.size)))
        if kind == I64:
            return writer.cast("inttoptr", address, "ptr")
        return writer.offset(self.area, writer.resize(address, "i64"))


class _Patch(NamedTuple):
    rows: tuple[int, ...]
    columns: range

    def position(self, place: Place) -> int:
        """Where an element lies once the rows are joined."""
        return self.rows.index(place.row) * len(self.columns) + self.columns.index(place.column)


def write_load(writer: Writer, layout: Fragment, rows: Rows, registers: Sequence[Val]) -> None:
    for patch, numbers in _patches(layout).items():
        kind = Kind(f"i{layout.bits}", len(patch.columns))
        whole = writer.concatenate(
            [writer.load(kind, start) for start in _starts(writer, layout, patch, rows)]
        )
        for number in numbers:
            positions = [patch.position(place) for place in _contents(layout, number)]
            writer.store(writer.permute(whole, positions), registers[number], CACHE_LINE)


def write_store(writer: Writer, layout: Fragment, rows: Rows, registers: Sequence[Val]) -> None:
    kind = Kind(f"i{layout.bits}", WARP_SIZE * layout.per_register)
    for patch, numbers in _patches(layout).items():
        joined = writer.concatenate([writer.load(kind, registers[number], CACHE_LINE) for number in numbers])
        positions = [patch.position(place) for number in numbers for place in _contents(layout, number)]
        whole = writer.permute(joined, sorted(range(len(positions)), key=positions.__getitem__))
        width = len(patch.columns)
        for row, start in enumerate(_starts(writer, layout, patch, rows)):
            writer.store(writer.permute(whole, range(row * width, (row + 1) * width)), start)


def _starts(writer: Writer, layout: Fragment, patch: _Patch, rows: Rows) -> Iterator[Val]:
    """Each is worked out just before its use, or else there would be too many for the registers."""
    for row in patch.rows:
        yield writer.offset(rows.pointer(writer, row), patch.columns.start * layout.bits // 8)


def _contents(layout: Fragment, register: int) -> list[Place]:
    """The elements of a register, in the order of its slot."""
    elements = places(layout)[register * layout.per_register :][: layout.per_register]
    return [by_lane[lane] for lane in range(WARP_SIZE) for by_lane in elements]


def _patches(layout: Fragment) -> dict[_Patch, list[int]]:
    """Each patch with the numbers of its registers."""
    patches: defaultdict[_Patch, list[int]] = defaultdict(list)
    for register in range(layout.register_count):
        contents = _contents(layout, register)
        first, last = contents[0].column, contents[-1].column
        width = 1 << (first ^ last).bit_length()
        start = first - first % width
        rows = tuple(sorted({place.row for place in contents}))
        patches[_Patch(rows, range(start, start + width))].append(register)
    return patches
