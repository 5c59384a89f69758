"""`mx.fast.metal_kernel`: writes the signature that MLX would, and compiles and runs the kernel as C++."""

import ctypes
import functools
import math
import mmap
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.port.mlx.kernels import MOST_BUFFERS
from pobi.port.mlx.mappings import ATTRIBUTES
from pobi.port.mlx.stand_in.arrays import Array, Dtype
from pobi.toolkit import clang

_HERE = Path(__file__).parent
_SMALLEST_DEVICE_INPUT = 8  # MLX passes one with fewer elements in the constant address space
_MOST_THREADS = 1024
_POISON = 0xCD
_GUARD = 1 << 20
_COMPILE = """-x c++ -std=c++17 -O1 -march=native -fPIC -fno-exceptions -fno-math-errno
    -fno-threadsafe-statics -U_FORTIFY_SOURCE"""
_STRICTNESS = """-ffp-contract=off -fno-strict-aliasing -flax-vector-conversions=none -Werror -Wcast-qual
    -Wdouble-promotion -Wno-duplicate-decl-specifier -Wno-parentheses -Wno-unused-value
    -Wno-shift-op-parentheses -Wno-tautological-compare -Wno-constant-conversion -Wno-constant-logical-operand
    -Wno-division-by-zero -Wno-array-bounds -nostdinc"""
_NOT_METAL = re.compile(r"\b(double|long long|goto|\d+u?ll)\b")
_THREADGROUP_ARRAY = re.compile(r"(?m)^(\s*)(threadgroup \w+ \w+\[.*\];)$")
_END_OF_BLOCK = re.compile(r"(?m)^(\s*)\}")

Dim3 = tuple[int, int, int]


@dataclass
class MetalKernel:
    name: str
    input_names: Sequence[str]
    output_names: Sequence[str]
    source: str
    header: str = ""

    def __call__(
        self,
        *,
        inputs: Sequence[Array],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[Dtype],
        grid: Dim3,
        threadgroup: Dim3,
        template: Sequence[tuple[str, int]] = (),
        init_value: float | None = None,
    ) -> list[Array]:
        _check_launch(len(inputs) + len(output_dtypes), len(output_dtypes), grid, threadgroup)
        library = _load(self.compile(inputs, output_dtypes, template))
        buffers = [_guarded(each.data) for each in inputs]
        for shape, dtype in zip(output_shapes, output_dtypes, strict=True):
            buffers.append(_guarded(np.full(shape, init_value or 0, dtype.storage)))
            if init_value is None:
                buffers[-1].reshape(-1).view(np.uint8).fill(_POISON)
        addresses = (ctypes.c_void_p * len(buffers))(*(each.ctypes.data for each in buffers))
        sizes = (ctypes.c_uint * 6)(*grid, *threadgroup)
        waits = bool(re.search(r"simd_|_barrier", self.source + self.header))
        if error := library.launch(addresses, sizes, waits):
            raise RuntimeError(error.decode())
        return [Array(*pair) for pair in zip(buffers[len(inputs) :], output_dtypes, strict=True)]

    def compile(
        self, inputs: Sequence[Array], output_dtypes: Sequence[Dtype], template: Sequence[tuple[str, int]]
    ) -> str:
        """Returns the library's path. A call with the same arguments then starts no compiler."""
        return _build(self._program(inputs, output_dtypes, template))

    def parameters(self, inputs: Sequence[Array], output_dtypes: Sequence[Dtype]) -> dict[str, str]:
        """The type of each, by its name."""
        types = {}
        for name, array in zip(self.input_names, inputs, strict=True):
            space = "constant" if array.size < _SMALLEST_DEVICE_INPUT else "device"
            types[name] = f"const {space} {array.dtype.metal}{'*' if array.ndim else '&'}"
        for name, dtype in zip(self.output_names, output_dtypes, strict=True):
            types[name] = f"device {dtype.metal}*"
        return types | {name: type for name, type in ATTRIBUTES.items() if name in self.source}

    def _program(
        self, inputs: Sequence[Array], output_dtypes: Sequence[Dtype], template: Sequence[tuple[str, int]]
    ) -> str:
        if found := _NOT_METAL.search(re.sub("//.*", "", self.header + self.source)):
            raise RuntimeError(f"Metal has no `{found[0]}`")
        parameters = self.parameters(inputs, output_dtypes)
        body = _THREADGROUP_ARRAY.sub(r"\1STAND_IN_SHARED \2", self.source)
        if "simd" in body:
            body = _END_OF_BLOCK.sub(r"\1stand_in::rejoin(); }", body)
        arguments = [_argument(place, *pair) for place, pair in enumerate(parameters.items())]
        lines = ['#include "metal.h"', '#line 1 "header"', self.header]
        lines += [f"static constexpr int {name} = {value};" for name, value in template]
        signature = ", ".join(f"{type} {name}" for name, type in parameters.items())
        lines += [f"static void custom_kernel({signature}) {{", '#line 0 "source"', body, "}"]
        lines.append("void stand_in::run_thread(void** buffers, const stand_in::Place& place) {")
        return "\n".join([*lines, f"  custom_kernel({', '.join(arguments)});", "}"])


