"""f16 arithmetic, on single values and on pairs.

The front end takes `f16x2` operations apart. They are put together again from where two results are packed
into a word, and LLVM drops the single ones that nothing else uses.
"""

from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.targets.amdgpu.values import Values
from pobi.targets.llvm import arithmetic
from pobi.targets.llvm.writer import I32, Kind, Val

_PACKED = frozenset({Op.FADD, Op.FSUB, Op.FMUL, Op.FMA, Op.FMIN, Op.FMAX, Op.FNEG, Op.FABS})
_SINGLE = _PACKED | {Op.FEQ, Op.FLT, Op.FLE, Op.UNORDERED}
_PAIR = Kind("half", 2)
_SIXTEEN = Const(Type.I32, 16)
_MAX_DEPTH = 64


def is_native(instr: Instr) -> bool:
    return instr.op in _SINGLE and instr.args[0].type is Type.F16


class Halves:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._writer = values.writer

    def write(self, instr: Instr) -> Val | None:
        """Gives nothing for an instruction that is not about halves."""
        writer = self._writer
        if is_native(instr) or (instr.op is Op.FCONVERT and instr.args[0].type is Type.F16):
            result = arithmetic.lower(writer, instr, [self._half(arg) for arg in instr.args])
            return writer.cast("bitcast", result, "i16") if instr.result.type is Type.F16 else result
        if instr.op is Op.FCONVERT and instr.result.type is Type.F16:
            return writer.cast("bitcast", writer.cast("fptrunc", self._wide(instr.args[0]), "half"), "i16")
        if self._values.target.generation >= 9 and (pair := _packed_halves(instr)):
            return writer.bitcast(self._pair(*pair, _MAX_DEPTH), I32)
        return None

    def _wide(self, value: Value) -> Val:
        """Keeps LLVM from merging a conversion to f16 with what comes before it.

        It would turn a product into an `fma` that loses the sign of zero and may round only once. It also
        takes an integer with few significant bits to be exact as a half, however large it is. Its own
        `arithmetic.fence` fails to compile when all lanes have the same value.
        """
        wide = self._values[value]
        return self._writer.emit(wide.kind, f'call {wide.kind} asm "", "=v,0"({wide}) memory(none)')

    def _half(self, value: Value) -> Val:
        return self._writer.cast("bitcast", self._values[value], "half")

    def _pair(self, low: Value, high: Value, depth: int) -> Val:
        return self._values.once((low, high), lambda: self._make_pair(low, high, depth))

    def _make_pair(self, low: Value, high: Value, depth: int) -> Val:
        word = _unpacked_word(low, high)
        if word is not None:
            return self._writer.bitcast(self._values[word], _PAIR)
        first, second = low.instr, high.instr
        if (
            depth
            and first
            and second
            and first is not second
            and first.op is second.op
            and first.op in _PACKED
        ):
            pairs = zip(first.args, second.args, strict=True)
            return arithmetic.lower(self._writer, first, [self._pair(*pair, depth - 1) for pair in pairs])
        return self._writer.vector([self._half(low), self._half(high)])


def _packed_halves(instr: Instr) -> tuple[Value, Value] | None:
    if instr.op is not Op.OR or instr.result.type is not Type.I32:
        return None
    low = _through(instr.args[0], Op.ZEXT, Op.BITCAST)
    high = _through(instr.args[1], Op.SHL, Op.ZEXT, Op.BITCAST)
    return (low, high) if low and high and low.type is high.type is Type.F16 else None


def _unpacked_word(low: Value, high: Value) -> Value | None:
    word = _through(low, Op.BITCAST, Op.TRUNC)
    is_word = word is not None and word.type is Type.I32
    return word if is_word and word is _through(high, Op.BITCAST, Op.TRUNC, Op.LSHR) else None


def _through(value: Value, *ops: Op) -> Value | None:
    """What these operations, last first, made the value from. Shifts must be of a word, by half."""
    for op in ops:
        if value.instr is None or value.instr.op is not op or value.instr.args[1:] not in ([], [_SIXTEEN]):
            return None
        value = value.instr.args[0]
    return value
