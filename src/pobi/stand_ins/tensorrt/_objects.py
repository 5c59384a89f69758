"""What TensorRT's objects have in common."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, SupportsIndex, TypeVar

from ._enums import DataType
from ._unsupported import refuse_name

_Self = TypeVar("_Self")


class Refusal(Exception):
    """A request that TensorRT would refuse too. The call logs it, and returns None or False."""


class Scoped:
    """A `with` statement has no effect, as in TensorRT."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class ApiObject(Scoped):
    """Only the attributes that the class has can be set, so that no setting is dropped unnoticed."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            refuse_name(type(self).__name__, name)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            refuse_name(type(self).__name__, name)
        super().__setattr__(name, value)


class Flags(ApiObject):
    flags = 0

    def set_flag(self, flag: int) -> None:
        self.flags |= 1 << flag

    def clear_flag(self, flag: int) -> None:
        self.flags &= ~(1 << flag)

    def get_flag(self, flag: int) -> bool:
        return bool(self.flags >> flag & 1)


class IHostMemory(Scoped, bytes):
    dtype = DataType.INT8

    @property
    def nbytes(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"<tensorrt.IHostMemory of {len(self)} bytes>"

    __str__ = __repr__


def as_handle(value: SupportsIndex) -> int:
    """An address, stream or event. Those of PyCUDA, CuPy and cuda-python convert to integers."""
    if isinstance(value, str | bytes | float) or not hasattr(value, "__int__"):
        number = operator.index(value)
    else:
        number = int(value)
    if not 0 <= number < 1 << 64:
        raise TypeError(f"{number} is not an address or a handle.")
    return number
