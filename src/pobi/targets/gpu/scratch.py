"""Shared memory that the compiler adds for its own use."""

from pobi.ir.builder import Builder, Operand, constant
from pobi.ir.nodes import Attrs, Program, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.types import Space, Type

_SHARED = Attrs(space=Space.SHARED)


class SharedArray:
    """It takes memory only once it is used."""

    def __init__(self, program: Program, name: str, type: Type, length: int = 1) -> None:
        self._program = program
        self._variable = Variable(name, Space.SHARED, type.size * length, type.size)
        self.type = type

    def address(self, code: Builder, index: Operand = 0) -> Value:
        if self._variable not in self._program.variables:
            self._program.variables.append(self._variable)
        start = code.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=self._variable))
        return code.op(Op.ADD, start, code.op(Op.MUL, index, self.type.size, to=Type.I32))

    def load(self, code: Builder, index: Operand = 0) -> Value:
        return code.op(Op.LOAD, self.address(code, index), to=self.type, attrs=_SHARED)

    def store(self, code: Builder, value: Operand, index: Operand = 0) -> None:
        stored = value if isinstance(value, Value) else constant(self.type, value)
        code.emit(Op.STORE, [self.address(code, index), stored], attrs=_SHARED)
