"""The few calls of the CUDA driver that move tensors between the program's memory and NumPy's."""

import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from numpy.typing import NDArray

_CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2
_CU_MEMORYTYPE_DEVICE = 2
_CU_STREAM_CAPTURE_STATUS_NONE = 0


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"{error}. Start the program with `pobi run`.") from None


def _call(name: str, *arguments: object, purpose: str = "run the engine") -> None:
    if status := _library()[name](*arguments):
        text = c_char_p()
        _library().cuGetErrorName(status, byref(text))
        reason = text.value.decode() if text.value else status
        raise RuntimeError(f"pobi's TensorRT cannot {purpose}: {name} gave {reason}.")


def ensure_context() -> None:
    """TensorRT is built on the runtime API, which gives a thread with no context the first device's."""
    context = c_void_p()
    _call("cuInit", 0)
    _call("cuCtxGetCurrent", byref(context))
    if not context:
        _call("cuDevicePrimaryCtxRetain", byref(context), 0)
        _call("cuCtxSetCurrent", context)


def is_capturing(stream: int) -> bool:
    status = c_int()
    _call("cuStreamIsCapturing", c_void_p(stream), byref(status))
    return status.value != _CU_STREAM_CAPTURE_STATUS_NONE


def wait_for_stream(stream: int) -> None:
    _call("cuStreamSynchronize", c_void_p(stream))


def wait_for_device() -> None:
    _call("cuCtxSynchronize")


def record_event(event: int, stream: int) -> None:
    _call("cuEventRecord", c_void_p(event), c_void_p(stream), purpose="record the input-consumed event")


def download(array: NDArray[Any], address: int, stream: int, name: str) -> None:
    if array.nbytes:
        arguments = c_void_p(array.ctypes.data), c_uint64(address), c_size_t(array.nbytes), c_void_p(stream)
        _call("cuMemcpyDtoHAsync_v2", *arguments, purpose=_transfer("read", name, array, address))


def upload(array: NDArray[Any], address: int, stream: int, name: str) -> None:
    if array.nbytes:
        arguments = c_uint64(address), c_void_p(array.ctypes.data), c_size_t(array.nbytes), c_void_p(stream)
        _call("cuMemcpyHtoDAsync_v2", *arguments, purpose=_transfer("write", name, array, address))


def _transfer(verb: str, name: str, array: NDArray[Any], address: int) -> str:
    layout = f"{array.dtype} {array.shape}"
    return f"{verb} {name!r}, which as {layout} needs {array.nbytes} bytes of device memory at {address:#x}"


def is_device_memory(address: int) -> bool:
    _call("cuInit", 0)
    attribute, kind = c_int(_CU_POINTER_ATTRIBUTE_MEMORY_TYPE), c_int()
    result = c_void_p(ctypes.addressof(kind))
    _call("cuPointerGetAttributes", 1, byref(attribute), byref(result), c_uint64(address))
    return kind.value == _CU_MEMORYTYPE_DEVICE
