"""Checks a launch's arguments against the kernel's parameters, and gives each its bytes."""

import numbers
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.ir.interface import KernelInterface, Parameter

Array = NDArray[Any]
# An array stands for its address on the device, which is not known yet.
Argument = bytes | Array

_POINTER_TYPES = {"u64", "s64", "b64"}
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def convert_arguments(kernel: KernelInterface, values: Sequence[object]) -> list[Argument]:
    if len(values) != len(kernel.parameters):
        signature = ", ".join(map(_describe, kernel.parameters))
        raise TypeError(
            f"kernel {kernel.name} takes {len(kernel.parameters)} arguments ({signature}), not {len(values)}"
        )
    arguments = []
    for number, (parameter, value) in enumerate(zip(kernel.parameters, values, strict=True), start=1):
        try:
            arguments.append(_convert(parameter, value))
        except (TypeError, ValueError) as error:
            raise type(error)(f"argument {number} of kernel {kernel.name} {error}") from None
    return arguments


def _describe(parameter: Parameter) -> str:
    return parameter.type_name or f"{parameter.size} bytes"


def _convert(parameter: Parameter, value: object) -> Argument:
    """An error's text continues a sentence about the argument."""
    kind = parameter.type_name
    if not kind:
        return _aggregate(parameter, value)
    if kind in _POINTER_TYPES and value is None:
        return bytes(parameter.size)
    if kind in _POINTER_TYPES and isinstance(value, np.ndarray):
        return _checked_array(value)
    is_integer = isinstance(value, numbers.Integral | np.bool_)
    if is_integer and not kind.startswith("f"):
        return _integer(parameter, int(value))  # type: ignore[call-overload]
    # A "b" type is untyped bits, which is how some compilers declare floats.
    if isinstance(value, numbers.Real) and kind[0] in "fb" and parameter.size in _FLOAT_FORMATS:
        return _float(parameter, value)
    raise TypeError(f"is declared {kind}, so it must be {_expectation(kind)}, not {type(value).__name__}")


def _expectation(kind: str) -> str:
    number = "an integer" if kind[0] in "us" else "a number"
    return f"a NumPy array or {number}" if kind in _POINTER_TYPES else number


def _integer(parameter: Parameter, value: int) -> bytes:
    """PTX declares a C `int` as unsigned, so both ranges must be allowed."""
    bits = parameter.size * 8
    if not -(1 << (bits - 1)) <= value < 1 << bits:
        raise ValueError(f"is {value}, which does not fit in {bits} bits")
    return (value % (1 << bits)).to_bytes(parameter.size, "little")


def _float(parameter: Parameter, value: numbers.Real) -> bytes:
    try:
        return struct.pack(_FLOAT_FORMATS[parameter.size], float(value))
    except OverflowError:
        raise ValueError(f"is {value}, which is too large for a {parameter.size * 8}-bit float") from None


def _aggregate(parameter: Parameter, value: object) -> bytes:
    if isinstance(value, np.ndarray | np.generic):
        value = _checked_array(np.ascontiguousarray(value)).tobytes()
    try:
        contents = bytes(memoryview(value))  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(
            f"is a structure of {parameter.size} bytes, so it must be bytes, a NumPy value or a ctypes "
            f"structure, not {type(value).__name__}"
        ) from None
    if len(contents) != parameter.size:
        raise ValueError(f"is a structure of {parameter.size} bytes, but {len(contents)} were given")
    return contents


def _checked_array(array: Array) -> Array:
    if array.dtype.hasobject:
        raise TypeError("holds Python objects; give it a numeric dtype")
    if not array.dtype.isnative:
        raise ValueError("has a foreign byte order; convert it with .astype(array.dtype.newbyteorder('='))")
    if not array.flags.c_contiguous:
        raise ValueError("is not contiguous in C order; copy it with numpy.ascontiguousarray first")
    return array
