"""Named barriers, mbarrier, cp.async and clusters of one block."""

import pytest

from pobi.errors import InvalidPtxError
from pobi.ptx import PtxModule
from tests.ptx.harness import kernel

SHARED = ".shared .align 16 .b8 s[1024]; .shared .align 8 .b64 full, empty;"
# %r0 is the warp, %r1 the lane, %r2 the lane's word of `s`, and %p0 holds in warp 0.
PROLOGUE = f"""{SHARED} shr.u32 %r0, %t, 5; and.b32 %r1, %t, 31; mov.u32 %r2, s; mad.lo.u32 %r2, %r1, 4, %r2;
    setp.eq.u32 %p0, %r0, 0; mov.u32 %r3, 0; mov.u32 %r4, 0;"""
ROUNDS = 40
SUMS = [sum(lane * (round + 1) for round in range(ROUNDS)) for lane in range(32)]


@pytest.mark.parametrize("producer", [0, 1])
@pytest.mark.parametrize("numbers", [("1", "2"), ("0", "15"), ("%r8", "%r9")])
def test_a_producer_feeds_a_consumer_while_another_warp_looks_on(device, producer, numbers):
    full, empty = numbers
    body = f"""{PROLOGUE}
        ld.global.u32 %r8, [%out+384]; add.u32 %r9, %r8, 1;
        setp.eq.u32 %p1, %r0, 2; @%p1 ret;
        setp.ne.u32 %p1, %r0, {producer}; @%p1 bra consume;
    produce:
        add.u32 %r3, %r3, 1; mul.lo.u32 %r5, %r1, %r3; st.shared.u32 [%r2], %r5;
        bar.arrive {full}, 64; bar.sync {empty}, 64;
        setp.lt.u32 %p2, %r3, {ROUNDS}; @%p2 bra produce; ret;
    consume:
        barrier.sync {full}, 64; ld.shared.u32 %r5, [%r2]; barrier.arrive {empty}, 64;
        add.u32 %r4, %r4, %r5; add.u32 %r3, %r3, 1;
        setp.lt.u32 %p2, %r3, {ROUNDS}; @%p2 bra consume;
        st.global.u32 [%mine], %r4;"""
    out = device.run(kernel(body), [0] * 96 + [7], block=96)
    assert out[32 * (1 - producer) :][:32] == SUMS


def test_groups_of_warps_count_their_own_votes_beside_the_blocks_barrier(device):
    body = f"""{PROLOGUE}
        shr.u32 %r5, %t, 6; add.u32 %r5, %r5, 1; rem.u32 %r6, %t, 3; setp.eq.u32 %p1, %r6, 0;
        bar.red.popc.u32 %r7, %r5, 64, %p1;
        bar.sync 0;
        setp.ne.u32 %p1, %t, 70; bar.red.and.pred %p2, %r5, 64, %p1; @%p2 add.u32 %r7, %r7, 100;
        bar.red.or.pred %p2, %r5, 64, !%p1; @%p2 add.u32 %r7, %r7, 1000;
        st.global.u32 [%mine], %r7;"""
    assert device.run(kernel(body), 128, block=128) == [122] * 64 + [1021] * 64


@pytest.mark.parametrize(
    "barrier", ["bar.sync 3", "bar.sync 3, 64", "barrier.cluster.arrive; barrier.cluster.wait"]
)
def test_a_barrier_for_everyone_counts_a_short_warp_as_whole(device, barrier):
    body = f"""{PROLOGUE}
        @!%p0 st.shared.u32 [%r2], %t; {barrier};
        setp.lt.u32 %p1, %t, 8; @%p1 ld.shared.u32 %r3, [%r2]; st.global.u32 [%mine], %r3;"""
    assert device.run(kernel(body), 40, block=40) == [*range(32, 40)] + [0] * 32


def test_an_arrival_meets_the_barrier_that_has_no_count(device):
    body = f"""{PROLOGUE}
        @%p0 bra consume;
        st.shared.u32 [%r2], %t; bar.arrive 0, 64; bar.sync 1, 64; ret;
    consume:
        bar.sync 0; ld.shared.u32 %r3, [%r2]; st.global.u32 [%mine], %r3; bar.arrive 1, 64;"""
    assert device.run(kernel(body), 32, block=64) == [*range(32, 64)]


