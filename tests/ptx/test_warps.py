"""Barriers, warp instructions and special registers."""

import itertools
import math

import pytest

from tests.ptx.exact_floats import FORMATS
from tests.ptx.harness import kernel, mask, signed

STORE = "st.u32 [%mine], %r1;"
STORE_PREDICATE = f"selp.u32 %r1, 1, 0, %p1; {STORE}"


def cuda_source_lane(mode, lane, b, width):
    """What the programming guide says of __shfl_sync and its kin; None keeps the lane's own value."""
    first = lane - lane % width
    if mode == "idx":
        return first + b % width
    source = {"up": lane - b, "down": lane + b, "bfly": lane ^ b}[mode]
    lowest = 0 if mode == "bfly" else first
    return source if lowest <= source < first + width else None


@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffles_at_each_width(device, mode):
    cases = list(itertools.product([2, 8, 32], [0, 1, 5, 16, 31]))
    body, expected = [], []
    for row, (width, b) in enumerate(cases):
        c = (32 - width) << 8 | (0 if mode == "up" else 31)
        body.append(
            f"""shfl.sync.{mode}.b32 %r1|%p1, %t, {b}, {c}, -1;
                @!%p1 add.u32 %r1, %r1, 1000; st.u32 [%mine+{256 * row}], %r1;"""
        )
        for thread in range(64):
            source = cuda_source_lane(mode, thread % 32, b, width)
            expected.append(thread + 1000 if source is None else thread - thread % 32 + source)
    assert device.run(kernel("\n".join(body)), len(expected), block=64) == expected


def test_a_shuffle_clamps_its_source_lane(device):
    body = f"xor.b32 %r2, %t, 63; shfl.sync.idx.b32 %r1, %t, %r2, 9, -1; {STORE}"
    assert device.run(kernel(body), 32, block=32) == [
        31 - lane if 31 - lane <= 9 else lane for lane in range(32)
    ]


@pytest.mark.parametrize(
    ("limit", "votes"), [(0, (0, 0, 1)), (5, (0, 1, 0)), (20, (1, 1, 1))], ids=["none", "some", "all"]
)
def test_votes_ignore_lanes_that_have_exited(device, limit, votes):
    start = f"setp.ge.u32 %p1, %t, 20; @%p1 exit; setp.ge.u32 %p2, %t, {limit};"
    for mode, outcome in zip(("all", "any", "uni"), votes, strict=True):
        body = f"{start} vote.sync.{mode}.pred %p1, !%p2, -1; {STORE_PREDICATE}"
        assert device.run(kernel(body), 20, block=32) == [outcome] * 20
    body = f"{start} vote.ballot.sync.b32 %r1, !%p2, -1; {STORE}"
    assert device.run(kernel(body), 20, block=32) == [mask(limit)] * 20


def test_forms_without_sync_use_the_active_lanes(device):
    body = f"""shfl.bfly.b32 %r2, %t, 1, 31; setp.eq.u32 %p1, %r2, 0; vote.ballot.b32 %r1, %p1;
               activemask.b32 %r2; shl.b32 %r2, %r2, 8; or.b32 %r1, %r1, %r2; {STORE}"""
    assert device.run(kernel(body), 4, block=4) == [0xF02] * 4


def test_matches(device):
    body = f"cvt.u64.u32 %rd1, %t; shl.b64 %rd1, %rd1, 63; match.any.sync.b64 %r1, %rd1, 0xFF; {STORE}"
    assert device.run(kernel(body), 8, block=8) == [0x55, 0xAA] * 4
    body = f"shr.u32 %r2, %t, 5; match.all.sync.b32 %r1|%p1, %r2, -1; @%p1 {STORE}"
    assert device.run(kernel(body), 36, block=36) == [mask(32)] * 32 + [0xF] * 4
    body = f"match.all.sync.b32 %r1|%p1, %t, 3; @!%p1 add.u32 %r1, %r1, 7; {STORE}"
    assert device.run(kernel(body), 2, block=2) == [7, 7]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("add.s32", 2),
        ("min.s32", -1),
        ("max.s32", 2),
        ("min.u32", 0),
        ("max.u32", -1),
        ("and.b32", 0),
        ("xor.b32", -4),
    ],
)
def test_reductions(device, name, result):
    body = f"sub.u32 %r2, %t, 1; redux.sync.{name} %r1, %r2, 0xF; {STORE}"
    assert [signed(word, 32) for word in device.run(kernel(body), 4, block=4)] == [result] * 4


