"""Copies a launch's arrays to the device and back."""

import contextlib
from collections.abc import Iterable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass

import numpy as np

from pobi.python_api import driver
from pobi.python_api.arguments import Array

_VECTOR_ALIGN = 16


@dataclass
class _Span:
    """Host memory that one or more arrays cover, and its copy."""

    start: int
    end: int
    allocation: int = 0

    @property
    def device_start(self) -> int:
        """The copy is aligned as the original is, so that every array in it is too."""
        return self.allocation + self.start % _VECTOR_ALIGN


class DeviceCopies:
    """Arrays that overlap share one copy, so a kernel sees them alias as they do on the host."""

    def __init__(self, arrays: Iterable[Array]) -> None:
        self._spans = _merge(_Span(_address(array), _address(array) + array.nbytes) for array in arrays)

    def upload(self) -> None:
        for span in self._spans:
            size = span.end - span.start
            allocation = c_uint64()
            driver.call("cuMemAlloc_v2", byref(allocation), c_size_t(size + span.start % _VECTOR_ALIGN))
            span.allocation = allocation.value
            driver.call("cuMemcpyHtoD_v2", c_uint64(span.device_start), c_void_p(span.start), c_size_t(size))

    def address_of(self, array: Array) -> int:
        """An empty array is a null pointer."""
        if array.nbytes == 0:
            return 0
        address = _address(array)
        span = next(span for span in self._spans if span.start <= address < span.end)
        return span.device_start + address - span.start

    def download(self, array: Array) -> None:
        self._read(array, into=array)

    def differs(self, array: Array) -> bool:
        on_device = np.empty(array.nbytes, np.uint8)
        self._read(array, into=on_device)
        return on_device.tobytes() != array.tobytes()

    def free(self) -> None:
        for span in self._spans:
            if span.allocation:
                with contextlib.suppress(driver.CudaError):  # after a fault it goes with its context
                    driver.call("cuMemFree_v2", c_uint64(span.allocation))

    def _read(self, array: Array, into: Array) -> None:
        if array.nbytes:
            source = c_uint64(self.address_of(array))
            driver.call("cuMemcpyDtoH_v2", c_void_p(_address(into)), source, c_size_t(array.nbytes))


def _address(array: Array) -> int:
    return int(array.ctypes.data)


def _merge(spans: Iterable[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, span.end)
        elif span.start < span.end:
            merged.append(span)
    return merged
