"""Shapes, as TensorRT's API takes and gives them."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, overload

# A size of -1 is dynamic, or not yet known.
Shape = tuple[int, ...]


def as_shape(sizes: Iterable[int]) -> Shape:
    shape = tuple(operator.index(size) for size in sizes)
    if len(shape) > Dims.MAX_DIMS:
        raise ValueError(f"{shape} has more than {Dims.MAX_DIMS} dimensions.")
    return shape


def fits(shape: Shape, pattern: Shape) -> bool:
    """Whether `shape` has the rank of `pattern`, and each of its static sizes."""
    if len(shape) != len(pattern):
        return False
    return all(wanted in (-1, size) for size, wanted in zip(shape, pattern, strict=True))


def common_sizes(shapes: Sequence[Shape]) -> Shape:
    """The sizes on which shapes of one rank agree, and -1 for the others."""
    return tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=True))


def volume(iterable: Iterable[int]) -> int:
    return math.prod(iterable)


class Dims(Sequence[int]):
    MAX_DIMS = 8

    def __init__(self, shape: Iterable[int] = ()) -> None:
        self._sizes = list(as_shape(shape))

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Shape: ...
    def __getitem__(self, index: int | slice) -> int | Shape:
        return tuple(self._sizes)[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._sizes[index] = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dims | tuple | list):
            return NotImplemented
        return self._sizes == list(other)

    def __repr__(self) -> str:
        return repr(tuple(self._sizes))


class InvalidDims(Dims):
    """The answer for a tensor that does not exist. TensorRT's has a length of -1, which Python refuses."""

    def __len__(self) -> int:
        raise ValueError("This shape is invalid. The logger was told why.")

    def __iter__(self) -> Any:
        return iter(range(len(self)))


class _FixedRank(Dims):
    _rank: int

    def __init__(self, *sizes: Any) -> None:
        super().__init__(sizes[0] if len(sizes) == 1 else sizes or [0] * self._rank)
        if len(self) != self._rank:
            raise ValueError(f"{type(self).__name__} needs {self._rank} sizes, and got {len(self)}.")


class Dims2(_FixedRank):
    _rank = 2


class Dims3(_FixedRank):
    _rank = 3


class Dims4(_FixedRank):
    _rank = 4


class DimsHW(Dims2):
    h = property(lambda self: self[0], lambda self, size: operator.setitem(self, 0, size))
    w = property(lambda self: self[1], lambda self, size: operator.setitem(self, 1, size))
