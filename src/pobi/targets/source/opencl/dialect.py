"""How OpenCL C spells the IR's types and operations."""

from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import Rounding, Special, Type
from pobi.targets.source.expressions import Dialect, Expression, call, cast, infix
from pobi.targets.source.opencl.features import Features
from pobi.targets.source.opencl.library import Library, type_name
from pobi.targets.source.opencl.memory import Memory
from pobi.targets.source.opencl.strides import Strides

_BUILT_IN = {
    Op.UMUL_HIGH: "mul_hi",
    Op.UMIN: "min",
    Op.UMAX: "max",
    Op.POPCOUNT: "popcount",
    Op.CLZ: "clz",
    Op.FMA: "fma",
    Op.FABS: "fabs",
}
_BUILT_IN_SIGNED = {Op.SMUL_HIGH: "mul_hi", Op.SMIN: "min", Op.SMAX: "max"}
_TO_WHOLE = {Rounding.NEAREST: "rint", Rounding.ZERO: "trunc", Rounding.DOWN: "floor", Rounding.UP: "ceil"}
_SPECIALS = {
    Special.THREAD_X: "get_local_id(0)",
    Special.THREAD_Y: "get_local_id(1)",
    Special.THREAD_Z: "get_local_id(2)",
    Special.BLOCK_X: "get_group_id(0)",
    Special.BLOCK_Y: "get_group_id(1)",
    Special.BLOCK_Z: "get_group_id(2)",
}
# OpenCL does not promise that sub-groups follow local ids. Intel's CPU runtime also regroups the threads
# that remain after an early exit, if it can see that the exit depends on the local id.
_THREAD_IN_SUB_GROUPS = "(get_sub_group_id() * 32 + get_sub_group_local_id())"


class OpenCl(Dialect):
    def __init__(self, features: Features, strides: Strides, in_sub_groups: bool) -> None:
        thread = _THREAD_IN_SUB_GROUPS if in_sub_groups else _SPECIALS[Special.THREAD_X]
        self._specials = _SPECIALS | {Special.THREAD: thread}
        self._likely = strides.likely
        self.library = Library()
        self._features = features
        self._memory = Memory(features, self.library, strides)

    def type_name(self, type: Type, signed: bool = False) -> str:
        return type_name(self._held_as(type), signed)

    def vector_name(self, type: Type, length: int) -> str:
        return f"{self.type_name(type)}{length}"

    def element(self, vector: str, index: int) -> str:
        return f"{vector}.s{index:x}"

    def constant(self, value: Const) -> Expression:
        return super().constant(Const(self._held_as(value.type), value.bits))

    def bitcast(self, value: Expression, source: Type, target: Type) -> Expression:
        name = self.type_name(target)
        return value if name == self.type_name(source) else call(f"as_{name}", value)

    def pure(self, instr: Instr, args: list[Expression]) -> Expression:
        result = super().pure(instr, args)
        return call("__builtin_expect", result, Expression("1")) if instr.result in self._likely else result

    def function(self, instr: Instr, args: list[Expression]) -> Expression:
        op, type = instr.op, instr.result.type
        if op in _BUILT_IN:
            return call(_BUILT_IN[op], *(self._typed(arg, type) for arg in args))
        if op in _BUILT_IN_SIGNED:
            return cast(type_name(type), call(_BUILT_IN_SIGNED[op], *(self.signed(a, type) for a in args)))
        match op:
            case Op.SPECIAL:
                return cast("uint", Expression(self._specials[instr.attrs.special]))
            case Op.FROUND:
                return call(_TO_WHOLE[instr.attrs.rounding], *args)
            case Op.FCONVERT:
                return self._convert(args[0], instr.args[0].type, type)
            case Op.FLOAT_TO_SINT | Op.FLOAT_TO_UINT:
                return call(self.library.use(str(op), type, source=type_name(instr.args[0].type)), *args)
            case Op.RSQRT if instr.attrs.ftz:
                args = [call(self.library.use("flush", type), *args)]
            case Op.FDIV | Op.SQRT:
                return self._correctly_rounded(op, type, args)
        return call(self.library.use(str(op), instr.args[0].type), *args)

    def effect(self, instr: Instr, args: list[Expression]) -> Expression:
        if instr.op in MEMORY_ACCESSES:
            type = self._held_as((instr.results or instr.args)[-1].type)
            return self._memory.access(instr, type, args[0], [self._typed(arg, type) for arg in args[1:]])
        match instr.op:
            case Op.FENCE:
                return self._memory.fence(instr)
            case Op.BARRIER:
                return Expression("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)")
            case Op.WARP_SYNC:
                return call(self.library.use("warp_sync"))
            case Op.ACTIVE_MASK:
                return Expression("sub_group_ballot(1).x")
            case Op.BALLOT:
                return infix(Expression(f"sub_group_ballot({args[1].text}).x"), "&", args[0])
        assert instr.op is Op.SHUFFLE, f"{instr.op} should have been lowered"
        return call("sub_group_shuffle", args[1], infix(args[2], "&", Expression("31u")))

    def _held_as(self, type: Type) -> Type:
        """Floats that are only moved need no arithmetic of their own."""
        if type is Type.F64 and not self._features.fp64:
            return Type.I64
        return Type.I16 if type in (Type.F16, Type.BF16) else type

    def _typed(self, value: Expression, type: Type) -> Expression:
        """`?:` promotes narrow integers, and overloaded functions would follow it."""
        return cast(type_name(type), value) if type.bits < 32 and value.is_compound else value

    def _convert(self, value: Expression, source: Type, target: Type) -> Expression:
        value = self._typed(value, source)
        if target is Type.F64 and not self._features.fp64:
            return call(self.library.use("double_bits"), value)
        if Type.F16 not in (source, target):
            return cast(type_name(target), value)
        if target is Type.F16:
            value = call(self.library.use("bounded_for_half"), value)
        if not self._features.fp16:
            return call(self.library.use("to_half" if target is Type.F16 else "from_half"), value)
        if target is Type.F16:
            return call("as_ushort", call("convert_half_rte", value))
        return cast("float", call("as_half", value))

    def _correctly_rounded(self, op: Op, type: Type, args: list[Expression]) -> Expression:
        features = self._features
        if type is Type.F64 or features.ieee_divide:
            return infix(args[0], "/", args[1]) if op is Op.FDIV else call("sqrt", *args)
        if features.cpu and features.fp64:
            # With over twice the digits, rounding twice does no harm.
            wide = [cast("double", arg) for arg in args]
            return cast("float", self._correctly_rounded(op, Type.F64, wide))
        return call(self.library.use("divide" if op is Op.FDIV else "sqrt"), *args)
