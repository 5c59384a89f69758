"""The OpenCL C versions, on Intel's CPU runtime."""

import functools
import warnings
from typing import Any

import numpy as np
import pyopencl

from benchmarks.building import KERNELS, BenchmarkError
from benchmarks.cases import Argument, Array, Launch
from benchmarks.peers.intel_runtime import use_intel_runtime
from benchmarks.peers.pages import copy_to_huge_pages


def cpu_context(vendor: str, runtime: str) -> Any:
    warnings.simplefilter(
        "ignore", pyopencl.CompilerWarning
    )  # Intel's reports each kernel that it vectorised
    for platform in pyopencl.get_platforms():
        devices = [device for device in platform.get_devices() if device.type & pyopencl.device_type.CPU]
        if devices and vendor in platform.vendor:
            return pyopencl.Context(devices[:1])
    raise BenchmarkError(f"{runtime} shows no CPU device")


class Runner:
    @staticmethod
    @functools.cache
    def open_context(instruction_set: str) -> Any:
        use_intel_runtime(instruction_set)
        return cpu_context("Intel", "Intel's OpenCL runtime")

    def __init__(self, launch: Launch, instruction_set: str) -> None:
        profiling = pyopencl.command_queue_properties.PROFILING_ENABLE
        self._queue = pyopencl.CommandQueue(self.open_context(instruction_set), properties=profiling)
        source = (KERNELS / f"{launch.kernel}.cl").read_text()
        program = pyopencl.Program(self._queue.context, source)
        program.build("-cl-std=CL3.0", cache_dir=False)  # type: ignore[arg-type]
        self._kernel = pyopencl.Kernel(program, launch.kernel)
        self._arguments = [self._upload(argument, place) for place, argument in enumerate(launch.arguments)]
        self._kernel.set_args(*self._arguments)
        self._block = launch.block
        self._extent = tuple(blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True))
        self._result = np.empty_like(np.asarray(launch.arguments[-1]), order="C")

    def run(self) -> float:
        event = pyopencl.enqueue_nd_range_kernel(self._queue, self._kernel, self._extent, self._block)
        event.wait()
        return float(event.profile.end - event.profile.start) / 1e9

    def result(self) -> Array:
        pyopencl.enqueue_copy(self._queue, self._result, self._arguments[-1])
        return self._result.copy()

    def close(self) -> None:
        self._arguments.clear()

    def _upload(self, argument: Argument, position: int) -> Any:
        if not isinstance(argument, np.ndarray):
            return argument
        flags = pyopencl.mem_flags.READ_WRITE | pyopencl.mem_flags.USE_HOST_PTR
        return pyopencl.Buffer(self._queue.context, flags, hostbuf=copy_to_huge_pages(argument, position))
