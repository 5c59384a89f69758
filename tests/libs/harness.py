"""The math libraries through ctypes, with arguments converted as their tables say."""

import ctypes
from ctypes import byref, c_size_t, c_void_p
from functools import cache

import numpy as np

from pobi.api import table
from pobi.api.math_table import math_libraries, math_library
from pobi.python_api.driver import open_library
from tests.support import nvidia

LETTERS = {"S": np.float32, "D": np.float64, "C": np.complex64, "Z": np.complex128}
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

called = set()

_NUMBERS = {
    "float": np.float32,
    "double": np.float64,
    "cuComplex": np.complex64,
    "cuDoubleComplex": np.complex128,
    "__half": np.float16,
    "char": np.int8,
    "signed char": np.int8,
    "unsigned": np.uint32,
    "unsigned int": np.uint32,
    "int64_t": np.int64,
    "long long": np.int64,
    "size_t": np.uint64,
    "uint64_t": np.uint64,
    "unsigned long long": np.uint64,
    "cudaStream_t": np.uint64,
}
_DATA_TYPES = {
    np.dtype(np.float16): "CUDA_R_16F",
    BFLOAT16: "CUDA_R_16BF",
    np.dtype(np.float32): "CUDA_R_32F",
    np.dtype(np.float64): "CUDA_R_64F",
    np.dtype(np.complex64): "CUDA_C_32F",
    np.dtype(np.complex128): "CUDA_C_64F",
    np.dtype(np.int8): "CUDA_R_8I",
    np.dtype(np.int32): "CUDA_R_32I",
}


def data_type(dtype):
    return _DATA_TYPES[np.dtype(dtype)]


def stored_as(values, dtype):
    """Like `astype`, and it also makes BFLOAT16, by dropping bits."""
    if np.dtype(dtype) != BFLOAT16:
        return np.asarray(values).astype(dtype)
    return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)


def widened(values):
    """The same numbers as float64 or complex128."""
    if values.dtype == BFLOAT16:
        values = (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.result_type(values.dtype, np.float64))


def random_array(rng, shape, dtype):
    """Column-major, with parts between -1 and 1."""
    values = rng.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(-1, 1, shape)
    return np.asfortranarray(stored_as(values, dtype))


def assert_close(got, expected, dtype, ulps=64, scale=0):
    """To within so many of the type's rounding errors of `scale`, or of the largest expected element."""
    got, expected = widened(np.asarray(got)), np.asarray(expected)
    epsilon = 2.0**-7 if np.dtype(dtype) == BFLOAT16 else np.finfo(dtype).eps
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=scale) or 1
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=0, atol=ulps * float(epsilon) * float(scale))


@cache
def _open(soname):
    return ctypes.CDLL(soname) if nvidia.active else open_library(soname)


def _runtime():
    return _open("libcudart.so.13")


def cuda(name, *arguments):
    """Calls the runtime, which must succeed. Arguments that are not C ints are given as ctypes values."""
    status = _runtime()[name](*arguments)
    assert status == 0, f"{name} returned {status}"


class Device:
    """A copy of an array in device memory, in the array's own order, with guard bytes on both sides."""

    _GUARD = np.full(256, 0xA5, np.uint8)

    def __init__(self, array):
        array = np.asarray(array)
        self.shape, self.dtype = array.shape, array.dtype
        self._order = "F" if np.isfortran(array) else "C"
        content = np.frombuffer(array.tobytes(self._order), np.uint8)
        guarded = np.concatenate([self._GUARD, content, self._GUARD])
        self._base, self._size = c_void_p(), c_size_t(guarded.size)
        cuda("cudaMalloc", byref(self._base), self._size)
        cuda("cudaMemcpy", self._base, c_void_p(guarded.ctypes.data), self._size, 4)
        cuda("cudaDeviceSynchronize")
        self.address = self._base.value + self._GUARD.size
        _allocations.append(self._base)

    @classmethod
    def pointers(cls, arrays):
        """What batched calls take."""
        return cls(np.array([array.address for array in arrays], np.uint64))

    def get(self):
        guarded = np.empty(self._size.value, np.uint8)
        cuda("cudaDeviceSynchronize")
        cuda("cudaMemcpy", c_void_p(guarded.ctypes.data), self._base, self._size, 4)
        before, content, after = np.split(guarded, [self._GUARD.size, guarded.size - self._GUARD.size])
        assert (before == self._GUARD).all() and (after == self._GUARD).all(), "written out of bounds"
        return content.view(self.dtype).reshape(self.shape, order=self._order)


_allocations = []


