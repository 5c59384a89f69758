"""What every way of running a GPU kernel in a test needs: its argument, and the memory that it points to.

All of it is host memory, which the interpreter, the emulator and OpenCL's CPU devices can reach.
"""

import ctypes
import math
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from pobi.ir import interpreter
from pobi.ir.interface import KernelInterface
from pobi.ir.interpreter.services import serve
from pobi.ir.layout import align_up
from pobi.ir.nodes import Program, Variable
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Fault, Service, Space
from pobi.ir.verifier import verify
from pobi.targets.gpu import abi
from pobi.targets.gpu.options import GpuOptions, Hardware
from pobi.targets.gpu.prepare import prepare

MESSAGES_CAPACITY = 1 << 16
HEAP_UNITS = 1 << 12


def dim3(shape):
    return (shape, 1, 1) if isinstance(shape, int) else tuple(shape)


def _with_room(structure, room):
    return structure.from_buffer(np.zeros(ctypes.sizeof(structure) + room, np.uint8))


def _arguments_of(record):
    """Packs them as the kernel had them. The texts stay in the record."""
    packed, position = b"", record.index(0) + 1
    while position < len(record):
        size = record[position]
        if size:
            content, position = record[position + 1 :][:size], position + size + 2
        else:
            content = (ctypes.cast(record, ctypes.c_void_p).value + position + 1).to_bytes(8, "little")
            position = record.index(0, position + 1) + 1
        packed += bytes(-len(packed) % len(content)) + content
    return packed


def _printed(messages):
    """What the core would print, formatted by the interpreter's own services."""
    sink = SimpleNamespace(printed=bytearray())
    records = ctypes.string_at(
        ctypes.addressof(messages) + abi.MESSAGES_SIZE, min(messages.used, messages.capacity)
    )
    while size := int.from_bytes(records[:8], "little"):
        record, records = records[8:size], records[align_up(size, 8) :]
        texts = (record, _arguments_of(record))
        serve(sink, Service.PRINTF, [ctypes.cast(text, ctypes.c_void_p).value for text in texts])
    for failed in messages.assertions[: messages.failures]:
        serve(sink, Service.ASSERT, list(failed))
    return sink.printed.decode(errors="replace")


class Launch:
    """Takes the arguments of `interpreter.run`, with a `Kernel` in place of the program."""

    def __init__(
        self,
        kernel,
        grid,
        block,
        params,
        *,
        global_addresses=(),
        constants=(0, 0),
        dynamic_shared_size=0,
        buffers=None,
    ):
        self.kernel = kernel
        self.grid = dim3(grid)
        self.block = (
            (math.prod(dim3(block)), 1, 1) if abi.ImageFlags.LINEAR_BLOCK in kernel.flags else dim3(block)
        )
        self.dynamic_shared_size = dynamic_shared_size
        self._signals = abi.GpuSignals()
        self._next_block = ctypes.c_uint64()
        self._globals = np.array([*global_addresses, 0], np.uint64)
        spare = np.zeros(len(params) + 64, np.uint8)
        self._params = spare[-spare.ctypes.data % 64 :]
        self._params[: len(params)] = np.frombuffer(params, np.uint8)
        self._messages = _with_room(abi.GpuMessages, MESSAGES_CAPACITY)
        self._messages.capacity = MESSAGES_CAPACITY
        self._heap_units = np.zeros(HEAP_UNITS * abi.HEAP_UNIT, np.uint8)
        self._heap = _with_room(abi.GpuHeap, HEAP_UNITS // 8)
        self._heap.units, self._heap.unit_count = self._heap_units.ctypes.data, HEAP_UNITS
        launch = abi.GpuLaunch(
            messages=ctypes.addressof(self._messages),
            heap=ctypes.addressof(self._heap),
            globals=self._globals.ctypes.data,
            constants=constants[0],
            parameters=self._params.ctypes.data,
            signals=ctypes.addressof(self._signals),
            next_block=ctypes.addressof(self._next_block),
            grid=self.grid,
            block=dim3(block),
            constants_size=constants[1],
            dynamic_shared_size=dynamic_shared_size,
            processor_count=1,
        )
        self.argument = (bytes(launch) + params).ljust(kernel.argument_size, b"\0")[: kernel.argument_size]

    @property
    def regions(self):
        """The address and size of all that the argument points to, but for the caller's own memory."""
        rooms = [(self._signals, 0), (self._next_block, 0)]
        rooms += [(self._messages, MESSAGES_CAPACITY), (self._heap, HEAP_UNITS // 8)]
        regions = [(ctypes.addressof(item), ctypes.sizeof(item) + room) for item, room in rooms]
        arrays = (self._globals, self._params, self._heap_units)
        return regions + [(array.ctypes.data, array.nbytes) for array in arrays]

    @property
    def printed(self):
        return _printed(self._messages)

    @contextmanager
    def running(self):
        """Run the kernel inside this. It raises KernelFault if the kernel reported one."""
        ended = threading.Event()
        ticker = threading.Thread(target=self._tell_time, args=[ended])
        if abi.ImageFlags.READS_HOST_CLOCK in self.kernel.flags:
            self._signals.clock = time.monotonic_ns()
            ticker.start()
        try:
            yield
        finally:
            ended.set()
            if ticker.is_alive():
                ticker.join()
        assert self._next_block.value == 0
        if self._signals.status:
            raise interpreter.KernelFault(
                list(Fault)[self._signals.status - 1], self.kernel.name, self.printed
            )

    def _tell_time(self, ended):
        while not ended.wait(1e-4):
            self._signals.clock = time.monotonic_ns()


def _adds_integers(instr):
    return instr.op is Op.ATOMIC and instr.attrs.combine is Combine.ADD and instr.result.type.is_int


# The interpreter has no lockstep, so it can stand only for hardware that promises none.
BARE_HARDWARE = Hardware(0, False, False, 1024, _adds_integers)


def interpret(
    program, grid, block, params, *, hardware=BARE_HARDWARE, general=False, specialize=True, **launch
):
    """Run what `prepare` makes of a program in the interpreter, and return what it printed."""
    kernel = prepare(program, GpuOptions(dim3(block) if specialize else None, general=general), hardware)
    launch = Launch(kernel, grid, block, params, **launch)
    kernel.function.locals = [Variable("local", Space.LOCAL, kernel.local_size, 16)]
    shared = Variable("shared", Space.SHARED, kernel.shared_size, 16)
    prepared = Program(KernelInterface(kernel.name), {kernel.name: kernel.function}, [shared])
    verify(prepared)
    with launch.running():
        interpreter.run(
            prepared,
            launch.grid,
            launch.block,
            launch.argument,
            dynamic_shared_size=launch.dynamic_shared_size,
        )
    return launch.printed
