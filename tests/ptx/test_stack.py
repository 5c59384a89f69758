"""`alloca`, `stacksave` and `stackrestore`."""

import pytest

from pobi.ir.interpreter import KernelFault
from pobi.ir.types import Fault
from tests.ptx.harness import kernel
from tests.ptx.test_control import STORE, call, function

# Keeps x on the stack while it adds up the numbers below x.
TRIANGLE = function(
    "triangle",
    f""".reg .b64 %at; alloca.u64 %at, 24; st.local.u32 [%at+20], %x;
    setp.eq.u32 %q, %x, 0; @%q bra done;
    sub.u32 %x, %x, 1; {call("%y", "triangle", "%x")}
    ld.local.u32 %x, [%at+20]; add.u32 %x, %x, %y; done:""",
)


def test_each_thread_allocates_its_own_amount(device):
    body = f"""mad.lo.u32 %r2, %t, 4, 4; alloca.u32 %r3, %r2; alloca.u32 %r4, %r2;
        mov.u32 %r5, 0; mov.u32 %r1, 0;
        fill: add.u32 %r6, %r3, %r5; st.local.u32 [%r6], %t; add.u32 %r6, %r4, %r5; st.local.u32 [%r6], 1000;
        add.u32 %r5, %r5, 4; setp.lt.u32 %p1, %r5, %r2; @%p1 bra fill;
        bar.sync 0;
        sum: sub.u32 %r5, %r5, 4; add.u32 %r6, %r3, %r5; ld.local.u32 %r7, [%r6]; add.u32 %r1, %r1, %r7;
        setp.ne.u32 %p1, %r5, 0; @%p1 bra sum; {STORE}"""
    assert device.run(kernel(body), 40, block=40) == [t * (t + 1) for t in range(40)]


def test_allocations_outlast_deeper_calls(device):
    body = f"{call('%r1', 'triangle', '%t')} {STORE}"
    assert device.run(kernel(body, TRIANGLE), 9, block=9) == [t * (t + 1) // 2 for t in range(9)]


@pytest.mark.parametrize(
    "step",
    [
        "stacksave.u64 %rd1; alloca.u64 %rd2, 1000; st.local.u8 [%rd2+999], 1; stackrestore.u64 %rd1;",
        call("%r2", "scratch", 1000),
    ],
    ids=["stackrestore", "return"],
)
def test_memory_is_given_back(device, step):
    callee = function("scratch", "alloca.u32 %y, %x; st.local.u32 [%y], %x;")
    body = f"again: {step} add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 100; @%p1 bra again; {STORE}"
    assert device.run(kernel(body, callee), 1) == [100]


@pytest.mark.parametrize("align", [8, 16, 64])
def test_the_generic_address_is_aligned(device, align):
    body = f""".local .b8 odd[3]; st.local.u8 [odd], 1;
        alloca.u64 %rd1, 1; alloca.u64 %rd1, 5, {align}; cvta.local.u64 %rd1, %rd1;
        st.u32 [%rd1], %t; ld.u32 %r2, [%rd1];
        cvt.u32.u64 %r1, %rd1; and.b32 %r1, %r1, {align - 1}; add.u32 %r1, %r1, %r2; {STORE}"""
    assert device.run(kernel(body), 4, block=4) == [0, 1, 2, 3]


@pytest.mark.parametrize("size", [1 << 20, 1 << 32, (1 << 64) - 8])
def test_too_much_overflows_the_stack(device, size):
    with pytest.raises(KernelFault) as caught:
        device.run(kernel(f"alloca.u64 %rd1, {size};"), 1)
    assert caught.value.fault is Fault.STACK_OVERFLOW


def test_a_compilers_alloca(build_cuda, device, tmp_path):
    source = """#include <alloca.h>
    extern "C" __global__ void k(int* out) {
      int count = threadIdx.x + 1;
      int* squares = (int*)alloca(count * sizeof(int));
      for (int i = 0; i < count; ++i) squares[i] = i * i;
      out[threadIdx.x] = squares[out[threadIdx.x]];
    }"""
    ptx = build_cuda(source, tmp_path / "k.ptx", "-ptx").read_bytes()
    assert b"alloca" in ptx
    assert device.run(ptx, [0, 1, 1, 3], block=4) == [0, 1, 1, 9]
