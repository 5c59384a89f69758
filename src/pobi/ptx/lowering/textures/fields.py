"""Reads the fields of a descriptor."""

import ctypes
from dataclasses import dataclass
from typing import Any

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Type
from pobi.ptx.texture_descriptor import TextureDescriptor

GLOBAL = Attrs(space=Space.GLOBAL)
_INVARIANT = Attrs(space=Space.GLOBAL, invariant=True)
_TYPES: dict[Any, Type] = {
    ctypes.c_int32: Type.I32,
    ctypes.c_uint32: Type.I32,
    ctypes.c_uint64: Type.I64,
    ctypes.c_float: Type.F32,
}


@dataclass(frozen=True)
class Fields:
    """A descriptor or a part of one: `fields["levels"][0]["pitch"].load()`."""

    code: Builder
    address: Value
    layout: Any = TextureDescriptor  # a ctypes type
    offset: int = 0

    def __getitem__(self, key: str | int | Value) -> "Fields":
        code = self.code
        if isinstance(key, str):
            offset = self.offset + getattr(self.layout, key).offset
            return Fields(code, self.address, dict(self.layout._fields_)[key], offset)
        element = self.layout._type_
        if isinstance(key, int):
            return Fields(code, self.address, element, self.offset + key * ctypes.sizeof(element))
        return Fields(
            code, element_address(code, self.address, key, ctypes.sizeof(element)), element, self.offset
        )

    def load(self) -> Value:
        address = self.code.op(Op.ADD, self.address, self.offset)
        return self.code.op(Op.LOAD, address, to=_TYPES[self.layout], attrs=_INVARIANT)

    def load_all(self, *keys: str | int) -> list[Value]:
        return [self[key].load() for key in keys]

    def is_set(self) -> Value:
        return self.code.op(Op.NE, self.load(), 0)


def element_address(code: Builder, base: Value, index: Value, size: int) -> Value:
    """Where an element lies in an array. The index is unsigned."""
    return code.op(Op.ADD, base, code.op(Op.MUL, code.resize(index, Type.I64), size))