def free_devices():
    """Done after each test, so that a Device may be a temporary."""
    if _allocations and _runtime().cudaDeviceSynchronize():
        _allocations.clear()
        cuda("cudaDeviceReset")  # so that one failure does not become many
        raise AssertionError("queued work failed")
    while _allocations:
        cuda("cudaFree", _allocations.pop())


class Stream:
    """A stream that does not wait for the default one."""

    def __init__(self):
        self._handle = c_void_p()
        cuda("cudaStreamCreateWithFlags", byref(self._handle), 1)
        self.address = self._handle.value

    def capture(self, work):
        """Captures what `work()` queues here, and returns a function that runs the graph and waits."""
        graph, executable = c_void_p(), c_void_p()
        cuda("cudaStreamBeginCapture", self._handle, 0)
        try:
            work()
        finally:
            cuda("cudaStreamEndCapture", self._handle, byref(graph))
        cuda("cudaGraphInstantiate", byref(executable), graph, ctypes.c_uint64(0))

        def replay():
            cuda("cudaGraphLaunch", executable, self._handle)
            cuda("cudaStreamSynchronize", self._handle)

        return replay


@cache
def _types():
    every = [table.runtime(), *(library.newest for library in math_libraries())]
    return {name: declared for api in every for name, declared in api.types.items()}


@cache
def constants():
    """Every enumerator's value, by its name."""
    return {
        name: code for declared in _types().values() for name, code in getattr(declared, "values", {}).items()
    }


@cache
def _dtype(spelling):
    """A pointer or handle is a uint64, and an enumeration an int32."""
    spelling = spelling.removeprefix("const ").removesuffix(" const")
    if spelling.endswith("*") or isinstance(_types().get(spelling), table.Callback):
        return np.uint64
    if isinstance(declared := _types().get(spelling), table.Alias):
        return _dtype(declared.target)
    return _NUMBERS.get(spelling, np.int32)


class Library:
    """`library.Saxpy_v2(...)` calls cublasSaxpy_v2, and it must succeed. So does `library["Saxpy_v2"](...)`.

    An enumerator is given by its name. For a pointer, give a Device, a NumPy array, an address or None. For a
    pointer to one const number, that number will do.
    """

    def __init__(self, name, version=-1):
        self.api = math_library(name).versions[version]
        self._prefix = self.api.soname.removeprefix("lib").partition(".")[0]
        statuses = math_library("cublas").newest if name == "cublaslt" else self.api
        self._statuses = {code: text for code, text, _ in statuses.errors()}

    def __getitem__(self, name):
        def call(*arguments):
            status = self.status(name, *arguments)
            assert status == "SUCCESS", f"{self._prefix}{name} returned {status}"

        return call

    __getattr__ = __getitem__

    def status(self, name, *arguments):
        """Such as "INVALID_VALUE"."""
        status = self._statuses[self.result(name, *arguments)]
        return status.split("_", 1)[1].removeprefix("STATUS_")

    def result(self, name, *arguments):
        """What the call returns, as it is."""
        row = self.api.functions[self._prefix + name]
        function = _open(self.api.soname)[row.name]
        function.restype = {"const char*": ctypes.c_char_p, "size_t": c_size_t}.get(row.returns, ctypes.c_int)
        called.add(row.name)
        pairs = zip(row.parameters or (), arguments, strict=True)
        return function(*[_convert(parameter.type, value) for parameter, value in pairs])

    def ask(self, name, *arguments):
        """For a call with one result, such as a new handle. Put `...` in its place, unless that is last."""
        parameters = self.api.functions[self._prefix + name].parameters
        arguments = list(arguments)
        place = next((place for place, value in enumerate(arguments) if value is ...), len(arguments))
        answer = np.zeros(1, _dtype(parameters[place].type.removesuffix("*")))
        arguments[place : place + 1] = [answer]
        self[name](*arguments)
        return answer.item()


def _convert(spelling, value):
    if isinstance(value, str):
        value = ord(value) if len(value) == 1 else constants()[value]
    if isinstance(value, Device | Stream):
        return c_void_p(value.address)
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(c_void_p)  # which keeps the array alive
    if value is None:
        return c_void_p()
    if spelling.startswith("const ") and spelling.removeprefix("const ").removesuffix("*") in _NUMBERS:
        return _convert(spelling, np.array([value], _dtype(spelling.removesuffix("*"))))
    number = np.array([value], _dtype(spelling))
    if number.dtype.kind == "c":
        parts = [(name, np.ctypeslib.as_ctypes_type(number.real.dtype)) for name in "xy"]
        return type("Complex", (ctypes.Structure,), {"_fields_": parts})(number.real[0], number.imag[0])
    return np.ctypeslib.as_ctypes_type(number.dtype)(number.item())
