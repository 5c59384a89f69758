"""pobi's own libcuda.so.1, through ctypes."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p
from enum import IntEnum

from pobi.errors import PobiError
from pobi.home import library


class Attribute(IntEnum):
    """The values of CUdevice_attribute that we ask about."""

    MAX_THREADS = 1
    MAX_BLOCK_X = 2
    MAX_BLOCK_Y = 3
    MAX_BLOCK_Z = 4
    MAX_GRID_X = 5
    MAX_GRID_Y = 6
    MAX_GRID_Z = 7
    CAPABILITY_MAJOR = 75
    CAPABILITY_MINOR = 76
    MAX_SHARED_MEMORY = 97  # for a block of a kernel that has opted in


class CudaError(PobiError):
    """The driver refused a call, or a kernel failed. `code` is the CUresult, and `name` its name."""

    def __init__(self, message: str, code: int = 0, name: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.name = name


def open_library(name: str) -> ctypes.CDLL:
    os.environ.setdefault("POBI_PYTHON", sys.executable)
    return ctypes.CDLL(str(library(name)))


@functools.cache
def _library() -> ctypes.CDLL:
    return open_library("libcuda.so.1")


def call(function: str, *arguments: object) -> None:
    """Call the driver. Arguments that are not C ints must be given as ctypes values."""
    code = getattr(_library(), function)(*arguments)
    if code != 0:
        name = _describe("cuGetErrorName", code)
        raise CudaError(f"{_last_message() or _describe('cuGetErrorString', code)} ({name})", code, name)


def _describe(function: str, code: int) -> str:
    text = c_char_p()
    getattr(_library(), function)(code, byref(text))
    return (text.value or b"unknown error").decode()


def _last_message() -> str:
    take = _library().pobiTakeLastMessage
    take.restype = c_char_p
    message: bytes = take()
    return message.decode(errors="replace")


@functools.cache
def _device() -> c_int:
    call("cuInit", c_uint(0))
    device = c_int()
    call("cuDeviceGet", byref(device), 0)
    return device


@functools.cache
def attribute(which: Attribute) -> int:
    value = c_int()
    call("cuDeviceGetAttribute", byref(value), c_int(which), _device())
    return value.value


def capability() -> int:
    """80 for compute capability 8.0."""
    return attribute(Attribute.CAPABILITY_MAJOR) * 10 + attribute(Attribute.CAPABILITY_MINOR)


class Context:
    """A context of our own, so that a kernel's fault cannot spoil one that other code is using."""

    def __init__(self) -> None:
        self._handle = c_void_p()
        call("cuCtxCreate_v2", byref(self._handle), c_uint(0), _device())
        call("cuCtxPopCurrent_v2", byref(c_void_p()))

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        call("cuCtxPushCurrent_v2", self._handle)
        try:
            yield
        finally:
            with contextlib.suppress(CudaError):
                call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def destroy(self) -> None:
        """Free the context with its modules and memory."""
        with contextlib.suppress(CudaError):
            call("cuCtxDestroy_v2", self._handle)
