"""The plain C versions, with OpenMP."""

import ctypes
import os
import time

import numpy as np

from benchmarks.building import KERNELS, build
from benchmarks.cases import Argument, Array, Launch
from benchmarks.peers.pages import copy_to_huge_pages

_ARCHITECTURES = {"host": "native", "avx512": "x86-64-v4", "avx2": "x86-64-v3", "sse2": "x86-64"}


class Runner:
    def __init__(self, launch: Launch, instruction_set: str) -> None:
        # Unbound, two threads can land on one core, where each spins away the other's time.
        os.environ.setdefault("OMP_PROC_BIND", "true")
        flags = ["-O3", f"-march={_ARCHITECTURES[instruction_set]}", "-ffast-math", "-fopenmp"]
        source = KERNELS / f"{launch.kernel}.c"
        name = f"{launch.kernel}-{instruction_set}.so"
        path = build((os.environ.get("CC", "cc"),), source, name, *flags, "-shared", "-fPIC", "-lm")
        self._function = ctypes.CDLL(str(path))[launch.kernel]
        self._arrays: list[Array] = []
        self._arguments = [self._convert(argument) for argument in launch.arguments]

    def run(self) -> float:
        start = time.perf_counter()
        self._function(*self._arguments)
        return time.perf_counter() - start

    def result(self) -> Array:
        return self._arrays[-1].copy()

    def close(self) -> None:
        self._arrays.clear()

    def _convert(self, argument: Argument) -> object:
        if isinstance(argument, np.int32):
            return ctypes.c_int(int(argument))
        if isinstance(argument, np.float32):
            return ctypes.c_float(float(argument))
        array = copy_to_huge_pages(argument, len(self._arrays))
        self._arrays.append(array)
        return ctypes.c_void_p(array.ctypes.data)
