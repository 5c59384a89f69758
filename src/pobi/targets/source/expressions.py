"""Prints the pure operations that C's own operators can express, and leaves the rest to a dialect.

Integers are held unsigned, so that they wrap. No operand is printed twice: an operation that needs that is
a function, which the dialect supplies.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from pobi.ir.formats import number_of
from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Type


class Expression(NamedTuple):
    text: str
    is_compound: bool = False  # it has an infix operator outside any brackets

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.is_compound else self.text


def call(function: str, *args: Expression) -> Expression:
    return Expression(f"{function}({', '.join(arg.text for arg in args)})")


def cast(type_name: str, value: Expression) -> Expression:
    return Expression(f"({type_name}){value.operand}")


def infix(left: Expression, operator: str, right: Expression) -> Expression:
    return Expression(f"{left.operand} {operator} {right.operand}", True)


_WRAPPING = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_ON_FLOATS = {Op.FADD: "+", Op.FSUB: "-", Op.FMUL: "*", Op.FEQ: "==", Op.FLT: "<", Op.FLE: "<="}
_COMPARISONS = {Op.EQ: "==", Op.NE: "!=", Op.ULT: "<", Op.ULE: "<=", Op.SLT: "<", Op.SLE: "<="}
_SHIFTS = {Op.SHL: "<<", Op.LSHR: ">>", Op.ASHR: ">>"}
_DIVISIONS = {Op.UDIV: "/", Op.UREM: "%", Op.SDIV: "/", Op.SREM: "%"}
_CASTS = frozenset({Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT})
_SIGNED = frozenset({Op.SLT, Op.SLE, Op.ASHR, Op.SDIV, Op.SREM, Op.SEXT, Op.SINT_TO_FLOAT})


class Dialect(ABC):
    """What differs between the languages. It needs `ftz` and directed rounding to have been lowered."""

    @abstractmethod
    def type_name(self, type: Type, signed: bool = False) -> str: ...

    @abstractmethod
    def bitcast(self, value: Expression, source: Type, target: Type) -> Expression: ...

    @abstractmethod
    def function(self, instr: Instr, args: list[Expression]) -> Expression:
        """A pure operation that no operator of C expresses exactly."""

    @abstractmethod
    def effect(self, instr: Instr, args: list[Expression]) -> Expression:
        """Any other operation. If it has several results, this is a vector of them."""

    @abstractmethod
    def vector_name(self, type: Type, length: int) -> str: ...

    @abstractmethod
    def element(self, vector: str, index: int) -> str: ...

    def constant(self, value: Const) -> Expression:
        type = value.type
        if type is Type.PRED:
            return Expression("true" if value.bits else "false")
        if type in (Type.F32, Type.F64) and math.isfinite(number := number_of(value)):
            # Hexadecimal is exact under any compiler's rounding of literals.
            text = repr(number) if number.is_integer() and abs(number) < 2**24 else _short_hex(number)
            return Expression(text + "f" * (type is Type.F32))
        if type.is_float:
            bits = INT_OF_WIDTH[type.bits]
            return self.bitcast(self.constant(Const(bits, value.bits)), bits, type)
        digits = str(value.bits) if value.bits < 1 << 16 else hex(value.bits)
        if type.bits < 32:
            return cast(self.type_name(type), Expression(digits))
        return Expression(digits + ("u" if type is Type.I32 else "ul"))

    def signed(self, value: Expression, type: Type) -> Expression:
        return cast(self.type_name(type, signed=True), value)

    def pure(self, instr: Instr, args: list[Expression]) -> Expression:
        op, type = instr.op, instr.result.type
        if op is Op.SELECT:
            return Expression(f"{args[0].operand} ? {args[1].operand} : {args[2].operand}", True)
        if op is Op.BITCAST:
            return self.bitcast(args[0], instr.args[0].type, type)
        if op is Op.FNEG:
            return Expression(f"-({args[0].text})")
        if op in _ON_FLOATS:
            return infix(args[0], _ON_FLOATS[op], args[1])
        if op in _WRAPPING:
            return self._wrapping(instr, *args)
        if op in _COMPARISONS or op in _CASTS or _is_defined_in_c(instr):
            return self._with_sign(instr, args)
        return self.function(instr, args)

    def _wrapping(self, instr: Instr, left: Expression, right: Expression) -> Expression:
        type, operator, last = instr.result.type, _WRAPPING[instr.op], instr.args[1]
        if type is Type.PRED:
            is_negation = instr.op is Op.XOR and last == Const(type, 1)
            return Expression(f"!{left.operand}") if is_negation else infix(left, operator, right)
        if instr.op is Op.ADD and isinstance(last, Const) and last.signed < 0:
            operator, right = "-", self.constant(Const(type, -last.signed))
        if type.bits >= 32:
            return infix(left, operator, right)
        # C would promote narrow operands to a signed type, whose overflow is undefined.
        return cast(self.type_name(type), infix(cast(self.type_name(Type.I32), left), operator, right))

    def _with_sign(self, instr: Instr, args: list[Expression]) -> Expression:
        op, source, name = instr.op, instr.args[0].type, self.type_name(instr.result.type)
        if op in _SIGNED:
            args = [self.signed(arg, source) for arg in args]
        if op in _CASTS:
            return cast(name, args[0])
        if op in _COMPARISONS:
            return infix(args[0], _COMPARISONS[op], args[1])
        result = infix(args[0], _SHIFTS.get(op) or _DIVISIONS[op], args[1])
        return cast(name, result) if op in _SIGNED or source.bits < 32 else result


def _is_defined_in_c(instr: Instr) -> bool:
    """Whether a shift or division has a constant that keeps it from the cases which C leaves open."""
    last = instr.args[-1] if instr.args else None
    if not isinstance(last, Const):
        return False
    if instr.op in _SHIFTS:
        return last.bits < last.type.bits
    return instr.op in _DIVISIONS and last.signed not in (0, -1)


def _short_hex(number: float) -> str:
    digits, exponent = number.hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}"