@pytest.mark.parametrize("pick", [min, max])
@pytest.mark.parametrize("modifiers", ["", ".abs", ".NaN"])
@pytest.mark.parametrize("numbers", [[0.0, -0.0], [-1.5, -math.inf, math.nan, 1e-45, -2], [math.nan] * 2])
def test_reductions_of_floats(device, pick, modifiers, numbers):
    single = FORMATS["f32"]
    candidates = [abs(number) if modifiers == ".abs" else number for number in numbers if number == number]
    expected = pick(candidates, key=lambda number: (number, math.copysign(1, number)), default=math.nan)
    if modifiers == ".NaN" and len(candidates) < len(numbers):
        expected = math.nan
    body = f"""ld.u32 %r2, [%mine];
        redux.sync.{pick.__name__}{modifiers}.f32 %r1, %r2, {mask(len(numbers))}; {STORE}"""
    found = device.run(kernel(body), list(map(single.encode, numbers)), block=len(numbers))
    assert found == [single.encode(expected)] * len(numbers)


def test_one_member_is_elected(device):
    body = f"setp.lt.u32 %p1, %t, 4; @%p1 exit; elect.sync %r1|%p1, 0xF0; @%p1 add.u32 %r1, %r1, 100; {STORE}"
    results = device.run(kernel(body), 8, block=8)[4:]
    leader = min(results)
    assert results == [leader + 100 * (lane == leader) for lane in range(4, 8)]
    assert leader in range(4, 8)


@pytest.mark.parametrize("barrier", ["bar.sync 0", "barrier.sync 3", "barrier.cta.sync.aligned %r0"])
def test_barriers_order_shared_memory(device, barrier):
    body = f"""
        .shared .u32 s[64]; mov.u32 %r0, 1; mov.u32 %r2, s;
        mad.lo.u32 %r3, %t, 4, %r2; st.shared.u32 [%r3], %t; {barrier};
        mad.lo.s32 %r3, %t, -4, %r2; ld.shared.u32 %r1, [%r3+252]; bar.warp.sync -1; {STORE}"""
    assert device.run(kernel(body), 64, block=64) == list(range(63, -1, -1))


@pytest.mark.parametrize("limit", [0, 33, 70])
def test_counting_barriers(device, limit):
    body = f"""
        setp.lt.u32 %p1, %t, {limit}; bar.red.popc.u32 %r1, 0, !%p1;
        bar.red.and.pred %p2, 0, %p1; @%p2 add.u32 %r1, %r1, 100;
        barrier.red.or.aligned.pred %p2, 0, %p1; @%p2 add.u32 %r1, %r1, 1000; {STORE}"""
    assert (
        device.run(kernel(body), 70, block=70) == [70 - limit + 100 * (limit == 70) + 1000 * (limit > 0)] * 70
    )


def test_a_sleeping_lane_lets_another_run(device):
    body = """
        setp.eq.u32 %p1, %t, 1; @%p1 bra publish;
        wait: nanosleep.u32 20; ld.volatile.u32 %r1, [%out+4]; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait;
        st.u32 [%out], %r1; exit;
        publish: st.volatile.u32 [%out+4], 9;"""
    assert device.run(kernel(body), 2, block=2) == [9, 9]


LANE_REGISTERS = {
    "%laneid": lambda thread: thread % 32,
    "%warpid": lambda thread: thread // 32,
    "%lanemask_eq": lambda thread: 1 << thread % 32,
    "%lanemask_lt": lambda thread: mask(thread % 32),
    "%lanemask_le": lambda thread: mask(thread % 32 + 1),
    "%lanemask_ge": lambda thread: mask(32) - mask(thread % 32),
    "%lanemask_gt": lambda thread: mask(32) - mask(thread % 32 + 1),
    "WARP_SZ": lambda thread: 32,
}


@pytest.mark.parametrize("name", LANE_REGISTERS)
def test_lane_registers(device, name):
    assert device.run(kernel(f"mov.u32 %r1, {name}; {STORE}"), 40, block=40) == list(
        map(LANE_REGISTERS[name], range(40))
    )


def test_launch_shape_registers(device):
    names = [f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]
    body = [f"mov.u32 %r1, {name}; red.max.u32 [%out+{4 * index}], %r1;" for index, name in enumerate(names)]
    body.append("mov.v4.u32 {%r1, %r2, %r3, %r4}, %ntid; st.v4.u32 [%out+48], {%r1, %r2, %r3, %r4};")
    result = device.run(kernel("\n".join(body)), 16, block=(5, 6, 7), grid=(2, 3, 1))
    assert result == [4, 5, 6, 5, 6, 7, 1, 2, 0, 2, 3, 1, 5, 6, 7, 0]


def test_clocks_never_go_back(device):
    body = f"mov.u64 %rd1, %clock64; mov.u64 %rd2, %clock64; setp.le.u64 %p1, %rd1, %rd2; {STORE_PREDICATE}"
    assert device.run(kernel(body), 1) == [1]
