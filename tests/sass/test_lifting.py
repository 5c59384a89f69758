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


def test_threads_are_together_again_after_a_loop_that_looks_like_polling():
    body = f"""{PLACES} st.shared.u32 [%r1], %t; mov.u32 %r3, 0;
        count: .pragma "nounroll"; ld.shared.u32 %r2, [%r1]; add.u32 %r3, %r3, 1;
        shr.u32 %r2, %r2, 1; and.b32 %r4, %r2, 0x40; add.u32 %r5, %r1, %r4; st.shared.u32 [%r5], %r2;
        setp.ne.u32 %p1, %r2, 0; @%p1 bra count;
        redux.sync.add.u32 %r3, %r3, -1; st.global.u32 [%mine], %r3;"""
    total = sum(max(thread.bit_length(), 1) for thread in range(32))
    assert LiftingDevice(run_on_cpu).run(kernel(body, CELLS), 32, block=32) == [total] * 32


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
