"""What machine code leaves unsaid, and the lifter must find again. These need NVIDIA's ptxas."""

import pytest

from pobi.ir.ops import Op
from pobi.sass import SassModule
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions
from tests.ptx.conftest import run_on_cpu
from tests.ptx.harness import kernel
from tests.sass.device import LiftingDevice, assemble

PLACES = "mov.u32 %r0, cells; mad.lo.u32 %r1, %t, 4, %r0;"
CELLS = ".shared .u32 cells[64];"


def lifted(body):
    return SassModule(assemble(kernel(body)), "it").translate("k")


# It counts the bits of the number at %r1, through shared memory, and so looks as if it polled.
COUNT = """count: .pragma "nounroll"; ld.shared.u32 %r2, [%r1]; add.u32 %r3, %r3, 1;
    shr.u32 %r2, %r2, 1; and.b32 %r4, %r2, 0x40; add.u32 %r5, %r1, %r4; st.shared.u32 [%r5], %r2;
    setp.ne.u32 %p1, %r2, 0; @%p1 bra count;"""
CALLEES = f""".func (.reg .b32 %r3) counter(.reg .b32 %r1) {{
      .reg .b32 %r2, %r4, %r5; .reg .pred %p1; mov.u32 %r3, 0; {COUNT} }}
    .func (.reg .b32 %y) descend(.reg .b32 %x) {{
      .reg .b32 %z; .reg .pred %q; mov.u32 %y, 0; setp.eq.u32 %q, %x, 0; @%q ret;
      sub.u32 %z, %x, 1; call (%y), descend, (%z); mul.lo.u32 %y, %y, %x; }}"""
RECURSION = "and.b32 %r6, %t, 3; call (%r7), descend, (%r6); add.u32 %r3, %r3, %r7;"


@pytest.mark.parametrize(
    "counting",
    [COUNT, "call (%r3), counter, (%r1);", RECURSION + COUNT],
    ids=["inline", "in a callee", "beside recursion"],
)
def test_threads_are_together_again_after_a_loop_that_looks_like_polling(counting):
    body = f"""{PLACES} st.shared.u32 [%r1], %t; mov.u32 %r3, 0; {counting}
        redux.sync.add.u32 %r3, %r3, -1; st.global.u32 [%mine], %r3;"""
    total = sum(max(thread.bit_length(), 1) for thread in range(32))
    assert LiftingDevice(run_on_cpu).run(kernel(body, CELLS + CALLEES), 32, block=32) == [total] * 32


def test_a_meeting_of_a_whole_warp_is_kept():
    body = """st.global.u32 [%mine+128], %t; bar.warp.sync -1;
        xor.b32 %r1, %t, 31; mad.wide.u32 %rd1, %r1, 4, %out; ld.global.u32 %r2, [%rd1+128];
        st.global.u32 [%mine], %r2;"""
    assert Op.WARP_SYNC in {each.op for each in lifted(body).kernel.instructions()}
    assert LiftingDevice(run_on_cpu).run(kernel(body), 64, block=32)[:32] == list(range(31, -1, -1))


def test_the_upper_half_of_the_constants():
    table = f".const .u32 table[12000] = {{{', '.join(map(str, range(12000)))}}};"
    body = """ld.const.u32 %r1, [table+40000]; ld.const.u8 %r2, [table+44000]; mov.u32 %r3, table;
        mad.lo.u32 %r3, %t, 4, %r3; ld.const.u32 %r3, [%r3+36000];
        st.global.v4.u32 [%out], {%r1, %r2, %r3, %t};"""
    assert LiftingDevice(run_on_cpu).run(kernel(body, table), 4) == [10000, 11000 % 256, 9000, 0]


def test_a_warp_waits_for_another_through_shared_memory():
    body = f"""{PLACES} st.shared.u32 [%r1], 0; bar.sync 0; setp.ge.u32 %p1, %t, 32; @%p1 bra give;
        wait: ld.volatile.shared.u32 %r2, [%r1+128]; setp.eq.u32 %p1, %r2, 0; @%p1 bra wait;
        st.global.u32 [%mine], %r2; ret;
        give: st.volatile.shared.u32 [%r1], %t;"""
    assert LiftingDevice(run_on_cpu).run(kernel(body, CELLS), 32, block=64) == list(range(32, 64))


@pytest.mark.parametrize("step", ["add.u64 %mine, %mine, 4096", "mad.wide.s32 %mine, %r2, 4, %mine"])
def test_addresses_are_whole_again_so_that_nothing_gathers(step):
    body = f"""ld.global.u32 %r2, [%out]; mov.u32 %r3, 0;
        again: ld.global.u32 %r1, [%mine]; add.u32 %r1, %r1, 1; st.global.u32 [%mine], %r1; {step};
        add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, %r2; @%p1 bra again;"""
    assert not compile_kernel(lifted(body), CpuOptions(block=(64, 1, 1))).remarks()


@pytest.mark.parametrize(
    ("statement", "op"),
    [
        ("div.rn.f32 %f0, %f0, %f1", Op.FDIV),
        ("rcp.rn.f32 %f0, %f0", Op.FDIV),
        ("sqrt.rn.f32 %f0, %f0", Op.SQRT),
    ],
)
def test_a_long_sequence_is_one_instruction_again(statement, op):
    program = lifted(f"ld.global.v2.f32 {{%f0, %f1}}, [%out]; {statement}; st.global.f32 [%mine], %f0;")
    arithmetic = (Op.FDIV, Op.SQRT, Op.FMA, Op.FMUL)
    assert [each.op for each in program.kernel.instructions() if each.op in arithmetic] == [op]
