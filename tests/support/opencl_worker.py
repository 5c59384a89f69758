"""The process in which `opencl.py` runs kernels.

Parameters and buffers hold the test's own addresses, so each buffer is copied to the same address here.
"""

import ctypes
import mmap
import warnings
from contextlib import ExitStack

import pyopencl

from pobi.ir.interpreter import KernelFault
from pobi.targets.gpu import abi
from tests.support.gpu import Launch
from tests.support.worker import serve

_MAP_FIXED_NOREPLACE = 0x100000
_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_size_t
_libc.mmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t]


def features(queue):
    device, config = queue.device, pyopencl.device_fp_config
    extensions = device.extensions.split()
    has = {
        "cpu": True,
        "denormals": device.single_fp_config & config.DENORM,
        "ieee-divide": device.single_fp_config & config.CORRECTLY_ROUNDED_DIVIDE_SQRT,
        "fp16": "cl_khr_fp16" in extensions,
        "fp64": "cl_khr_fp64" in extensions,
        "int64-atomics": "cl_khr_int64_extended_atomics" in extensions,
        "repeats-loads": device.platform.name == "Portable Computing Language",
        "sub-groups-32": "Intel" in device.platform.vendor,
    }
    return [name for name, present in has.items() if present]


def launch(queue, source, version, memory, shape, options):
    """Gives the memory, the fault and the output; or an error's text; or None if an address is taken."""
    with ExitStack() as mappings:
        if not all(_map(page, mappings) for page in _pages(memory)):
            return None
        for address, content in memory.items():
            ctypes.memmove(address, content, len(content))
        fault, launch = None, Launch(*shape, **options)
        try:
            _run(queue, source, version, launch)
        except KernelFault as error:
            fault = error.fault
        except pyopencl.Error as error:
            return str(error)
        memory = {address: ctypes.string_at(address, len(old)) for address, old in memory.items()}
        return memory, fault, launch.printed


def _pages(memory):
    return {
        page
        for address, content in memory.items()
        for page in range(address & -mmap.PAGESIZE, address + len(content), mmap.PAGESIZE)
    }


def _map(page, mappings):
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED_NOREPLACE
    if _libc.mmap(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0) != page:
        return False
    mappings.callback(_libc.munmap, page, mmap.PAGESIZE)
    return True


def _run(queue, source, version, launch):
    options = [f"-cl-std={version}", *source.partition("\n")[0].removeprefix("// options:").split()]
    program = pyopencl.Program(queue.context, source).build(options)
    kernel = pyopencl.Kernel(program, abi.ENTRY)
    kernel.set_arg(0, launch.argument)
    if abi.ImageFlags.SHARED_ARGUMENT in launch.kernel.flags:
        size = launch.kernel.shared_size + launch.dynamic_shared_size
        kernel.set_arg(1, pyopencl.LocalMemory(max(size, 16)))
    extent = [blocks * threads for blocks, threads in zip(launch.grid, launch.block, strict=True)]
    with launch.running():
        pyopencl.enqueue_nd_range_kernel(queue, kernel, extent, launch.block).wait()


def main():
    warnings.simplefilter("ignore", pyopencl.CompilerWarning)
    devices = pyopencl.get_platforms()[0].get_devices(pyopencl.device_type.CPU)
    context = pyopencl.Context(devices[:1])  # Intel's queues do not keep it alive
    queue = pyopencl.CommandQueue(context)
    serve(lambda name, *arguments: {"features": features, "launch": launch}[name](queue, *arguments))


if __name__ == "__main__":
    main()
