"""Making, dividing and ending communicators."""

import contextlib
import ctypes
import os
import socket
import struct

import numpy as np
import pytest

from tests.libs.harness import Device
from tests.nccl.harness import (
    TIME_LIMIT,
    Rank,
    UniqueId,
    config,
    group,
    last_error,
    nccl,
    result,
    sums_of_numbers,
    unique_id,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("make_ranks")


def start_rank(made_id, number, size):
    rank = Rank()
    assert result("CommInitRankConfig", rank.handle, size, made_id, number, config(0)) == "ncclInProgress"
    return rank


def places(ranks):
    return [(rank.ask("CommUserRank"), rank.ask("CommCount")) for rank in ranks]


def test_a_communicator_that_does_not_block_is_in_progress_until_all_have_come():
    made_id = unique_id()
    first = start_rank(made_id, 0, 2)
    assert first.state() == "ncclInProgress"
    assert result("CommCount", first, np.zeros(1, np.int32)) == "ncclInvalidArgument"
    second = Rank()
    nccl("CommInitRankScalable", second.handle, 2, 1, 1, ctypes.byref(made_id), None)
    assert first.settled_state() == "ncclSuccess"
    assert (places([first, second]), first.ask("CommCuDevice")) == ([(0, 2), (1, 2)], 0)

    buffer, copy = Device(np.int8([1])), Device(np.int8([0]))
    first.Send(buffer, 1, "ncclChar", 1)
    assert (result("CommFinalize", first), first.state()) == ("ncclInProgress", "ncclInProgress")
    second.Recv(copy, 1, "ncclChar", 0)
    assert first.settled_state() == "ncclSuccess"
    nccl("CommDestroy", first)
    nccl("CommFinalize", second)
    nccl("CommDestroy", second)
    assert copy.get() == 1
    assert result("CommDestroy", second) == "ncclInvalidArgument"


def test_split(make_ranks):
    parents = make_ranks(5)
    for _ in range(2):
        children = [Rank() for _ in parents]
        with group():
            for parent, child, wish in zip(
                parents, children, [(-1, 0), (7, 5), (7, -5), (3, 0), (7, 5)], strict=True
            ):
                nccl("CommSplit", parent, *wish, child.handle, None)
        assert children[0].address == 0
        assert places(children[1:]) == [(1, 3), (0, 3), (0, 1), (2, 3)]
        assert sums_of_numbers([children[1], children[2], children[4]]) == [111] * 3
    assert sums_of_numbers(parents) == [11111] * 5


def test_survivors_shrink_past_a_failure_and_grow_again(make_ranks):
    gone, *survivors = make_ranks(3)
    buffers = [Device(np.zeros(9)) for _ in survivors]
    for rank, buffer in zip(survivors, buffers, strict=True):
        rank.AllReduce(buffer, buffer, 9, "ncclDouble", "ncclSum")
    nccl("CommAbort", gone)
    assert [rank.failure() for rank in survivors] == ["ncclRemoteError"] * 2
    assert not any(rank.is_idle() for rank in survivors)

    smaller = [Rank(), Rank()]
    with group():
        for parent, child in zip(survivors, smaller, strict=True):
            nccl("CommShrink", parent, np.int32([0]), 1, child.handle, None, 1)
    assert (places(smaller), sums_of_numbers(smaller)) == ([(0, 2), (1, 2)], [11, 11])

    made_id, larger = UniqueId(), [Rank(), Rank(), Rank()]
    nccl("CommGetUniqueId", smaller[1], ctypes.byref(made_id))
    with group():
        nccl("CommGrow", smaller[0], 3, None, -1, larger[0].handle, None)
        nccl("CommGrow", smaller[1], 3, ctypes.byref(made_id), -1, larger[1].handle, None)
        nccl("CommGrow", None, 3, ctypes.byref(made_id), 2, larger[2].handle, None)
    assert (places(larger), sums_of_numbers(larger)) == ([(0, 3), (1, 3), (2, 3)], [111] * 3)


def test_revoking_ends_waiting_work_and_leaves_the_device_usable(make_ranks):
    first, _ = make_ranks(2)
    buffer = Device(np.int8([1]))
    for _ in range(3):
        first.Recv(buffer, 1, "ncclChar", 1)
    nccl("CommRevoke", first, 0)
    first.synchronize()
    assert first.state() == "ncclSuccess"
    assert result("Recv", buffer, 1, "ncclChar", 1, first, None) == "ncclInvalidUsage"
    nccl("CommDestroy", first)


def test_a_rank_that_has_left_troubles_only_those_who_need_it(make_ranks):
    first, second, third = make_ranks(3)
    sent, got = Device(np.int8([4])), Device(np.int8([0]))
    nccl("CommDestroy", third)
    first.Send(sent, 1, "ncclChar", 1)
    second.Recv(got, 1, "ncclChar", 0)
    assert (got.get(), first.state()) == (4, "ncclSuccess")
    first.Send(sent, 1, "ncclChar", 2)
    assert first.failure() == "ncclRemoteError"
    assert "rank 0 of 3: rank 2 died" in last_error()
    assert result("Send", sent, 1, "ncclChar", 1, first, None) == "ncclRemoteError"


@pytest.mark.parametrize("counts", [(3, 5), (5, 3)])
def test_transfers_of_different_sizes_are_an_error(make_ranks, counts):
    first, second = make_ranks(2)
    buffer = Device(np.zeros(5, np.int8))
    first.Send(buffer, counts[0], "ncclChar", 1)
    second.Recv(buffer, counts[1], "ncclChar", 0)
    assert (second.failure(), first.failure()) == ("ncclInvalidUsage", "ncclRemoteError")


def test_collectives_that_differ_are_an_error(make_ranks):
    ranks = make_ranks(4)
    buffers = [Device(np.zeros(9, np.int8)) for _ in ranks]
    for rank, buffer, count in zip(ranks, buffers, [3, 3, 9, 9], strict=True):
        rank.Bcast(buffer, count, "ncclChar", 3)
    assert "ncclInvalidUsage" in [rank.failure() for rank in ranks]


@pytest.mark.parametrize(("second", "cause"), [((0, 2), "both say"), ((1, 3), "expects")])
def test_ranks_that_disagree_are_all_told(second, cause):
    made_id = unique_id()
    first, other = start_rank(made_id, 0, 2), Rank()
    assert result("CommInitRank", other.handle, second[1], made_id, second[0]) == "ncclInvalidUsage"
    assert cause in last_error()
    assert (other.address, first.settled_state()) == (0, "ncclInvalidUsage")


def test_bad_ids_and_settings(make_ranks, monkeypatch):
    handle, used = np.zeros(1, np.uint64), unique_id()
    assert result("CommInitRank", handle, 2, UniqueId(), 0) == "ncclInvalidUsage"
    assert result("CommInitRank", handle, 2, used, 2) == "ncclInvalidArgument"
    assert result("CommInitRankConfig", handle, 2, used, 0, np.zeros(200, np.uint8)) == "ncclInvalidArgument"
    assert result("CommInitAll", np.zeros(2, np.uint64), 2, np.int32([0, 0])) == "ncclInvalidUsage"
    make_ranks(2, used)
    assert result("CommInitRank", handle, 2, used, 0) in ("ncclRemoteError", "ncclInvalidUsage")

    for name, value in [("NCCL_SOCKET_IFNAME", "=l"), ("NCCL_COMM_ID", "127.0.0.1")]:
        monkeypatch.setenv(name, value)
        assert result("GetUniqueId", ctypes.byref(UniqueId())) != "ncclSuccess"
        assert f"{name} is '{value}'" in last_error()


def test_strangers_do_not_disturb_a_meeting(rng):
    made_id = unique_id()
    assert made_id.address[0] == "127.0.0.1"
    first = start_rank(made_id, 0, 2)
    magic, secret, key = struct.unpack_from("8s28x16s16s", bytes(made_id))
    greetings = [
        magic + bytes(16) + key + struct.pack("ii", 1, 2),
        magic + secret + key + struct.pack("ii", 5, -1),
    ]
    with contextlib.ExitStack() as stack:
        for message in [b""] * 100 + [b"GET / HTTP/1.0\r\n\r\n", magic, rng.bytes(5000), *greetings]:
            stranger = stack.enter_context(socket.create_connection(made_id.address, TIME_LIMIT))
            stranger.sendall(message)
        assert stranger.recv(1) == b""
        second = start_rank(made_id, 1, 2)
        assert [first.settled_state(), second.settled_state()] == ["ncclSuccess"] * 2
    assert sums_of_numbers([first, second]) == [11, 11]


def test_ranks_can_meet_at_an_agreed_address_again_and_again(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("NCCL_COMM_ID", f"127.0.0.1:{probe.getsockname()[1]}")
    for _ in range(2):
        ranks = [start_rank(unique_id(), number, 2) for number in (1, 0)]
        assert [rank.settled_state() for rank in ranks] == ["ncclSuccess"] * 2
        assert sums_of_numbers(ranks) == [11, 11]


def test_ended_communicators_give_their_descriptors_back(make_ranks):
    unique_id()
    before = len(os.listdir("/proc/self/fd"))
    first, second, third = make_ranks(3)
    nccl("CommDestroy", first)
    nccl("CommAbort", second)
    nccl("CommDestroy", third)
    nccl("CommAbort", start_rank(unique_id(), 0, 2))
    # The bridge to Gloo and the compile worker may have taken one each.
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= before + 2)


def test_memory_and_its_registration(make_ranks):
    (rank,) = make_ranks(1)
    memory, registration, window, found = np.zeros((4, 1), np.uint64)
    nccl("MemAlloc", memory, 4096)
    nccl("CommRegister", rank, memory.item(), 4096, registration)
    nccl("CommWindowRegister", rank, memory.item(), 4096, window, 1)
    nccl("WinGetUserPtr", rank, window.item(), found)
    assert found == memory
    nccl("CommWindowDeregister", rank, window.item())
    nccl("CommDeregister", rank, registration.item())
    assert result("CommDeregister", rank, registration.item()) == "ncclInvalidArgument"
    nccl("MemFree", memory.item())
