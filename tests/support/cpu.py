"""Runs the CPU target's images in this process, with no runtime between the test and the code."""

import ctypes
import itertools
import math
import mmap
import time

import numpy as np

from pobi.ir.layout import align_up
from pobi.ir.passes import fix_arguments
from pobi.ir.types import Fault
from pobi.targets.cpu import abi
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.machine import machine_for
from pobi.targets.cpu.options import CpuOptions, Mode

STACK_SIZE = 16384
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_uint32] * 3)
_CALLBACKS = {
    # Every other round of polling leaves the block, so that both ways of going on are tested.
    "pobi_idle": ctypes.CFUNCTYPE(ctypes.c_uint32)(itertools.cycle((0, 1)).__next__),
    "pobi_clock": ctypes.CFUNCTYPE(ctypes.c_uint64)(time.monotonic_ns),
}
_LIBM = ctypes.CDLL("libm.so.6")


class Stopped(Exception):
    def __init__(self, status):
        self.fault = list(Fault)[status - 1]
        super().__init__(self.fault)


def runnable(instruction_set):
    host = machine_for("host")
    return {"avx512": host.has_avx512, "avx2": host.has_avx2}.get(instruction_set, True)


def _page_aligned(size):
    """Memory that starts out dirty, as a reused workspace does, and has a spare page at each end."""
    memory = np.full(size + 3 * mmap.PAGESIZE, 0xA5, np.uint8)[mmap.PAGESIZE :]
    return memory[-memory.ctypes.data % mmap.PAGESIZE :][: max(size, 1)]


class LoadedImage:
    def __init__(self, image):
        self.header = abi.KernelImageHeader.from_buffer_copy(image)
        imports = (abi.KernelImport * self.header.import_count).from_buffer_copy(
            image, ctypes.sizeof(self.header)
        )
        self._code = mmap.mmap(
            -1, self.header.code_size, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        )
        self._code.write(image[-self.header.code_size :])
        for entry in imports:
            name = entry.name.decode()
            function = _CALLBACKS.get(name) or getattr(_LIBM, name)
            self._code[entry.offset : entry.offset + 8] = bytes(ctypes.cast(function, ctypes.c_void_p))
        self._entry = _ENTRY(
            ctypes.addressof(ctypes.c_char.from_buffer(self._code)) + self.header.entry_offset
        )

    def launch(self, grid, block, params, *, global_addresses=(), constants=(0, 0), dynamic_shared_size=0):
        header, threads = self.header, align_up(math.prod(block), 32)
        local_size = header.local_size + STACK_SIZE * bool(header.flags & abi.ImageFlags.USES_STACK)
        sizes = (header.shared_size + dynamic_shared_size, threads * local_size, threads * header.frame_size)
        areas = [_page_aligned(size) for size in sizes]
        workspace = abi.KernelWorkspace(*(area.ctypes.data for area in areas))
        packed, table = np.frombuffer(params + b"\0", np.uint8), np.array(global_addresses, np.uint64)
        launch = abi.KernelLaunch(
            packed.ctypes.data, table.ctypes.data, *constants, grid, block, dynamic_shared_size, local_size, 1
        )
        for z, y, x in itertools.product(*map(range, reversed(grid))):
            arguments = (ctypes.byref(launch), ctypes.byref(workspace), x, y, z)
            workspace.resumes = False
            while (status := self._entry(*arguments)) == abi.STATUS_PAUSED:
                workspace.resumes = True
            if status:
                raise Stopped(status)


def run(
    program,
    grid,
    block,
    params,
    *,
    instruction_set="host",
    mode=Mode.AUTO,
    specialize=True,
    hot=False,
    dump=None,
    **launch,
):
    """Compile and launch, and return the `CompiledKernel`. A `hot` one knows its grid and every argument."""
    if hot:
        fix_arguments.run(program, dict(enumerate(params)))
    options = CpuOptions(instruction_set, block if specialize else None, mode, grid=grid if hot else None)
    compiled = compile_kernel(program, options, dump)
    LoadedImage(compiled.image).launch(grid, block, params, **launch)
    return compiled
