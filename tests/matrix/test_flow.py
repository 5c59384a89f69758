"""Matrix operations among branches, loops and barriers. A and B are all ones, so a product adds 16."""

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.types import Fault
from tests.matrix.reference import run_on_registers
from tests.ptx.harness import Device

ONES = 0x01010101
ADD_16 = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {d}, {a}, {a}, {d};"
START = "mov.u32 %d0, %t; mov.u32 %d1, 0;"


def run(device, code, threads=64, declarations=""):
    ones = np.full((threads, 1), ONES)
    return run_on_registers(device, START + code, 32, 2, declarations=declarations, a=ones)


def expect(got, added):
    added = np.broadcast_to(added, len(got))
    np.testing.assert_array_equal(got, np.stack([np.arange(len(got)) + added, added], axis=1))


def test_results_outlive_barriers_and_loops(any_device):
    code = f"""mov.u32 %r1, 0;
        AGAIN: {ADD_16} {ADD_16} bar.sync 0; {ADD_16}
        add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 3; @%p1 bra AGAIN; {ADD_16}"""
    expect(run(any_device, code), 160)


def test_warps_may_choose_for_themselves(any_device):
    """The choice comes from memory, so the compiler cannot know that a warp's lanes agree."""
    code = f"shr.u32 %r1, %t, 5; add.u32 %r1, %r1, %a0; setp.eq.u32 %p1, %r1, {ONES + 1}; @%p1 {ADD_16}"
    expect(run(any_device, code, threads=96), np.repeat([0, 16, 0], 32))


def test_lanes_that_spin_are_waited_for(any_device):
    """Each lane but the last of its warp waits for the next, and only then brings its operands."""
    code = f"""mov.u32 %r1, flags; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 [%r1], 0; bar.sync 0;
        setp.eq.u32 %p1, %t, 31; @%p1 bra GO;
        WAIT: ld.volatile.shared.u32 %a0, [%r1+4]; setp.eq.u32 %p1, %a0, 0; @%p1 bra WAIT;
        GO: st.volatile.shared.u32 [%r1], %a0; {ADD_16}"""
    expect(run(any_device, code, threads=32, declarations=".shared .u32 flags[32];"), 16)


def test_an_old_result_survives_later_products(any_device):
    """On the CPU target, results share memory with those that are no longer needed."""
    copy = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {{%r1, %r2}}, {a}, {a}, {d};"
    back = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {d}, {{%r3}}, {a}, {{%r1, %r2}};"
    code = f"{copy} {ADD_16 * 5} sub.u32 %r3, %d1, 79; {back}"
    expect(run(any_device, code), 16 + 4)


def test_the_interpreter_reports_a_missing_lane():
    with pytest.raises(interpreter.KernelFault) as raised:
        run(Device(interpreter.run), f"setp.eq.u32 %p1, %t, 40; @%p1 exit; {ADD_16}")
    assert raised.value.fault is Fault.DEADLOCK
