"""A block's view of memory. Every space is host memory, so a generic address is a host address."""

import ctypes
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from pobi.ir.interpreter.launch import POISON, AccessError, Launch
from pobi.ir.nodes import NO_ATTRS, Const
from pobi.ir.ops import Op
from pobi.ir.semantics import UNSIGNED, Array, evaluate_constants
from pobi.ir.types import Combine, Space, Type

_AREA_ALIGN = 4096


def read(address: int, size: int) -> int:
    return int.from_bytes(ctypes.string_at(address, size), "little")


def write(address: int, size: int, bits: int) -> None:
    ctypes.memmove(address, bits.to_bytes(size, "little"), size)


def combine(how: Combine, type: Type, old: int, new: int) -> int:
    if how is Combine.EXCHANGE:
        return new
    if how is Combine.INC:
        return 0 if old >= new else old + 1
    if how is Combine.DEC:
        return new if old == 0 or old > new else old - 1
    op = Op.FADD if type.is_float else Op[how.name]
    return evaluate_constants(op, NO_ATTRS, (Const(type, old), Const(type, new)), type).bits


class Memory:
    """Methods take one address for each of `threads`, since each thread has its own local memory."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._owned: list[Array] = []
        self._windows = {
            Space.SHARED: self._allocate(launch.shared.size + launch.dynamic_shared_size),
            Space.LOCAL: self._allocate(launch.local_size * launch.thread_count),
            Space.PARAM: self._allocate(len(launch.params)),
            Space.CONSTANT: launch.constants,
        }
        ctypes.memmove(self._windows[Space.PARAM][0], launch.params, len(launch.params))

    def to_generic(self, space: Space, addresses: Array, threads: Array) -> Array:
        return addresses.astype(np.uint64) + self._origins(space, threads)

    def from_generic(self, space: Space, addresses: Array, threads: Array) -> Array:
        offsets: Array = addresses - self._origins(space, threads)
        return offsets.astype(np.uint32)

    def in_space(self, space: Space, addresses: Array) -> Array:
        if space is Space.GENERIC:
            return np.ones(len(addresses), bool)
        if space is Space.GLOBAL:
            # PTX puts the kernel's parameters inside the global window.
            others = [self._windows[other] for other in (Space.SHARED, Space.LOCAL, Space.CONSTANT)]
            return ~_within(addresses, 1, others)
        return _within(addresses, 1, [self._windows[space]])

    def locate(self, space: Space, addresses: Array, threads: Array, type: Type, count: int = 1) -> Array:
        """The host addresses of an access to `count` values, once it is checked."""
        size = type.size * count
        if space in self._windows:
            limit = self._launch.local_size if space is Space.LOCAL else self._windows[space][1]
            allowed = _within(addresses.astype(np.uint64), size, [(0, limit)])
            located = self.to_generic(space, addresses, threads)
        else:
            allowed = _within(addresses, size, self._reachable(space))
            located = addresses
        for problem, bad in (("out of bounds", ~allowed), ("misaligned", addresses % type.size != 0)):
            if bad.any():
                access = f"{size} bytes at {space} address {addresses[bad][0]:#x}"
                raise AccessError(f"thread {threads[bad][0]} accesses {access}, which is {problem}")
        return located

    def _reachable(self, space: Space) -> list[tuple[int, int]]:
        launch = self._launch
        if launch.buffers is None:
            return [(_AREA_ALIGN, 1 << 62)]  # anything but the null page
        variables = [variable for variable in launch.program.variables if variable.space is Space.GLOBAL]
        return [
            *((buffer.ctypes.data, buffer.nbytes) for buffer in launch.buffers),
            *((launch.global_addresses[variable.place], variable.size) for variable in variables),
            *launch.allocations.items(),
            *(self._windows.values() if space is Space.GENERIC else ()),
        ]

    def _origins(self, space: Space, threads: Array) -> Array:
        stride = self._launch.local_size if space is Space.LOCAL else 0
        return threads.astype(np.uint64) * stride + self._windows[space][0]

    def _allocate(self, size: int) -> tuple[int, int]:
        self._owned.append(np.full(size + _AREA_ALIGN, POISON, np.uint8))
        start = self._owned[-1].ctypes.data
        return start + -start % _AREA_ALIGN, size


def _within(addresses: Array, size: int, ranges: Sequence[tuple[int, int]]) -> Array:
    inside = np.zeros(len(addresses), bool)
    for start, length in ranges:
        inside |= (addresses >= start) & (addresses <= start + length - size)
    return inside


def load(addresses: Array, type: Type, count: int) -> Array:
    """One row for each of the `count` values, with a column for each address."""
    span, indices = _span(addresses, type.size * count)
    return span[indices].view(UNSIGNED[type]).T


def store(addresses: Array, values: Sequence[Array]) -> None:
    data = np.stack(values, axis=1).view(np.uint8)
    span, indices = _span(addresses, data.shape[1])
    span[indices] = data


def _span(addresses: Array, size: int) -> tuple[Array, Array]:
    """An array over all memory between the accesses, and the indices of each one's bytes in it."""
    start, end = int(addresses.min()), int(addresses.max()) + size
    interface = {"version": 3, "data": (start, False), "shape": (end - start,), "typestr": "|u1"}
    span = np.asarray(SimpleNamespace(__array_interface__=interface))
    return span, (addresses - start).astype(np.intp)[:, None] + np.arange(size)
