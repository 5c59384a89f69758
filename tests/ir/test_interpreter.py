import struct
from pathlib import Path

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.interpreter import AccessError, KernelFault, run
from pobi.ir.parser import parse_program
from pobi.ir.types import Fault
from pobi.ir.verifier import verify

# Bodies start with the thread's number in %t, the buffer in %out and the thread's word of it in %slot.
TEMPLATE = """
{outside}
kernel @k(u64) {{
  %out: i64 = load.param 0
  %t = special.thread_x
  %wide: i64 = zext %t
  %offset = mul %wide, 4
  %slot = add %out, %offset
  {body}
}}
"""


def launch(body, outside="", threads=32, grid=1, out=None, **options):
    program = parse_program(TEMPLATE.format(body=body, outside=outside))
    verify(program)
    out = np.zeros(np.prod(threads), np.uint32) if out is None else out
    printed = run(program, grid, threads, struct.pack("Q", out.ctypes.data), buffers=[out], **options)
    return printed or out.tolist()


def fault_of(body, **options):
    with pytest.raises(KernelFault) as caught:
        launch(body, **options)
    return caught.value


def test_block_parameters_are_assigned_together_in_a_divergent_loop():
    body = """
      jump loop(0, 1, 0)
    loop(%a: i32, %b: i32, %i: i32):
      %sum = add %a, %b
      %next = add %i, 1
      %more = ult %i, %t
      branch %more, loop(%b, %sum, %next), done
    done:
      store %slot, %a
      exit"""
    assert launch(body, threads=9) == [0, 1, 1, 2, 3, 5, 8, 13, 21]


def test_threads_meet_again_after_a_divergent_loop():
    body = """
      jump loop(0)
    loop(%i: i32):
      %last = eq %i, %t
      branch %last, done, again
    again:
      %next = add %i, 1
      jump loop(%next)
    done:
      %mask = active_mask
      store %slot, %mask
      exit"""
    assert launch(body, threads=8) == [0xFF] * 8


def test_switch_and_cells():
    body = """
      set $c, 7
      switch %t, 1 => change(10), 3 => change(30), done
    change(%x: i32):
      set $c, %x
      jump done
    done:
      %c = get $c
      store %slot, %c
      exit"""
    assert launch(body, "cell $c: i32", threads=5) == [7, 10, 7, 30, 7]


def test_threads_are_numbered_with_x_fastest_and_blocks_run_in_order():
    body = """
      %y = special.thread_y
      %z = special.thread_z
      %bx = special.block_x
      %by = special.block_y
      %lane = special.lane
      %ticket = atomic.inc %out, 1000:i32
      %row = add %ticket, 1
      %row64: i64 = zext %row
      %at = mul %row64, 24
      %address = add %out, %at
      store %address, %by, %bx, %z, %y, %t, %lane
      exit"""
    rows = launch(body, threads=(3, 4, 3), grid=(2, 2), out=np.zeros((145, 6), np.uint32))[1:]
    assert rows == [[*index, number % 36 % 32] for number, index in enumerate(np.ndindex(2, 2, 3, 4, 3))]


@pytest.mark.parametrize("pause", ["pause", ""])
def test_a_spin_lock_within_a_warp_makes_progress(pause):
    body = f"""
      %lock = add %out, 4
      jump spin
    spin:
      {pause}
      %old: i32 = compare_swap %lock, 0, 1
      %busy = ne %old, 0
      branch %busy, spin, inside
    inside:
      %count: i32 = load %out
      %more = add %count, 1
      store %out, %more
      store.release %lock, 0:i32
      exit"""
    assert launch(body, threads=40)[:2] == [40, 0]


def test_threads_that_poll_through_a_warp_operation_do_not_starve_another_warp():
    body = """
      %first = ult %t, 32
      branch %first, poll, signal
    poll:
      %flag: i32 = load.relaxed %out
      %unset = eq %flag, 0
      %votes = ballot -1, %unset
      %wait = ne %votes, 0
      branch %wait, poll, done
    signal:
      store.relaxed %out, 5:i32
      exit
    done:
      store %slot, %flag
      exit"""
    assert launch(body, threads=33)[:32] == [5] * 32


