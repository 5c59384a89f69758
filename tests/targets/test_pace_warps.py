"""Kernels that reuse a reduction's scratch memory with no barrier give what a GPU's timing gives."""

import numpy as np
import pytest

from pobi.ptx import PtxModule
from tests.ptx.harness import kernel
from tests.support import cpu

THREADS = 128
# %r1 is the lane; %r2 and %r3 are the addresses of the lane's and the warp's word; %p1 holds in lane 0.
START = """.shared .align 4 .b8 s[1024]; mov.u32 %r0, s; and.b32 %r1, %t, 31; mad.lo.u32 %r2, %r1, 4, %r0;
    shr.u32 %r3, %t, 5; mad.lo.u32 %r3, %r3, 4, %r0; setp.eq.u32 %p1, %r1, 0; mad.lo.u32 %r4, %t, 4, %r0;"""


def run(body, **options):
    """The words that the threads leave in %r5, and whether the warps were paced."""
    out, stages = np.zeros(THREADS, np.uint32), []
    program = PtxModule([kernel(f"{START} {body} st.global.u32 [%mine], %r5;")]).translate("k")
    address = out.ctypes.data.to_bytes(8, "little")
    compiled = cpu.run(
        program, (1, 1, 1), (THREADS, 1, 1), address, dump=lambda stage, _: stages.append(stage), **options
    )
    assert compiled.mode == "fast"
    return out.tolist(), "pace_warps" in stages


@pytest.mark.parametrize("specialize", [True, False])
def test_a_word_for_each_warp_is_read_before_it_is_reused(specialize):
    body = """@%p1 st.shared.u32 [%r3], %t; bar.sync 0;
        mov.u32 %r5, 0; setp.lt.u32 %p2, %r1, 4; @%p2 ld.shared.u32 %r5, [%r2];
        redux.sync.add.u32 %r5, %r5, -1; @%p1 st.shared.u32 [%r3], 1000; bar.sync 0;"""
    assert run(body, specialize=specialize) == ([0 + 32 + 64 + 96] * THREADS, True)


def test_a_total_is_read_before_the_next_reduction_starts():
    body = """add.u32 %r6, %t, 7; st.shared.u32 [%r4], %r6; bar.sync 0;
        ld.shared.u32 %r5, [s]; st.shared.u32 [%r4], 1000; bar.sync 0;"""
    assert run(body) == ([7] * THREADS, True)


@pytest.mark.parametrize(
    "middle",
    [
        "ld.shared.u32 %r5, [%r2]; bar.sync 0; @%p1 st.shared.u32 [%r3], 1;",
        "ld.shared.u32 %r5, [%r2]; st.shared.u32 [%r4+128], 1;",
        "ld.shared.u32 %r5, [%r4]; st.shared.u32 [%r4], 1;",
        "ld.shared.u32 %r5, [%r3]; bar.warp.sync -1; @%p1 st.shared.u32 [%r3], 1;",
    ],
)
def test_kernels_without_the_race_pay_nothing(middle):
    assert run(f"st.shared.u32 [%r4], 5; bar.sync 0; {middle} bar.sync 0;") == ([5] * THREADS, False)
