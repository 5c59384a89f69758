"""Accesses whose lanes lie at known, uneven distances: a few loads and shuffles in place of a gather.

The result is built in *pieces* of 16 bytes, within which x86 shuffles cheaply. A piece takes its elements
from *windows* of the same size, or one by one where they lie far apart.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pobi.targets.cpu.tables import Offsets
from pobi.targets.llvm.writer import Kind, Val, Writer, undefined

PAGE_SIZE = 4096
_PIECE_SIZE = 16


class _Window(NamedTuple):
    start: int  # in bytes from lane 0's address
    is_single: bool
    picks: dict[int, int]  # for a place in the piece, the element of the window


class Pattern:
    """Each lane has `count` elements, one after another."""

    def __init__(self, offsets: Offsets, element: Kind, count: int) -> None:
        self._offsets = offsets
        self._element = element
        self._count = count
        self._piece_lanes = min(_PIECE_SIZE // element.size, len(offsets))
        self.lane_size = count * element.size
        self.low, self.end = min(offsets), max(offsets) + count * element.size
        # No page lies wholly between two addresses of a cluster, so all of it can be read.
        ordered = sorted(offsets)
        gaps = [(left, right) for left, right in pairwise(ordered) if right - left > PAGE_SIZE]
        self._cluster_starts = [self.low, *(right for _, right in gaps)]
        self._cluster_ends = [*(left + count * element.size for left, _ in gaps), self.end]
        self._plans = [
            [list(self._windows(piece)) for piece in self._pieces(index)] for index in range(count)
        ]

    @property
    def loads(self) -> int:
        return len({window[:2] for plan in self._plans for piece in plan for window in piece})

    def load(self, writer: Writer, pointer: Val) -> list[Val]:
        """It reads for every lane, active or not."""
        kind = self._element.times(_PIECE_SIZE // self._element.size)
        loaded: dict[tuple[int, bool], Val] = {}

        def read(window: _Window) -> Val:
            if window[:2] not in loaded:
                data = writer.load(
                    self._element if window.is_single else kind, writer.offset(pointer, window.start)
                )
                loaded[window[:2]] = writer.splat(data, kind.lanes) if window.is_single else data
            return loaded[window[:2]]

        def assemble(windows: list[_Window]) -> Val:
            piece = undefined(kind)
            for window in windows:
                picks = [
                    kind.lanes + window.picks[at] if at in window.picks else at for at in range(kind.lanes)
                ]
                piece = writer.permute(piece, picks, read(window))
            return writer.permute(piece, range(self._piece_lanes))

        return [writer.concatenate([assemble(windows) for windows in plan]) for plan in self._plans]

    def runs(self) -> list[range]:
        """The lanes, in groups whose bytes follow one another."""
        pairs = enumerate(pairwise(self._offsets), 1)
        breaks = [lane for lane, (left, right) in pairs if right != left + self.lane_size]
        return [range(*ends) for ends in pairwise([0, *breaks, len(self._offsets)])]

    def store(self, writer: Writer, pointer: Val, interleaved: Val) -> None:
        """It writes for every lane. `interleaved` has lane 0's elements, then lane 1's, and so on."""
        for run in self.runs():
            part = writer.permute(interleaved, range(run.start * self._count, run.stop * self._count))
            writer.store(part, writer.offset(pointer, self._offsets[run.start]))

    def _pieces(self, index: int) -> Iterator[list[int]]:
        for first in range(0, len(self._offsets), self._piece_lanes):
            lanes = self._offsets[first : first + self._piece_lanes]
            yield [offset + index * self._element.size for offset in lanes]

    def _windows(self, wanted: list[int]) -> Iterator[_Window]:
        size, missing = self._element.size, dict(enumerate(wanted))
        while missing:
            lowest = min(missing.values())
            start = self._window_start(lowest)
            inside = range(0) if start is None else range(start, start + _PIECE_SIZE, size)
            picks = {place: inside.index(offset) for place, offset in missing.items() if offset in inside}
            if start is None or (len(set(picks.values())) == 1 and self._count == 1):
                window = _Window(lowest, True, {place: 0 for place in missing if missing[place] == lowest})
            else:
                window = _Window(start, False, picks)
            yield window
            missing = {place: offset for place, offset in missing.items() if place not in window.picks}

    def _window_start(self, offset: int) -> int | None:
        """A window that has the element at this offset and stays in its cluster.

        Where it can, it starts with the lane's first element, so that its other elements find it loaded.
        """
        size = self._element.size
        cluster = bisect_right(self._cluster_starts, offset) - 1
        owner = max(each for each in self._offsets if each <= offset and (offset - each) % size == 0)
        start = owner + (offset - owner) // _PIECE_SIZE * _PIECE_SIZE
        excess = max(start + _PIECE_SIZE - self._cluster_ends[cluster], 0)
        start -= -(-excess // size) * size
        return start if start >= self._cluster_starts[cluster] else None