def test_one_shuffle_is_met_from_both_sides_of_a_branch():
    body = """
      %other = xor %t, 16
      %low = ult %t, 16
      branch %low, left, right
    left:
      %a = shuffle -1, %t, %other
      jump done(%a)
    right:
      %big = add %t, 100
      %b = shuffle -1, %big, %other
      jump done(%b)
    done(%x: i32):
      store %slot, %x
      exit"""
    assert launch(body) == [*range(116, 132), *range(16)]


def test_a_warp_operation_waits_for_members_that_are_at_one_with_another_mask():
    body = """
      %low = ult %t, 16
      branch %low, all(1), half
    half:
      %part = reduce.add 0xffff0000, 1
      jump all(%part)
    all(%x: i32):
      %sum = reduce.add -1, %x
      store %slot, %sum
      exit"""
    assert launch(body) == [16 + 16 * 16] * 32


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("ballot -1, %odd", [0b1010] * 5),
        ("match -1, %parity", [0b10101, 0b1010, 0b10101, 0b1010, 0b10101]),
        ("reduce.umax -1, %t", [4] * 5),
        ("barrier_count %odd", [2] * 5),
        ("active_mask", [0b11111] * 5),
    ],
)
def test_exited_threads_hold_nothing_up(operation, expected):
    body = f"""
      %parity = and %t, 1
      %odd = eq %parity, 1
      %stays = ult %t, 5
      branch %stays, work, leave
    work:
      %x = {operation}
      store %slot, %x
      exit
    leave:
      exit"""
    assert launch(body, threads=50) == expected + [0] * 45


def test_different_barriers_meet_and_order_static_and_dynamic_shared_memory():
    body = """
      %base = address @rest
      %mine = mul %t, 4
      %at = add %base, %mine
      %first = eq %t, 63
      branch %first, write, wait
    write:
      %flag = address @flag
      store.shared %flag, 1000:i32
      store.shared %at, %t
      barrier
      exit
    wait:
      store.shared %at, %t
      barrier
      %after = add %at, 4
      %neighbour: i32 = load.shared %after
      %bonus: i32 = load.shared 0
      %sum = add %neighbour, %bonus
      store %slot, %sum
      exit"""
    outside = "shared @rest dynamic\nshared @flag size 4"
    assert launch(body, outside, threads=64, dynamic_shared_size=256) == [*range(1001, 1064), 0]


def test_each_call_has_its_own_locals_reached_through_generic_pointers():
    outside = """
    function @sum(%n: i32, %result: i64) {
      local @inner size 4
      %last = eq %n, 0
      branch %last, done(0), deeper
    deeper:
      %address = address @inner
      %pointer = to_generic.local %address
      %less = sub %n, 1
      store %result, %n
      call @sum, %less, %pointer
      %rest: i32 = load.local %address
      %own: i32 = load %result
      %total = add %rest, %own
      jump done(%total)
    done(%x: i32):
      store %result, %x
      return
    }"""
    assert launch("call @sum, %t, %slot\nexit", outside) == [t * (t + 1) // 2 for t in range(32)]


@pytest.mark.parametrize("space", ["shared", "local", "constant"])
def test_generic_addresses_know_their_space(space):
    body = f"""
      local @l size 8
      %pointer = to_generic.{space} 4
      %back = from_generic.{space} %pointer
      %own = in_space.{space} %pointer
      %global = in_space.global %pointer
      %buffer = in_space.global %out
      %a = select %own, %back, 0
      %b = select %global, 0, %a
      %c = select %buffer, %b, 0
      store %slot, %c
      exit"""
    bank = np.zeros(2, np.uint32)
    assert launch(body, "shared @s size 8", constants=(bank.ctypes.data, 8)) == [4] * 32


def test_global_and_constant_variables_are_found_by_their_place():
    body = """
      %c = address @c
      %x: i16, %y: i16 = load.constant %c
      %g = address @g
      store.global %g, %y, %x
      exit"""
    bank, variable = np.arange(4, dtype=np.uint16), np.zeros(2, np.uint16)
    outside = "constant @c size 4 align 4 place 4\nglobal @g size 4 place 1"
    launch(body, outside, constants=(bank.ctypes.data, 8), global_addresses=[0, variable.ctypes.data])
    assert variable.tolist() == [3, 2]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("add %out, %t", 45),
        ("add %out, 1.5:f32", 0x41700000),
        ("smin %out, -2:i32", 0xFFFFFFFE),
        ("inc %out, 3:i32", 2),
        ("dec %out, 6:i32", 4),
        ("exchange %out, 9:i16", 9),
    ],
)
def test_atomics_apply_once_for_each_thread(operation, expected):
    assert launch(f"%old = atomic.{operation}\nexit", threads=10)[0] == expected


