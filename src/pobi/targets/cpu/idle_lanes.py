"""Lets a load ignore its mask, where what the idle lanes would read cannot fault."""

from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.patterns import PAGE_SIZE
from pobi.targets.cpu.tables import Offsets
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I1, I8, I32, PTR, Val, const, const_vector


class IdleLanes:
    def __init__(self, warp: Warp) -> None:
        self._warp = warp
        self._writer = warp.writer
        self._spare: Val | None = None

    @staticmethod
    def can_hide(offsets: Offsets, size: int) -> bool:
        """Whether `readable` serves lanes that each take `size` bytes at these offsets."""
        return list(offsets) == sorted(offsets) and offsets[-1] + size <= PAGE_SIZE

    def readable(self, pointer: Val, offsets: Offsets, size: int) -> Val:
        """A pointer through which every lane may load, and the active ones get what they would from this one.

        It is the same one if all the lanes lie in one page. Otherwise it leads to a copy.
        """
        warp, writer = self._warp, self._writer
        place = writer.op("and", writer.cast("ptrtoint", pointer, "i64"), PAGE_SIZE - 1)
        in_one_page = writer.compare("ule", place, PAGE_SIZE - offsets[-1] - size)
        is_safe = writer.op("or", writer.compare("eq", warp.mask, warp.all_lanes), in_one_page)
        return writer.usually(is_safe, lambda: [pointer], lambda: [self._copy(pointer, offsets, size)])[0]

    def _copy(self, pointer: Val, offsets: Offsets, size: int) -> Val:
        """From the first active lane to the last, which are at most a page apart."""
        warp, writer, table = self._warp, self._writer, const_vector(I32, offsets)
        self._spare = spare = self._spare or writer.alloca(I8.times(PAGE_SIZE), CACHE_LINE)
        last_lane = writer.op("xor", writer.intrinsic("ctlz", warp.mask, const(I1, 1)), warp.width - 1)
        first, last = (
            writer.look_up(table, writer.resize(lane, "i64")) for lane in (warp.first_lane(), last_lane)
        )
        length = writer.resize(writer.op("add", writer.op("sub", last, first), size), "i64")
        writer.call("memcpy", PTR, writer.offset(spare, first), writer.offset(pointer, first), length)
        return spare
