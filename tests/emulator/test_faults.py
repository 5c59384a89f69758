"""The emulator must stop, and say why, wherever hardware would punish a kernel or it cannot tell."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from pobi.targets.gpu import abi
from tests.emulator import machine
from tests.emulator.machine import EmulatorFault
from tests.emulator.samples import STORE_THREAD, WAIT_FOR_FIRST_WORD, compiled, patched
from tests.support import amd
from tests.support.gpu import Launch

PASS_THROUGH = """
  .{space} .align 4 .b8 table[4096];
  mov.u64 %rd0, table;
  mad.wide.u32 %rd1, %t, 4, %rd0;
  st.{space}.u32 [%rd1], %t;
  ld.global.u32 %r1, [%mine];  // zero, but the compiler cannot know
  mad.wide.u32 %rd1, %r1, 4, %rd1;
  ld.{space}.u32 %r0, [%rd1];
  st.global.u32 [%mine], %r0;"""


def run(kernel, words=32, block=32, grid=1):
    out = np.zeros(words, np.uint32)
    amd.launch_compiled(kernel, grid, block, struct.pack("Q", out.ctypes.data), buffers=[out])
    return out.tolist()


def changed(kernel, symbol, offset, *words):
    return replace(kernel, code=patched(kernel.code, symbol, offset, struct.pack(f"{len(words)}I", *words)))


def test_a_wild_access_names_the_instruction():
    kernel = compiled(STORE_THREAD)
    assert run(kernel) == list(range(32))
    with pytest.raises(
        EmulatorFault, match=r"pobi_kernel\+0x\w+, wave 0 .* GLOBAL_STORE_B32: writing 4 bytes"
    ):
        run(kernel, words=31)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([0xFFFFFFFF], "0xffffffff is no known instruction"),
        ([0xBF9F0000], "S_CODE_END is not emulated"),
        ([0xBF900002], "S_TRAP: trap 2"),
        ([0xBFA07FFF], "there is no code here"),  # s_branch, far forward
        ([0x7F900280], "V_MOV_B32: v200 is beyond the descriptor's 8 registers"),
        ([0xCC404000, 0x1C020100], "V_WMMA_F32_16X16X16_F16: lane 16 of A differs from lane 0"),
    ],
)
def test_bad_instructions(words, message):
    with pytest.raises(EmulatorFault, match=message):
        run(changed(compiled(STORE_THREAD), "entry", 0, *words))


def test_a_wave64_has_no_dual_issue():
    with pytest.raises(EmulatorFault, match="dual issue"):
        run(changed(compiled(STORE_THREAD, target="gfx1100:wave64"), "entry", 0, 0xCA100080, 0x00000080))


@pytest.mark.parametrize(
    ("space", "offset", "message"), [("shared", 0, "124 bytes of LDS"), ("local", 4, "124 bytes of scratch")]
)
def test_memory_beyond_what_the_descriptor_asks_for(space, offset, message):
    kernel = compiled(PASS_THROUGH.format(space=space))
    assert run(kernel) == list(range(32))
    with pytest.raises(EmulatorFault, match=message):
        run(changed(kernel, "descriptor", offset, 124))


def test_a_block_must_be_one_that_the_metadata_allows():
    with pytest.raises(EmulatorFault, match="takes 32 threads in a block, not 64"):
        run(compiled(STORE_THREAD), words=64, block=64)


def test_code_for_another_processor_is_refused():
    with pytest.raises(EmulatorFault, match="not for gfx1100"):
        run(compiled(STORE_THREAD, target="gfx1030"))


def test_a_hang_is_a_fault():
    kernel, out = compiled(WAIT_FOR_FIRST_WORD), np.zeros(33, np.uint32)
    launch = Launch(kernel.kernel, 1, 32, struct.pack("Q", out.ctypes.data))
    regions = [*launch.regions, (out.ctypes.data, out.nbytes)]
    with pytest.raises(EmulatorFault, match="still runs"):
        machine.launch(
            kernel.code, abi.ENTRY, launch.grid, launch.block, launch.argument, regions, seconds=0.05
        )


def test_a_block_can_wait_for_a_later_one():
    last_block_signals = (
        "mov.u32 %r1, %ctaid.x; setp.eq.u32 %p1, %r1, 3; @%p1 st.volatile.global.u32 [%out], 7;"
    )
    assert run(compiled(last_block_signals + WAIT_FOR_FIRST_WORD), words=33, grid=4) == [7] * 33
