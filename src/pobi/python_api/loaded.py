"""One module on the device, in a context of its own."""

import ctypes
import threading
import weakref
from collections.abc import Sequence
from ctypes import byref, c_uint, c_void_p

import numpy as np

from pobi.python_api import driver
from pobi.python_api.arguments import Argument, Array
from pobi.python_api.configuration import Configuration
from pobi.python_api.transfer import DeviceCopies

_MAX_DYNAMIC_SHARED_SIZE = 8  # a CUfunction_attribute


class LoadedModule:
    """Loads its image on first use, and again after a fault has spoilt the context."""

    def __init__(self, image: bytes) -> None:
        self._image = image
        self._lock = threading.RLock()
        self._context: driver.Context | None = None
        self._handle = c_void_p()

    def load(self) -> driver.Context:
        with self._lock:
            if self._context is None:
                context = driver.Context()
                self._unload = weakref.finalize(self, context.destroy)
                self._unload.atexit = False
                try:
                    with context.current():
                        driver.call("cuModuleLoadData", byref(self._handle), self._image)
                except driver.CudaError:
                    self._unload()
                    raise
                self._context = context
            return self._context

    def run(self, kernel: str, arguments: Sequence[Argument], configuration: Configuration) -> None:
        arrays = {n: each for n, each in enumerate(arguments, start=1) if isinstance(each, np.ndarray)}
        copies = DeviceCopies(arrays.values())
        with self._lock, self.load().current():
            try:
                copies.upload()
                values = [
                    each if isinstance(each, bytes) else copies.address_of(each).to_bytes(8, "little")
                    for each in arguments
                ]
                self._launch(kernel, values, configuration)
                self._wait()
                _bring_back(kernel, arrays, copies)
            finally:
                if self._context is not None:
                    copies.free()

    def _launch(self, kernel: str, values: Sequence[bytes], configuration: Configuration) -> None:
        grid, block, shared = configuration
        function = c_void_p()
        driver.call("cuModuleGetFunction", byref(function), self._handle, kernel.encode())
        if shared:  # C programs must ask before they use over 48 KB
            driver.call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_SIZE, shared)
        pointers = (ctypes.c_char_p * len(values))(*values)
        sizes = map(c_uint, (*grid, *block, shared))
        driver.call("cuLaunchKernel", function, *sizes, None, pointers, None)

    def _wait(self) -> None:
        try:
            driver.call("cuCtxSynchronize")
        except driver.CudaError:
            self._context = None
            self._unload()
            raise


def _bring_back(kernel: str, arrays: dict[int, Array], copies: DeviceCopies) -> None:
    """`arrays` are keyed by their argument's number."""
    for array in arrays.values():
        if array.flags.writeable:
            copies.download(array)
    # Only now, because a read-only view may show memory that changed through a writable one.
    for number, array in arrays.items():
        if not array.flags.writeable and copies.differs(array):
            raise ValueError(
                f"kernel {kernel} wrote to argument {number}, which is read-only and was left as it was; "
                "pass a writable copy"
            )