@pytest.mark.parametrize("number", ["0", "%r8"])
@pytest.mark.parametrize("leaves", ["setp.ge.u32 %p1, %t, 64", "setp.ge.u32 %p1, %t, 50"])
def test_a_barrier_with_no_count_ignores_exited_warps_after_one_that_has(device, number, leaves):
    body = f"""{PROLOGUE}
        ld.global.u32 %r8, [%out+256]; setp.lt.u32 %p1, %t, 64; @%p1 bar.sync 0, 64;
        {leaves}; @%p1 ret;
    again:
        setp.lt.u32 %p2, %t, 40; bar.red.popc.u32 %r5, {number}, %p2; add.u32 %r4, %r4, %r5;
        setp.lt.u32 %p2, %r4, 120; @%p2 bra again;
        st.global.u32 [%mine], %r4;"""
    assert device.run(kernel(body), 65, block=110)[:50] == [120] * 50


def test_lanes_reach_a_named_barrier_from_both_sides_of_a_branch(device):
    body = f"""{PROLOGUE}
        setp.eq.u32 %p1, %r0, 2; @%p1 ret;
        and.b32 %r5, %t, 1; setp.eq.u32 %p1, %r5, 0; @%p1 bra even;
        @!%p0 st.shared.u32 [%r2], 5; barrier.sync 1, 64; ld.shared.u32 %r3, [%r2+-4]; bra done;
    even:
        @!%p0 st.shared.u32 [%r2], 9; barrier.sync 1, 64; ld.shared.u32 %r3, [%r2+4];
    done:
        st.global.u32 [%mine], %r3;"""
    assert device.run(kernel(body), 64, block=96) == [5, 9] * 32


@pytest.mark.parametrize("statement", ["bar.sync 16;", "bar.sync 1, 33;", "bar.arrive 1;"])
def test_a_malformed_barrier_is_refused(statement):
    with pytest.raises(InvalidPtxError, match="bar"):
        PtxModule([kernel(statement)]).check()


@pytest.mark.parametrize("wait", ["test_wait", "try_wait"])
def test_mbarriers_pass_a_buffer_back_and_forth(device, wait):
    body = f"""{PROLOGUE}
        setp.eq.u32 %p1, %t, 0;
        @%p1 mbarrier.init.shared.b64 [full], 32; @%p1 mbarrier.init.shared::cta.b64 [empty], 64;
        cvta.shared.u64 %rd1, empty; bar.sync 0; @%p0 bra consume;
    produce:
        add.u32 %r3, %r3, 1; mul.lo.u32 %r5, %r1, %r3; st.shared.u32 [%r2], %r5;
        mbarrier.arrive.shared.b64 _, [full]; mbarrier.arrive.b64 %rd2, [%rd1];
        drained: mbarrier.{wait}.b64 %p2, [%rd1], %rd2; @!%p2 bra drained;
        setp.lt.u32 %p2, %r3, {ROUNDS}; @%p2 bra produce; ret;
    consume:
        and.b32 %r6, %r3, 1;
        filled: mbarrier.{wait}.parity.acquire.cta.shared.b64 %p2, [full], %r6; @!%p2 bra filled;
        ld.shared.u32 %r5, [%r2]; mbarrier.arrive.release.cta.shared.b64 _, [empty];
        add.u32 %r4, %r4, %r5; add.u32 %r3, %r3, 1;
        setp.lt.u32 %p2, %r3, {ROUNDS}; @%p2 bra consume;
        st.global.u32 [%mine], %r4;"""
    assert device.run(kernel(body), 32, block=64) == SUMS


