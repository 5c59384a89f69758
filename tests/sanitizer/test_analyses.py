"""The two analyses whose mistakes would be false alarms."""

import pytest

from pobi.ir.cfg import Dominators
from pobi.ir.loops import find_loops
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.sanitizer.origins import find_origins
from pobi.ir.sanitizer.spins import steering_parameters

ADDRESSES = """
shared @a size 64 align 4
shared @b size 64 align 4
kernel @k() {
  %a = address @a
  %b = address @b
  %thread = special.thread_x
  %is_first = eq %thread, 0
  %distance = sub %b, %a
  %either = select %is_first, %a, %b
  jump loop(%a, %a)
loop(%walking: i32, %swapping: i32):
  %address = ADDRESS
  %x: i32 = load.shared %address
  %next = add %walking, 4
  branch %is_first, loop(%next, %b), done
done:
  exit
}
"""

POLLING = """
shared @flag size 4 align 4
kernel @k() {
  %flag = address @flag
  jump loop(0)
loop(%tries: i32):
  %seen: i32 = load.shared.relaxed %flag
  %is_set = ne %seen, 0
  %now = clock
  %is_late = ult 1000, %now
  %is_tired = ult 1000, %tries
  %stops = or %is_set, LIMIT
  branch %stops, done, again
again:
  %next = add %tries, 1
  branch SLEEPS, sleep, latch
sleep:
  pause
  jump latch
latch:
  jump loop(%next)
done:
  exit
}
"""


@pytest.mark.parametrize(
    ("address", "origin"),
    [
        ("add %thread, %b", "b"),
        ("sub %walking, %thread", "a"),
        ("add %a, %distance", None),
        ("add %either, 4", None),
        ("add %swapping, 4", None),
    ],
)
def test_address_has_an_origin_only_if_no_other_is_possible(address, origin):
    kernel = parse_program(ADDRESSES.replace("ADDRESS", address)).kernel
    [load] = [instr for instr in kernel.instructions() if instr.op is Op.LOAD]
    variable = find_origins(kernel).get(load.args[0])
    assert (variable and variable.name) == origin


@pytest.mark.parametrize(
    ("limit", "sleeps", "count"),
    [
        ("false", "%is_late", 0),
        ("false", "%is_tired", 0),
        ("%is_tired", "true", 1),
        ("%is_late", "true", None),
    ],
)
def test_count_or_clock_steers_a_loop_only_if_it_can_end_it(limit, sleeps, count):
    kernel = parse_program(POLLING.replace("LIMIT", limit).replace("SLEEPS", sleeps)).kernel
    [loop] = find_loops(Dominators(kernel.entry))
    steering = steering_parameters(loop)
    assert (None if steering is None else len(steering)) == count
