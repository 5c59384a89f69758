"""Kernels that Intel's CPU runtime or PoCL gets wrong, or crashes on, when they are printed plainly."""

import pytest

from pobi.ir import interpreter
from tests.source.test_agreement import output_of
from tests.support import opencl

BODIES = {
    "negation across a barrier": """
      %x: f32 = uint_to_float %t
      %negated = fneg %x
      %product = fmul %x, -1.0
      %later = add %slot, 256
      store.global %later, %negated
      barrier
      %sum = fadd %negated, %product
      store.global %slot, %sum
      exit""",
    "load that is used after its place has changed": """
      store.global %slot, %t
      barrier
      %partner = xor %slot, 4
      %before: i32 = load.global %partner
      barrier
      store.global %slot, 1000:i32
      barrier
      %later = add %slot, 256
      store.global %later, %before
      exit""",
    "recurrence": """
      jump loop(%t, 0:i32, 1:i32)
    loop(%left: i32, %a: i32, %b: i32):
      %ended = eq %left, 0
      branch %ended, done, step
    step:
      %c = add %a, %b
      %fewer = sub %left, 1
      jump loop(%fewer, %b, %c)
    done:
      store.global %slot, %a
      exit""",
    "ballot after an early exit": """
      %early = ult %t, 4
      branch %early, done, vote
    vote:
      %lanes = ballot -1, true
      store.global %slot, %lanes
      exit
    done:
      exit""",
    "state machine before a ballot": """
      jump loop(0:i32, %t)
    loop(%state: i32, %n: i32):
      %odd = and %n, 1
      %is_odd = eq %odd, 1
      %half = lshr %n, 1
      %is_zero = eq %n, 0
      switch %state, 0 => first, 1 => second, 2 => third, done
    first:
      branch %is_odd, loop(1, %half), loop(2, %half)
    second:
      store.global %slot, %n
      branch %is_zero, loop(3, %n), loop(2, %half)
    third:
      store.global %slot, %half
      branch %is_zero, loop(3, %n), loop(1, %half)
    done:
      %lanes = ballot -1, true
      %later = add %slot, 256
      store.global %later, %lanes
      exit""",
}


@pytest.mark.parametrize("name", BODIES)
def test_the_runtime_is_kept_from_its_faults(name):
    text = f"""
    kernel @k(u64, u64) {{
      %out: i64 = load.param 8
      %t = special.thread_x
      %wide: i64 = zext %t
      %offset = mul %wide, 4
      %slot = add %out, %offset
      {BODIES[name]}
    }}"""
    assert output_of(opencl.run, text) == output_of(interpreter.run, text)
