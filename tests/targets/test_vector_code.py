"""The code is as vectorised as it is meant to be, and touches no memory that the threads do not."""

import ctypes
import mmap
import re
import struct

import numpy as np
import pytest

from pobi.ir.parser import parse_program
from pobi.ir.types import Fault
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions
from tests.support import cpu

ONE = (1, 1, 1)
INSTRUCTION_SETS = list(filter(cpu.runnable, ["host", "avx2", "sse2"]))

# Thread t copies element t * pitch, if t is below the count.
COPY = """
kernel @k(u64, u64, u32) {{
  %in: i64 = load.param 0
  %out: i64 = load.param 8
  %count: i32 = load.param 16
  %t = special.thread_x
  %inside = ult %t, %count
  branch %inside, copy, end
copy:
  %wide: i64 = zext %t
  %offset = mul %wide, {stride}
  %from = add %in, %offset
  %to = add %out, %offset
  %x: {type} = load.global %from
  store.global %to, %x
  jump end
end:
  exit
}}"""

# Each thread adds up the words from `start` to `end`, stepping by `step`.
WALK = """
kernel @k(u64, u32) {{
  %in: i64 = load.param 0
  %n: i32 = load.param 8
  %t = special.thread_x
  %wide: i64 = zext %t
  %offset = mul %wide, 4
  %own = add %in, %offset
  %loaded: i32 = load.global %own
  jump loop({start}, 0)
loop(%i: i32, %sum: i32):
  %index: i64 = sext %i
  %scaled = mul %index, 4
  %address = add %in, %scaled
  %x: i32 = load.global %address
  %total = add %sum, %x
  %next = add %i, {step}
  %more = slt %next, %n
  branch %more, loop(%next, %total), done
done:
  store.global %own, %total
  exit
}}"""


def compile_text(text, instruction_set, block=(256, 1, 1)):
    stages = {}
    compiled = compile_kernel(parse_program(text), CpuOptions(instruction_set, block), stages.__setitem__)
    return compiled, stages


@pytest.mark.parametrize(("instruction_set", "register"), [("avx512", "zmm"), ("avx2", "ymm")])
def test_contiguous_accesses_are_vector_moves(instruction_set, register):
    _, stages = compile_text(COPY.format(stride=4, type="f32"), instruction_set)
    assert re.search(rf"vmov(ups|dqu\d*)\t%{register}\d+, \d*\(", stages["assembly"])
    assert "gather" not in stages["assembly"] and "scatter" not in stages["assembly"]


def test_a_grid_stride_loop_loads_whole_vectors():
    compiled, stages = compile_text(WALK.format(start="%t", step=4096), "avx2")
    assert compiled.width == 16
    assert stages["llvm-optimised"].count("= load <16 x i32>") == 1


def test_threads_that_only_gather_run_one_at_a_time():
    compiled, _ = compile_text(WALK.format(start="%loaded", step=1), "avx2")
    assert compiled.width == 1


@pytest.mark.parametrize(
    ("block", "width"), [((16, 16, 1), 16), ((100, 1, 1), 32), ((1, 1, 1), 1), (None, 32)]
)
def test_the_width_follows_the_block(block, width):
    compiled, _ = compile_text(COPY.format(stride=4, type="f32"), "avx512", block)
    assert compiled.width == width


def between_guard_pages(size, at_end):
    """A buffer that starts or ends exactly where an unreadable page does."""
    memory = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
    for page in (0, 2):
        address = ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, 0) == 0
    usable = memory[mmap.PAGESIZE : 2 * mmap.PAGESIZE]
    return usable[-size:] if at_end else usable[:size]


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize(("type", "size"), [("i8", 1), ("i32", 4), ("f64", 8)])
@pytest.mark.parametrize("pitch", [1, 3, -1, -2])
def test_no_access_strays_past_the_last_thread(instruction_set, type, size, pitch):
    compiled, _ = compile_text(COPY.format(stride=pitch * size, type=type), instruction_set, (64, 1, 1))
    for count in (1, 37, 64):
        length = ((count - 1) * abs(pitch) + 1) * size
        source, out = (between_guard_pages(length, at_end=pitch > 0) for _ in range(2))
        source[:] = np.arange(length) % 100 + 1
        first = 0 if pitch > 0 else length - size
        params = struct.pack("2QI", source.ctypes.data + first, out.ctypes.data + first, count)
        cpu.LoadedImage(compiled.image).launch(ONE, (64, 1, 1), params)
        is_copied = np.arange(length) // size % abs(pitch) == 0
        assert np.array_equal(out, source * is_copied)


ENDLESS_RECURSION = """
kernel @k() {
  %x = call @deeper, 0
  exit
}
function @deeper(%n: i32) -> i32 {
  %m = add %n, 1
  %x = call @deeper, %m
  %y = add %x, %n
  return %y
}"""

HALF_AT_EACH = """
kernel @k() {
  %t = special.thread_x
  %low = ult %t, 16
  branch %low, left, right
left:
  warp_sync -1
  barrier
  exit
right:
  barrier
  warp_sync -1
  exit
}"""


@pytest.mark.parametrize(
    ("text", "fault"), [(ENDLESS_RECURSION, Fault.STACK_OVERFLOW), (HALF_AT_EACH, Fault.DEADLOCK)]
)
def test_a_kernel_that_cannot_finish_says_why(text, fault):
    with pytest.raises(cpu.Stopped) as caught:
        cpu.run(parse_program(text), ONE, (32, 1, 1), b"")
    assert caught.value.fault is fault
