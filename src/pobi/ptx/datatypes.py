"""PTX's data types, and how the IR holds each."""

from dataclasses import dataclass

from pobi.ir.types import INT_OF_WIDTH, Type


@dataclass(frozen=True, eq=False)
class DataType:
    name: str
    kind: str  # "b" (untyped bits), "u", "s", "f" or "pred"
    element: Type
    lanes: int = 1  # 2 for packed types such as f16x2, and for b128

    @property
    def signed(self) -> bool:
        return self.kind == "s"

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def size(self) -> int:
        return self.element.size * self.lanes

    @property
    def storage(self) -> Type:
        """The IR type of a register. A b128 takes two such registers."""
        return self.element if self.lanes == 1 else INT_OF_WIDTH[min(8 * self.size, 64)]


_TYPES = [
    *(DataType(f"{kind}{bits}", kind, type) for kind in "bus" for bits, type in INT_OF_WIDTH.items()),
    *(DataType(type.label, "f", type) for type in Type if type.is_float),
    *(DataType(f"{type.label}x2", "f", type, lanes=2) for type in (Type.F16, Type.BF16, Type.F32)),
    DataType("u16x2", "u", Type.I16, lanes=2),
    DataType("s16x2", "s", Type.I16, lanes=2),
    DataType("b128", "b", Type.I64, lanes=2),
    DataType("tf32", "f", Type.I32),
    DataType("pred", "pred", Type.PRED),
]
DATA_TYPES = {type.name: type for type in _TYPES}
VECTOR_LENGTHS = {"v2": 2, "v4": 4, "v8": 8}