def _argument(place: int, name: str, type: str) -> str:
    if name in ATTRIBUTES:
        return f"place.{name}"
    return f"{'*' if type.endswith('&') else ''}({type[:-1]}*)(ulong)buffers[{place}]"


def _check_launch(buffers: int, outputs: int, grid: Dim3, threadgroup: Dim3) -> None:
    if not outputs or buffers > MOST_BUFFERS:
        raise ValueError(f"a kernel needs an output, and may have {MOST_BUFFERS} buffers")
    if math.prod(threadgroup) > _MOST_THREADS:
        raise ValueError(f"a threadgroup may have {_MOST_THREADS} threads")
    if max(grid) >= 1 << 31:
        raise ValueError("MLX takes the grid's sizes as 32-bit integers")
    if any(threads % size for threads, size in zip(grid, threadgroup, strict=True)):
        raise ValueError("the stand-in runs only whole threadgroups")


def _guarded(data: NDArray[Any]) -> NDArray[Any]:
    """A copy that ends just before memory which cannot be touched, and has more of that ahead of it."""
    room = -(-data.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * _GUARD), np.uint8)
    for start in (0, _GUARD + room):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), ctypes.c_size_t(_GUARD), 0)
    memory[_GUARD : _GUARD + room] = _POISON
    start = (_GUARD + room - data.nbytes) // 16 * 16
    copy = memory[start : start + data.nbytes].view(data.dtype).reshape(data.shape)
    copy[...] = data
    return copy


@functools.cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="pobi-")


def _clang(*arguments: str, text: str = "") -> str:
    """Returns the output's path."""
    output = str(Path(tempfile.mkdtemp(dir=_folder().name), "output"))
    try:
        clang.run([*clang.executable(), "--target=x86_64-linux-gnu", *arguments, "-o", output], text)
    except clang.CompileError as error:
        first = next((line for line in error.log.splitlines() if "error" in line), error.log)
        raise RuntimeError(f"it does not compile as C++: {first}") from None
    return output


@functools.cache
def _scheduler() -> str:
    resources = str(Path(clang.executable()[0]).parent / "lib")
    return _clang(
        *_COMPILE.split(), "-resource-dir", resources, "-Wall", "-Werror", "-c", str(_HERE / "scheduler.cpp")
    )


@functools.cache
def _build(program: str) -> str:
    code = _clang(*_COMPILE.split(), *_STRICTNESS.split(), f"-I{_HERE}", "-c", "-", text=program)
    return _clang("-shared", "-nostdlib", code, _scheduler(), "-lm", "-lc")


@functools.cache
def _load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    library.launch.restype = ctypes.c_char_p
    return library
