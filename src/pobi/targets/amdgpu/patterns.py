"""Shuffles whose source lanes are known when compiling, and the instructions that have them built in.

A *pattern* gives the lane that each of a warp's 32 lanes reads. AMD calls 16 lanes a *row* and four a
*quad*. DPP is a modifier that lets most instructions read an operand from another lane of its row.
"""

import numpy as np

from pobi.ir import semantics
from pobi.ir.layout import align_up
from pobi.ir.nodes import Const, Value
from pobi.ir.types import WARP_SIZE, Special
from pobi.targets.amdgpu.processors import Target
from pobi.targets.llvm.writer import I1, I32, Val, Writer, const

Pattern = tuple[int, ...]

_LANES = range(WARP_SIZE)
_ROW, _QUAD = 16, 4
_MAX_DEPTH = 16

# The first of each range of DPP controls, from the instruction set manuals.
_ROW_SHIFT_LEFT, _ROW_SHIFT_RIGHT, _ROW_ROTATE_RIGHT, _ROW_SHARE, _ROW_XOR = 0x100, 0x110, 0x120, 0x150, 0x160


class SourceLanes:
    """Works out values that depend on nothing but the thread's number, for every thread at once."""

    def __init__(self, threads: int) -> None:
        self._threads = np.arange(align_up(threads, WARP_SIZE), dtype=np.uint32)
        self._known: dict[Value, semantics.Array | None] = {}

    def pattern(self, lane: Value) -> Pattern | None:
        lanes = self._evaluate(lane, _MAX_DEPTH)
        if lanes is None:
            return None
        warps = lanes.reshape(-1, WARP_SIZE) % WARP_SIZE
        return tuple(warps[0].tolist()) if (warps == warps[0]).all() else None

    def _evaluate(self, value: Value, depth: int) -> semantics.Array | None:
        if value not in self._known:
            self._known[value] = self._compute(value, depth)
        return self._known[value]

    def _compute(self, value: Value, depth: int) -> semantics.Array | None:
        if isinstance(value, Const):
            return np.full(len(self._threads), value.bits, semantics.UNSIGNED[value.type])
        instr = value.instr
        if instr is None or value.type.is_float or not depth:
            return None
        if instr.attrs.special is Special.THREAD:
            return self._threads
        if instr.op not in semantics.VALUE_OPS:
            return None
        args = [array for arg in instr.args if (array := self._evaluate(arg, depth - 1)) is not None]
        if len(args) < len(instr.args):
            return None
        return semantics.evaluate(instr.op, instr.attrs, args, [arg.type for arg in instr.args], value.type)


def move_by_pattern(writer: Writer, target: Target, value: Val, pattern: Pattern) -> Val | None:
    """The cheapest instruction that has the pattern, if any does."""
    if pattern == tuple(_LANES):
        return value
    if target.wave_size == WARP_SIZE and len(set(pattern)) == 1:
        return writer.intrinsic("amdgcn.readlane", value, const(I32, pattern[0]))
    moved = _by_dpp(writer, target, value, pattern)
    if moved is None and target.generation >= 10:
        moved = _by_rows(writer, value, pattern)
    return moved or _by_swizzle(writer, value, pattern)


def _by_dpp(writer: Writer, target: Target, value: Val, pattern: Pattern) -> Val | None:
    control = _dpp_control(pattern[:_ROW], target) if _repeats(pattern, _ROW) else None
    if control is None:
        return None
    # A shift leaves the lanes at one end without a source, and they keep the old value.
    is_shift = _ROW_SHIFT_LEFT <= control < _ROW_ROTATE_RIGHT
    old = value if is_shift else const(I32, 0)
    everywhere = const(I32, 0xF)
    zeroes_absent = const(I1, not is_shift)
    return writer.intrinsic(
        "amdgcn.update.dpp", old, value, const(I32, control), everywhere, everywhere, zeroes_absent
    )


def _dpp_control(row: Pattern, target: Target) -> int | None:
    if _repeats(row, _QUAD):
        return _packed(row[:_QUAD], 2)
    lanes = range(_ROW)
    candidates = {}
    for step in lanes[1:]:
        candidates[_ROW_SHIFT_LEFT + step] = [lane + step if lane + step < _ROW else lane for lane in lanes]
        candidates[_ROW_SHIFT_RIGHT + step] = [lane - step if lane >= step else lane for lane in lanes]
        candidates[_ROW_ROTATE_RIGHT + step] = [(lane - step) % _ROW for lane in lanes]
    if target.generation >= 10:
        candidates[_ROW_SHARE + row[0]] = [row[0]] * _ROW
        candidates[_ROW_XOR + row[0]] = [lane ^ row[0] for lane in lanes]
    return next((control for control, sources in candidates.items() if tuple(sources) == row), None)


def _by_rows(writer: Writer, value: Val, pattern: Pattern) -> Val | None:
    """Both rows read alike, each from itself or each from the other."""
    crossed = tuple(source ^ _ROW for source in pattern)
    for name, sources in (("permlane16", pattern), ("permlanex16", crossed)):
        if _repeats(sources, _ROW):
            low, high = (const(I32, _packed(sources[start : start + 8], 4)) for start in (0, 8))
            return writer.intrinsic(f"amdgcn.{name}", value, value, low, high, const(I1, 0), const(I1, 1))
    return None


def _by_swizzle(writer: Writer, value: Val, pattern: Pattern) -> Val | None:
    """Each bit of the lane's number is kept, flipped or fixed."""
    flipped, kept = pattern[0], pattern[0] ^ pattern[-1]
    if any(pattern[lane] != (lane & kept) ^ flipped for lane in _LANES):
        return None
    return writer.call("llvm.amdgcn.ds.swizzle", I32, value, const(I32, kept | flipped << 10))


def _repeats(pattern: Pattern, group: int) -> bool:
    """Whether each group of lanes reads from itself, and all in the same way."""
    return all(
        source == lane - lane % group + pattern[lane % group] % group for lane, source in enumerate(pattern)
    )


def _packed(fields: Pattern, bits: int) -> int:
    return sum(field << bits * position for position, field in enumerate(fields))