@pytest.mark.parametrize(
    ("count", "steps"),
    [
        (3, [("arrive _, B", 0), ("arrive _, B, 2", 1), ("arrive _, B, 2", 1), ("arrive _, B", 0)]),
        (2, [("arrive_drop _, B", 0), ("arrive _, B", 1), ("arrive _, B", 0), ("arrive _, B", 1)]),
        (1, [("arrive.expect_tx _, B, 96", 0), ("complete_tx B, 64", 0), ("complete_tx B, 32", 1)]),
        (1, [("complete_tx B, 1048575", 0), ("arrive _, B", 0), ("expect_tx B, 1048575", 1)]),
        (1048575, [("arrive.noComplete %rd1, B, 1048574", 0), ("arrive _, B", 1), ("arrive _, B", 1)]),
        (1, [("arrive _, B", phase % 2) for phase in range(1, 19)]),
    ],
)
def test_a_phase_ends_when_nothing_is_pending(device, count, steps):
    body = f"{SHARED} mbarrier.init.shared.b64 [full], {count};"
    for number, (step, _) in enumerate(steps):
        body += f"""mbarrier.{step.replace(" ", ".shared.b64 ", 1).replace("B", "[full]")};
            mbarrier.test_wait.parity.shared.b64 %p1, [full], 0;
            selp.u32 %r1, 1, 0, %p1; st.global.u32 [%out+{4 * number}], %r1;"""
    assert device.run(kernel(body), len(steps)) == [parity for _, parity in steps]


def test_copies_arrive_at_an_mbarrier_and_a_state_gives_the_pending_count(device):
    body = f"""{SHARED} mbarrier.init.shared.b64 [full], 7;
        cp.async.mbarrier.arrive.shared.b64 [full]; cp.async.mbarrier.arrive.noinc.shared.b64 [full];
        cp.async.wait_all; mbarrier.arrive.noComplete.shared.b64 %rd1, [full], 2;
        mbarrier.pending_count.b64 %r1, %rd1; mbarrier.inval.shared.b64 [full]; st.global.u32 [%out], %r1;"""
    assert device.run(kernel(body), 1) == [6]


@pytest.mark.parametrize("size", [4, 8, 16])
@pytest.mark.parametrize(
    ("limit", "bytes_read"),
    [
        ("", lambda thread, size: size),
        (", 3", lambda thread, size: 3),
        (", %r6", lambda thread, size: min(thread, size)),
        (", %p1", lambda thread, size: 0 if thread < 5 else size),
    ],
)
def test_an_asynchronous_copy_pads_with_zeros(device, size, limit, bytes_read):
    body = f"""{SHARED} mov.u32 %r2, s; mad.lo.u32 %r2, %t, 16, %r2; mad.wide.u32 %rd1, %t, 16, %out;
        st.shared.v4.u32 [%r2], {{-1, -1, -1, -1}}; min.u32 %r6, %t, {size}; setp.lt.u32 %p1, %t, 5;
        cp.async.ca.shared.global.L2::128B [%r2], [%rd1], {size}{limit};
        cp.async.commit_group; cp.async.wait_group 0;
        ld.shared.v2.u64 {{%rd2, %rd3}}, [%r2]; st.global.v2.u64 [%rd1], {{%rd2, %rd3}};"""
    source = bytes(range(1, 17))
    words = [int.from_bytes(source[start : start + 4], "little") for start in range(0, 16, 4)]
    out = device.run(kernel(body), words * 20, block=20)
    wanted = [
        source[: bytes_read(thread, size)].ljust(size, b"\0").ljust(16, b"\xff") for thread in range(20)
    ]
    assert b"".join(word.to_bytes(4, "little") for word in out) == b"".join(wanted)


def test_each_block_is_a_cluster(device):
    body = f"""{SHARED} mov.u32 %r1, %clusterid.x; mad.wide.u32 %rd1, %r1, 16, %out;
        mov.u32 %r2, s; mov.u32 %r3, %cluster_ctarank; mapa.shared::cluster.u32 %r2, %r2, %r3;
        mov.u32 %r4, %nclusterid.x; st.shared::cluster.u32 [%r2], %r4; ld.shared.u32 %r4, [s];
        getctarank.shared::cluster.u32 %r5, %r2; mov.u32 %r6, %cluster_nctarank;
        mov.pred %p1, %is_explicit_cluster; selp.u32 %r7, 8, 9, %p1;
        st.global.v4.u32 [%rd1], {{%r4, %r5, %r6, %r7}};"""
    assert device.run(kernel(body), 12, grid=3) == [3, 0, 1, 9] * 3
