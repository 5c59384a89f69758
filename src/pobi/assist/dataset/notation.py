"""A launch as people write it: `scale<<<2, 64>>>([100] -1..1, 0.5, 100)`. docs/datasets.md has the rules."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pobi.assist.dataset.launches import MOST_BYTES, Array, Launch, address_of
from pobi.capture.elements import bytes_of, numbers_in
from pobi.errors import PobiError
from pobi.ir.interface import Dim3, KernelInterface
from pobi.port.mlx.arguments import ELEMENTS
from pobi.port.mlx.declarations import Declaration, Field

_LONGEST = 4000  # characters
_LARGEST_NUMBER = 1e308
_MOST_THREADS = 1024
_EXAMPLE = "<<<2, 64>>>([100] -1..1, 0.5, 100)"
_LAUNCH = re.compile(r"([^(]*?)<<<(.*?)>>>\s*\((.*)\)\s*;?")
_ARRAY = re.compile(r"(\w*)\s*\[([^\]]*)\](.*?)(sorted|distinct)?")
_FLOAT_SUFFIX = re.compile(r"(?<![\w.])((?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)[fF]\b")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a // b if isinstance(a, int) and isinstance(b, int) else a / b,
    ast.LShift: lambda a, b: a << min(b, 1 << 11),
}


@dataclass(frozen=True)
class _ArrayNote:
    type: str  # empty for the parameter's own
    count: int
    bounds: tuple[float, float] | None
    order: str


@dataclass(frozen=True)
class Note:
    """A launch that has yet to meet its kernel's declaration."""

    kernel: str  # empty for the file's only one
    grid: Dim3
    block: Dim3
    shared: int
    arguments: tuple[_ArrayNote | float | None, ...]  # None is a null pointer


def parse_launch(text: str, macros: Mapping[str, str]) -> Note:
    match = _LAUNCH.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    shape = _split(match[2]) if match else []
    if not match or len(shape) not in (2, 3):
        raise PobiError(f"write a launch like {_EXAMPLE}, in up to {_LONGEST} characters")
    reader = _Reader(macros)
    grid, block = reader.shape(shape[0]), reader.shape(shape[1])
    if math.prod(block) > _MOST_THREADS:
        raise PobiError(f"a block may have {_MOST_THREADS} threads")
    shared = reader.whole(shape[2], least=0) if shape[2:] else 0
    return Note(match[1].strip(), grid, block, shared, tuple(map(reader.argument, _split(match[3]))))


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts] if text.strip() else []


class _Reader:
    def __init__(self, macros: Mapping[str, str]) -> None:
        self._macros = {"true": "1", "false": "0", **macros}

    def shape(self, text: str) -> Dim3:
        parts = re.fullmatch(r"(?:dim3)?\s*\((.*,.*)\)", text)
        sizes = list(map(self.whole, _split(parts[1]) if parts else [text]))
        if len(sizes) > 3:
            raise PobiError(f"{text!r} has over three sizes")
        x, y, z = [*sizes, 1, 1][:3]
        return x, y, z

    def argument(self, text: str) -> _ArrayNote | float | None:
        if text in ("null", "nullptr", "NULL"):
            return None
        if not (match := _ARRAY.fullmatch(text)):
            return self.number(text)
        type = "bool_" if match[1] == "bool" else match[1]
        if type and type not in ELEMENTS:
            raise PobiError(f"{type!r} is none of the types {', '.join(ELEMENTS).replace('_', '')}")
        first, dots, last = match[3].strip().partition("..")
        bounds = (self.number(first), self.number(last if dots else first)) if first or dots else None
        if bounds and bounds[0] > bounds[1]:
            raise PobiError(f"the range in {text!r} must start at its lower end")
        return _ArrayNote(type, self.whole(match[2]), bounds, match[4] or "")

    def whole(self, text: str, least: int = 1) -> int:
        number = self.number(text)
        if not isinstance(number, int) or not least <= number < 1 << 31:
            raise PobiError(f"{text!r} must be a whole number from {least} to {(1 << 31) - 1}")
        return number

    def number(self, text: str) -> float:
        try:
            return self._read(text, ())
        except (
            SyntaxError,
            ValueError,
            TypeError,
            LookupError,
            ArithmeticError,
            RecursionError,
            MemoryError,
        ):
            raise PobiError(
                f"cannot work out {text.strip()!r}. Use numbers, the file's macros, and + - * / <<"
            ) from None

    def _read(self, text: str, within: Sequence[str]) -> float:
        return self._value(ast.parse(_FLOAT_SUFFIX.sub(r"\1", text.strip()), mode="eval").body, within)

    def _value(self, node: ast.expr, within: Sequence[str]) -> float:
        """`within` has the macros that are being expanded."""
        value: float = math.inf
        match node:
            case ast.Constant(value=int() | float() as number):
                value = number
            case ast.Name(id=name) if name not in within:
                value = self._read(self._macros[name], [*within, name])
                self._macros[name] = repr(value)
            case ast.UnaryOp(op=ast.USub()):
                value = -self._value(node.operand, within)
            case ast.BinOp():
                sides = self._value(node.left, within), self._value(node.right, within)
                value = _OPERATORS[type(node.op)](*sides)
        if not abs(value) < _LARGEST_NUMBER:
            raise ValueError
        return value


