"""The libraries' own client of the compiler, through `native/api/precompile.cpp`."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self

from pobi.binaries.binary import LINKED_WRAPPER_VERSION, WRAPPER
from pobi.containers import DeviceCode
from pobi.errors import PobiError
from pobi.home import library
from pobi.ir.interface import Dim3
from pobi.jit.history import Use

_WRAPPER_MAGIC = 0x466243B1
_Shape = ctypes.c_uint32 * 3
_OnError = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_OnKernel = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint32, ctypes.POINTER(ctypes.c_uint32))


class Kernel(NamedTuple):
    name: str
    max_threads: int  # 0 where it sets no limit
    required_block: Dim3 | None


class NativeModule:
    """Opening one stores its index. Whatever fails raises PobiError."""

    def __init__(self, code: DeviceCode, capability: int) -> None:
        self.kernels: list[Kernel] = []
        fatbins = [bytes(piece.fatbin) for piece in code.pieces if piece.fatbin is not None]
        pointers = (ctypes.c_char_p * (len(fatbins) + 1))(*fatbins)
        if len(fatbins) == len(code.pieces):
            image = WRAPPER.pack(_WRAPPER_MAGIC, LINKED_WRAPPER_VERSION, 0, ctypes.addressof(pointers))
        else:
            image = _file_contents(code.origin)  # as cuModuleLoad would pass it
        arguments = image, ctypes.c_size_t(len(image)), os.fsencode(code.origin), capability
        handle = _call(_core().pobi_precompile_open, *arguments, _OnKernel(self._add_kernel))
        self._handle = ctypes.c_void_p(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _core().pobi_precompile_close(self._handle)

    def store(self, kernel: str, use: Use) -> None:
        if use == "attributes":
            _call(_core().pobi_precompile_attributes, self._handle, kernel.encode())
        else:
            block = None if use == "any" else _Shape(*use)
            _call(_core().pobi_precompile_image, self._handle, kernel.encode(), block)

    def _add_kernel(self, name: bytes, max_threads: int, block: "ctypes._Pointer[ctypes.c_uint32]") -> None:
        required = (block[0], block[1], block[2]) if block[0] else None
        self.kernels.append(Kernel(name.decode(), max_threads, required))


def _file_contents(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    errors: list[bytes] = []
    result = function(*arguments, _OnError(errors.append))
    if errors:
        raise PobiError(os.fsdecode(errors[0]))
    return result


@cache
def _core() -> ctypes.CDLL:
    try:
        core = ctypes.CDLL(str(library("libpobi_core.so")))
        core.pobi_precompile_open.restype = ctypes.c_void_p
    except (OSError, AttributeError) as error:
        raise PobiError(f"cannot load pobi's libraries: {error}. Install pobi again.") from None
    return core