def test_printf_reads_packed_arguments():
    format = b"%d %5.2f %s %llx %*d%%%c\n"
    out = np.zeros(128, np.uint8)
    packed = struct.pack("idQQiii", -3, 2.5, out.ctypes.data + 48, 1 << 40, 4, 7, ord("!"))
    out[:] = list(format.ljust(48, b"\0") + b"text".ljust(16, b"\0") + packed.ljust(64, b"\0"))
    body = "%args = add %out, 64\n%count = service.printf %out, %args\nexit"
    assert launch(body, threads=2, out=out) == "-3  2.50 text 10000000000    7%!\n" * 2


def test_malloc_gives_each_thread_memory():
    body = """
      %p = service.malloc 4
      store %p, %t
      barrier
      %x: i32 = load %p
      %nothing = service.free %p
      store %slot, %x
      exit"""
    assert launch(body) == list(range(32))


def test_a_failed_assertion_is_printed_and_traps():
    body = "%x = service.assert %out, %out, 7, %out, 0, 0, 0, %wide, 0, 0\ntrap.assert"
    error = fault_of(body, threads=1, out=np.frombuffer(b"x\0", np.uint8))
    assert error.fault is Fault.ASSERT
    assert error.output == "x:7: x: block: [0,0,0], thread: [0,0,0] Assertion `x` failed.\n"


def test_a_barrier_against_a_warp_operation_is_a_deadlock():
    body = "%c = eq %t, 0\nbranch %c, a, b\na:\nbarrier\nexit\nb:\nwarp_sync -1\nexit"
    assert fault_of(body).fault is Fault.DEADLOCK


@pytest.mark.parametrize("locals", ["", "local @big size 4096"])
def test_endless_recursion_overflows_the_stack(locals):
    outside = f"function @f() {{\n{locals}\ncall @f\nreturn\n}}"
    assert fault_of("call @f\nexit", outside=outside).fault is Fault.STACK_OVERFLOW


@pytest.mark.parametrize(
    ("access", "message"),
    [
        ("store %slot, 1:i32, 2 !9", "k, line 9, .*thread 31 .* out of bounds"),
        ("store.shared %t, 1:i8", "thread 8 accesses 1 bytes at shared address 0x8, which is out of bounds"),
        ("store.shared 2, 1:i32", "misaligned"),
        ("store.local 0, 1:i32", "out of bounds"),
    ],
)
def test_bad_accesses_are_reported(access, message):
    with pytest.raises(AccessError, match=message):
        launch(f"{access}\nexit", "shared @s size 8")


def test_the_example_in_the_manual():
    blocks = (Path(__file__).parents[2] / "docs" / "ir.md").read_text().split("```")
    program = parse_program(blocks[1])
    verify(program)
    names = {"numpy": np, "struct": struct, "interpreter": interpreter, "program": program}
    exec(blocks[3].removeprefix("python"), names)
    assert names["data"][:, -1].tolist() == [8] * 4
    assert names["finished"].tolist() == [1]
