"""printf and malloc as GPUs run them, with no host to ask."""

import ctypes
import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.targets.gpu import abi
from tests.support import gpu

PRINTS = """
kernel @k(u64, u64, u64) {
  %format: i64 = load.param 0
  %arguments: i64 = load.param 8
  %out: i64 = load.param 16
  %count = service.printf %format, %arguments
  store.global %out, %count
  exit
}"""

# Each thread allocates, frees the block if asked to, and allocates again.
ALLOCATES = """
kernel @k(u64, u64, u64) {
  %out: i64 = load.param 0
  %size: i64 = load.param 8
  %frees: i64 = load.param 16
  %first = service.malloc %size
  %freed = mul %first, %frees
  %nothing = service.free %freed
  barrier
  %second = service.malloc %size
  %thread = special.thread_x
  %index: i64 = zext %thread
  %offset = mul %index, 16
  %mine = add %out, %offset
  store.global %mine, %first, %second
  exit
}"""
HEAP_BYTES = gpu.HEAP_UNITS * abi.HEAP_UNIT
TEXT = ctypes.create_string_buffer(b"wall")


def printed(engine, format, layout, values, threads=1):
    format, arguments = (ctypes.create_string_buffer(each) for each in (format, struct.pack(layout, *values)))
    count = np.zeros(1, np.int64)
    params = struct.pack("3Q", ctypes.addressof(format), ctypes.addressof(arguments), count.ctypes.data)
    return engine(parse_program(PRINTS), 1, threads, params), count[0]


@pytest.mark.parametrize(
    ("format", "layout", "values"),
    [
        (b"100%% plain. 5d", "", ()),
        (b"%d %lld %c %hu %zx|", "iqiiq", (-1, -(2**40), 65, 7, 2**33)),
        (b"%-8.3f %d %e", "did", (1.5, 2, 1e300)),
        (b"%s %d %s", "PiP", (ctypes.addressof(TEXT), 3, 0)),
        (b"%.2s %*.*s %.0s|%5s", "PiiPPP", (ctypes.addressof(TEXT), 6, 3, *[ctypes.addressof(TEXT)] * 3)),
    ],
)
def test_printf_agrees_with_the_interpreter(format, layout, values):
    assert printed(gpu.interpret, format, layout, values) == printed(interpreter.run, format, layout, values)


def test_a_full_buffer_keeps_whole_messages(monkeypatch):
    monkeypatch.setattr(gpu, "MESSAGES_CAPACITY", 100)
    assert printed(gpu.interpret, b"%d,", "i", [7], threads=32) == ("7," * 4, 1)


def allocated(threads, size, frees):
    out = np.zeros((threads, 2), np.uint64)
    gpu.interpret(parse_program(ALLOCATES), 1, threads, struct.pack("3Q", out.ctypes.data, size, frees))
    return out


@pytest.mark.parametrize("size", [0, 16, 17, 700])
def test_blocks_are_aligned_and_apart(size):
    starts = np.sort(allocated(40, size, frees=False).ravel())
    assert starts.all() and not (starts % 16).any()
    assert np.diff(starts).min() > size


def test_freed_memory_is_used_again():
    assert allocated(1, HEAP_BYTES - 16, frees=True).all()
    assert allocated(3, HEAP_BYTES // 4, frees=True).all()


@pytest.mark.parametrize(("size", "successes"), [(HEAP_BYTES // 2, 1), (HEAP_BYTES, 0), (2**64 - 1, 0)])
def test_a_full_heap_gives_null(size, successes):
    assert np.count_nonzero(allocated(1, size, frees=False)) == successes
