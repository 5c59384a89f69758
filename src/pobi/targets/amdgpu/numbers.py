"""Arithmetic: what AMD's instructions do better than the lowering that all LLVM targets share."""

from pobi.ir.builder import constant
from pobi.ir.nodes import Instr
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.targets.amdgpu import halves
from pobi.targets.amdgpu.dots import write_dot
from pobi.targets.amdgpu.values import Values
from pobi.targets.llvm import arithmetic
from pobi.targets.llvm.subnormals import COMPARISONS
from pobi.targets.llvm.writer import I1, I32, Kind, Val, const

# Each is within one ulp, and flushes subnormals in any mode. AMD gives no bound for its sine and cosine.
_APPROXIMATIONS = {Op.EXP2: "amdgcn.exp2", Op.LOG2: "amdgcn.log", Op.RSQRT: "amdgcn.rsq"}
_FLUSHED_BY_MODE = frozenset({Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA, Op.SQRT}) | COMPARISONS
_SUBNORMAL_CLASSES = 0x90


def is_native(instr: Instr, flushes: bool) -> bool:
    if instr.op in _APPROXIMATIONS:
        return True
    if instr.attrs.rounding is not Rounding.NEAREST:
        return False
    if instr.attrs.ftz:
        return flushes and instr.op in _FLUSHED_BY_MODE and instr.args[0].type is Type.F32
    return halves.is_native(instr)


class Numbers:
    def __init__(self, values: Values, flushes: bool) -> None:
        self._values = values
        self._writer = values.writer
        self._flushes = flushes
        self._halves = halves.Halves(values)

    def write(self, instr: Instr) -> list[Val]:
        args = [self._values[arg] for arg in instr.args]
        return [self._halves.write(instr) or write_dot(self._values, instr) or self._compute(instr, args)]

    def _compute(self, instr: Instr, args: list[Val]) -> Val:
        writer, op, type = self._writer, instr.op, instr.result.type
        if op in _APPROXIMATIONS:
            return self._approximate(instr, args[0])
        if op in (Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT):
            return self._to_integer(instr, args[0])
        if op is Op.FLUSH and type is Type.F32:
            return self._flush(args[0])
        result = arithmetic.lower(writer, instr, args)
        if instr.attrs.ftz and type is Type.F32:
            # This costs an instruction only where LLVM drops the arithmetic, as it does for x * 1.
            return writer.intrinsic("canonicalize", result)
        return result

    def _flush(self, x: Val) -> Val:
        writer = self._writer
        if self._flushes:
            return writer.intrinsic("canonicalize", x)
        is_subnormal = writer.call("llvm.amdgcn.class.f32", I1, x, const(I32, _SUBNORMAL_CLASSES))
        return writer.select(is_subnormal, writer.intrinsic("copysign", const(x.kind, 0), x), x)

    def _approximate(self, instr: Instr, x: Val) -> Val:
        writer = self._writer
        if instr.attrs.ftz:
            return writer.intrinsic(_APPROXIMATIONS[instr.op], x)
        if instr.op is not Op.RSQRT:
            return writer.intrinsic(str(instr.op), x)  # LLVM scales subnormals around the instruction
        is_small = writer.compare("olt", x, _power_of_two(-126))
        scaled = writer.select(is_small, writer.op("fmul", x, _power_of_two(24)), x)
        result = writer.intrinsic(_APPROXIMATIONS[Op.RSQRT], scaled)
        return writer.select(is_small, writer.op("fmul", result, _power_of_two(12)), result)

    def _to_integer(self, instr: Instr, x: Val) -> Val:
        name = "fptosi" if instr.op is Op.FLOAT_TO_SINT else "fptoui"
        kind = Kind(f"i{instr.result.type.bits}")
        return self._writer.call(f"llvm.{name}.sat.{kind}.{x.kind.suffix}", kind, x)


def _power_of_two(exponent: int) -> int:
    return constant(Type.F32, 2.0**exponent).bits
