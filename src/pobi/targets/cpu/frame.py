"""A warp's frame: memory of its own, which keeps its state while other warps run."""

from collections.abc import Hashable

from pobi.ir.layout import align_up
from pobi.targets.llvm.writer import I64, Kind, Val, Variable, Writer

CACHE_LINE = 64
_SIZE = Val(I64, "%frame_size")


class Frame:
    """Slots are placed as they are first used, so the size is known only at the end: call `finish`."""

    def __init__(self, writer: Writer, frames: Val) -> None:
        self._writer = writer
        self._frames = frames
        self._current = Variable(writer, frames)
        self._offsets: dict[Hashable, int] = {}
        self._end = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._offsets

    def load(self, key: Hashable, kind: Kind) -> Val:
        return self._writer.load(kind, self._slot(key, kind), _alignment(kind))

    def store(self, key: Hashable, value: Val) -> None:
        self._writer.store(value, self._slot(key, value.kind), _alignment(value.kind))

    def advance(self) -> None:
        """Move on to the next warp's frame."""
        self._current.set(self._writer.offset(self._current.get(), _SIZE))

    def rewind(self) -> None:
        self._current.set(self._frames)

    def finish(self) -> int:
        size = align_up(self._end, CACHE_LINE)
        self._writer.entry.lines.insert(0, f"{_SIZE.text} = add i64 {size}, 0")
        return size

    def _slot(self, key: Hashable, kind: Kind) -> Val:
        if key not in self._offsets:
            self._offsets[key] = align_up(self._end, _alignment(kind))
            self._end = self._offsets[key] + kind.size
        return self._writer.offset(self._current.get(), self._offsets[key])


def _alignment(kind: Kind) -> int:
    return min(kind.size, CACHE_LINE)
