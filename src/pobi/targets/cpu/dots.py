"""Dot products of four bytes, by x86's sums of products of neighbouring elements."""

from pobi.ir.dots import Bytes, Dot
from pobi.ir.nodes import Const
from pobi.ir.ops import Op
from pobi.targets.cpu import x86
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import Kind, Val, const

_SIGNS = 0x80808080
_PAIR_OF_ONES = 0x00010001


def write_dot(warp: Warp, dot: Dot) -> Val:
    writer, total = warp.writer, warp.vector(dot.total)
    for small, other in ((dot.left, dot.right), (dot.right, dot.left)):
        # The sum of two products saturates at 16 bits, which it cannot reach if one byte is below 128.
        if _has_no_signs(small) and other.is_signed and warp.machine.has_avx2:
            pairs = x86.multiply_byte_pairs(
                writer, warp.machine, warp.vector(small.word), warp.vector(other.word)
            )
            ones = const(pairs.kind, _PAIR_OF_ONES)
            return writer.op("add", total, x86.multiply_pairs(writer, warp.machine, pairs, ones))
    for left, right in zip(_widen(warp, dot.left), _widen(warp, dot.right), strict=True):
        total = writer.op("add", total, x86.multiply_pairs(writer, warp.machine, left, right))
    return total


def _has_no_signs(operand: Bytes) -> bool:
    word = operand.word
    mask = word.instr.args[1] if word.instr is not None and word.instr.op is Op.AND else word
    return isinstance(mask, Const) and not mask.bits & _SIGNS


def _widen(warp: Warp, operand: Bytes) -> list[Val]:
    """The even bytes and the odd ones, each as the halves of words."""
    writer, words = warp.writer, warp.vector(operand.word)
    halves = writer.bitcast(words, Kind("i16", 2 * words.kind.lanes))
    down = "ashr" if operand.is_signed else "lshr"
    even, odd = writer.op(down, writer.op("shl", halves, 8), 8), writer.op(down, halves, 8)
    return [writer.bitcast(even, words.kind), writer.bitcast(odd, words.kind)]
