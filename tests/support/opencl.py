"""Runs kernels on an OpenCL CPU device, in a process of its own, so that a hang or crash fails only one test.

The driver is Intel's, from its wheel, or else the library that TEST_OPENCL_DRIVER names, such as PoCL's.
"""

import ctypes
import functools
import os
from dataclasses import replace
from importlib import metadata

import pytest

from pobi.ir.interpreter import KernelFault
from pobi.targets.gpu.options import GpuOptions
from pobi.targets.source.opencl import compile_kernel
from tests.support.gpu import dim3
from tests.support.worker import DriverFailure, Worker

_EXTRAS = ("fp16", "ieee-divide", "sub-groups-32")


def driver_library():
    if named := os.environ.get("TEST_OPENCL_DRIVER"):
        return named
    try:
        files = metadata.files("intel-opencl-rt")
    except metadata.PackageNotFoundError:
        pytest.skip("Intel's OpenCL runtime is not installed")
    return str(next(file for file in files if file.name == "libintelocl.so").locate().resolve())


def _settings():
    return {"OCL_ICD_FILENAMES": driver_library(), "OCL_ICD_VENDORS": os.devnull, "PYOPENCL_NO_CACHE": "1"}


_worker = Worker("tests.support.opencl_worker", _settings)


@functools.cache
def features():
    return frozenset(_worker.ask("features"))


def target(without=()):
    return ":".join(["opencl", *sorted(features().difference(without))])


def run(program, grid, block, params, *, without=(), general=False, specialize=True, **launch):
    """Like `interpreter.run`, but `buffers` must be given. `without` names features to leave unused."""
    options = GpuOptions(dim3(block) if specialize else None, general=general)
    return launch_compiled(compile_kernel(program, target(without), options), grid, block, params, **launch)


def run_bare(program, *arguments, **launch):
    """As on a device with OpenCL 1.2, which has no sub-groups, no halves and no exact division."""
    return run(program, *arguments, without=_EXTRAS, version="CL1.2", **launch)


def run_as_gpu(program, *arguments, **launch):
    """The source for such a GPU. It does not avoid the faults of Intel's CPU runtime, so keep it simple."""
    return run(program, *arguments, without=("cpu", *_EXTRAS), **launch)


def launch_compiled(compiled, grid, block, params, *, buffers, version="CL3.0", **launch):
    kernel = replace(compiled.kernel, function=None)
    regions = [(buffer.ctypes.data, buffer.nbytes) for buffer in buffers] + [launch.get("constants", (0, 0))]
    memory = {address: ctypes.string_at(address, size) for address, size in regions if size}
    request = ("launch", compiled.code.decode(), version, memory, (kernel, grid, block, params), launch)
    answer = _worker.ask(*request)
    if answer is None:
        _worker.stop()  # the next has other addresses
        answer = _worker.ask(*request)
    if not isinstance(answer, tuple):
        raise DriverFailure(answer or "the buffers' addresses are taken")
    memory, fault, printed = answer
    for address, content in memory.items():
        ctypes.memmove(address, content, len(content))
    if fault:
        raise KernelFault(fault, kernel.name, printed)
    return printed