def bind(note: Note, declaration: Declaration, interface: KernelInterface) -> Launch:
    """A structure takes an argument for each of its members."""
    pairs = zip(interface.parameters, declaration.parameters, strict=True)
    fields = [(parameter.offset + field.offset, field) for parameter, members in pairs for field in members]
    if len(fields) != len(note.arguments):
        names = ", ".join(field.name for _, field in fields)
        raise PobiError(
            f"its launch has {len(note.arguments)} arguments, and it takes {len(fields)}: {names}"
        )
    parameters = bytearray(interface.parameter_size)
    arrays: list[Array] = []
    for (offset, field), argument in zip(fields, note.arguments, strict=True):
        if bool(field.pointee_size) == isinstance(argument, int | float):
            wanted = "an array, such as [100], or null" if field.pointee_size else "a number"
            raise PobiError(f"its launch must give {field.name} {wanted}")
        if isinstance(argument, _ArrayNote):
            arrays.append(_array(argument, field, address_of(len(arrays))))
            parameters[offset : offset + 8] = arrays[-1].address.to_bytes(8, "little")
        elif argument is not None:
            parameters[offset : offset + field.size] = _scalar(argument, field)
    if sum(array.size for array in arrays) > MOST_BYTES:
        raise PobiError(f"a launch may have {MOST_BYTES >> 20} MiB of arrays")
    return Launch(note.grid, note.block, note.shared, parameters.hex(), tuple(arrays))


def _scalar(number: float, field: Field) -> bytes:
    if field.dtype not in ELEMENTS or ELEMENTS[field.dtype].size != field.size:
        raise PobiError(f"a launch cannot give {field.name}, which is not one number. Use a trace")
    _check_fit(number, field.dtype, field.name)
    return bytes_of(np.array([number]), ELEMENTS[field.dtype]).tobytes()


def _array(note: _ArrayNote, field: Field, address: int) -> Array:
    type = note.type or field.dtype or ("uint8" if field.pointee_size == 1 else "")
    if type not in ELEMENTS:
        raise PobiError(f"its launch must name the type of the numbers in {field.name}, as in float32[100]")
    element = ELEMENTS[type]
    count = note.count if note.type else note.count * field.pointee_size // element.size
    low, high = note.bounds or ((-1, 1) if element.is_float else (0, 1 if type == "bool_" else 99))
    for bound in (low, high):
        _check_fit(bound, type, field.name)
    if note.order == "distinct" and not element.is_float and not count <= high - low + 1 < 1 << 63:
        raise PobiError(f"{low}..{high} cannot give {count} distinct numbers for {field.name}")
    return Array(address, type, count, low, high, note.order)


def _check_fit(number: float, type: str, name: str) -> None:
    if ELEMENTS[type].is_float:
        return
    limits = np.iinfo(numbers_in(np.empty(0, np.uint8), ELEMENTS[type]).dtype)
    if not isinstance(number, int) or not limits.min <= number <= (1 if type == "bool_" else limits.max):
        raise PobiError(f"its launch gives {name} the number {number}, which is no {type.rstrip('_')}")
