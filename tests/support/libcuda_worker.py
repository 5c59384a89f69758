"""The process in which `tests/ptx/through_libcuda.py` runs kernels, on NVIDIA's driver or on pobi's."""

import ctypes
import functools
import os
import tempfile
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

from tests.support.worker import serve

_ERROR_LOG, _ERROR_LOG_SIZE = 5, 6  # of CUjit_option


class Refusal(Exception):
    """Its arguments are the call, its status and the compiler's log."""


@functools.cache
def _driver(path):
    driver, context = ctypes.CDLL(path), c_void_p()
    _call(driver, "cuInit", 0)
    _call(driver, "cuDevicePrimaryCtxRetain", byref(context), 0)
    _call(driver, "cuCtxSetCurrent", context)
    return driver


def _call(driver, name, *arguments, log=None):
    if status := driver[name](*arguments):
        raise Refusal(name, status, log.value.decode(errors="replace") if log else "")


@functools.lru_cache(maxsize=1)
def _module(driver, text):
    """The latest is kept, so that one kernel sees what another left in a variable."""
    module, log = c_void_p(), ctypes.create_string_buffer(1 << 14)
    options = (ctypes.c_int * 2)(_ERROR_LOG, _ERROR_LOG_SIZE)
    values = (c_void_p * 2)(ctypes.addressof(log), len(log))
    _call(driver, "cuModuleLoadDataEx", byref(module), text, 2, options, values, log=log)
    return module


def _upload(driver, content):
    address = c_uint64()
    _call(driver, "cuMemAlloc_v2", byref(address), c_size_t(len(content)))
    _call(driver, "cuMemcpyHtoD_v2", address, bytes(content), c_size_t(len(content)))
    return address


def _take_back(driver, address, size):
    content = ctypes.create_string_buffer(size)
    _call(driver, "cuMemcpyDtoH_v2", content, address, c_size_t(size))
    _call(driver, "cuMemFree_v2", address)
    return content.raw


def _launch(driver, text, name, shape, arguments):
    function = c_void_p()
    _call(driver, "cuModuleGetFunction", byref(function), _module(driver, text), name.encode())
    copies = {n: _upload(driver, each) for n, each in enumerate(arguments) if isinstance(each, bytearray)}
    values = [bytes(copies.get(n, each)) for n, each in enumerate(arguments)]
    _call(driver, "cuLaunchKernel", function, *shape, None, (c_char_p * len(values))(*values), None)
    _call(driver, "cuCtxSynchronize")
    return [_take_back(driver, address, len(arguments[n])) for n, address in copies.items()]


def launch(path, *request):
    """Gives the buffers afterwards, a Refusal's arguments, and what was printed. A bytearray is a buffer."""
    buffers = refusal = None
    with tempfile.TemporaryFile() as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        try:
            buffers = _launch(_driver(path), *request)
        except Refusal as error:
            refusal = error.args
        ctypes.CDLL(None).fflush(None)
        output.seek(0)
        return buffers, refusal, output.read().decode(errors="replace")


if __name__ == "__main__":
    serve(launch)
