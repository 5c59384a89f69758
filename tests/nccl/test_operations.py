"""Collectives and transfers against NumPy."""

import ctypes
import functools
import threading

import numpy as np
import pytest

from tests.libs.harness import BFLOAT16, Device, Stream, cuda, stored_as, widened
from tests.nccl.harness import group, last_error, nccl, result

pytestmark = pytest.mark.usefixtures("engine")

TYPES = {
    "ncclInt8": np.int8,
    "ncclUint8": np.uint8,
    "ncclInt32": np.int32,
    "ncclUint32": np.uint32,
    "ncclInt64": np.int64,
    "ncclUint64": np.uint64,
    "ncclFloat16": np.float16,
    "ncclFloat32": np.float32,
    "ncclFloat64": np.float64,
    "ncclBfloat16": BFLOAT16,
}
UFUNCS = {"ncclSum": np.add, "ncclProd": np.multiply, "ncclMax": np.fmax, "ncclMin": np.fmin}
# One rank needs no network, and three is no power of two. The long count takes several of Gloo's segments.
SHAPES = [(1, 5), (2, 1), (3, 2), (3, 700_001), pytest.param(8, 1000, marks=pytest.mark.full)]


def all_reduce(ranks, inputs, type_name, reductions):
    buffers = [Device(values) for values in inputs]
    for rank, buffer, reduction in zip(ranks, buffers, reductions, strict=True):
        rank.AllReduce(buffer, buffer, inputs[0].size, type_name, reduction)
    first, *others = (buffer.get() for buffer in buffers)
    assert all(other.tobytes() == first.tobytes() for other in others)
    return first


def test_integers_wrap_and_their_average_is_rounded_towards_zero(make_ranks, rng):
    ranks = make_ranks(3)
    for name, dtype in list(TYPES.items())[:6]:
        inputs = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (3, 67), dtype, endpoint=True)
        for reduction, ufunc in UFUNCS.items():
            expected = ufunc.reduce(inputs, dtype=dtype)
            np.testing.assert_array_equal(all_reduce(ranks, inputs, name, [reduction] * 3), expected)
        sums = np.add.reduce(inputs, dtype=dtype).tolist()
        averages = [total // 3 if total >= 0 else -(-total // 3) for total in sums]
        assert all_reduce(ranks, inputs, name, ["ncclAvg"] * 3).tolist() == averages


def test_floats(make_ranks, rng):
    ranks = make_ranks(3)
    values = rng.integers(-2, 3, (3, 67)) * 0.75  # every step is exact, even in bfloat16
    values[1, 5] = np.nan
    for name, dtype in list(TYPES.items())[6:]:
        inputs = stored_as(values, dtype)
        for reduction, ufunc in UFUNCS.items():
            got = widened(all_reduce(ranks, inputs, name, [reduction] * 3))
            np.testing.assert_array_equal(got, ufunc.reduce(values))
        np.testing.assert_array_equal(
            widened(all_reduce(ranks, inputs, name, ["ncclAvg"] * 3)), values.mean(0)
        )
    assert all_reduce(ranks, np.full((3, 1), 49152, np.float16), "ncclHalf", ["ncclAvg"] * 3) == 49152


def small_floats(fraction_bits, bias, count):
    """The first `count` values of an 8-bit format, by their codes."""
    exponent, fraction = np.divmod(np.arange(count), 1 << fraction_bits)
    return ((exponent > 0) + fraction / (1 << fraction_bits)) * 2.0 ** (np.maximum(exponent, 1) - bias)


@pytest.mark.parametrize(
    ("name", "form"), [("ncclFloat8e4m3", (3, 7, 127)), ("ncclFloat8e5m2", (2, 15, 124))]
)
def test_every_pair_of_small_floats_rounds_to_even_and_saturates(make_ranks, name, form):
    ranks = make_ranks(2)
    sizes = small_floats(*form)
    codes = np.concatenate([np.arange(sizes.size), 128 + np.arange(sizes.size)]).astype(np.uint8)
    inputs = np.array(np.meshgrid(codes, codes)).reshape(2, -1)
    values = sizes[inputs & 127] * np.where(inputs & 128, -1, 1)
    even_first = np.concatenate([sizes[::2], sizes[1::2]])
    for reduction, ufunc in UFUNCS.items():
        exact = ufunc.reduce(values)
        nearest = even_first[np.abs(np.abs(exact)[:, None] - even_first).argmin(1)] * np.sign(exact)
        got = all_reduce(ranks, inputs, name, [reduction] * 2)
        np.testing.assert_array_equal(sizes[got & 127] * np.where(got & 128, -1, 1), nearest)
    assert all_reduce(ranks, np.uint8([[127], [1]]), name, ["ncclSum"] * 2) == 127  # NaN


def test_each_rank_has_its_own_factor_and_one_on_the_device_is_read_late(make_ranks):
    ranks = make_ranks(2)
    on_host, on_device, later = np.float16([0.5]), Device(np.float16([100])), np.float16([3])
    reductions = np.zeros((2, 1), np.int32)
    nccl("RedOpCreatePreMulSum", reductions[0], on_host, "ncclHalf", "ncclScalarHostImmediate", ranks[0])
    nccl("RedOpCreatePreMulSum", reductions[1], on_device, "ncclHalf", "ncclScalarDevice", ranks[1])
    on_host[0] = 100
    cuda("cudaMemcpy", ctypes.c_void_p(on_device.address), later.ctypes, ctypes.c_size_t(2), 4)
    first, second = reductions.ravel().tolist()
    assert all_reduce(ranks, np.float16([[2, 4], [1, 2]]), "ncclHalf", [first, second]).tolist() == [4, 8]

    buffer = Device(np.zeros(2))
    attempt = functools.partial(result, "AllReduce", buffer, buffer, 1)
    assert attempt("ncclFloat", first, ranks[0], None) == "ncclInvalidArgument"
    assert attempt("ncclHalf", second, ranks[0], None) == "ncclInvalidArgument"
    nccl("RedOpDestroy", first, ranks[0])
    assert attempt("ncclHalf", first, ranks[0], None) == "ncclInvalidArgument"
    assert result("RedOpDestroy", "ncclSum", ranks[0]) == "ncclInvalidArgument"


def cases(inputs, root):
    """For each call: its last arguments, what each rank gets, and where a part lies for work in place."""
    size = len(inputs)
    ranks, firsts = range(size), inputs[:, 0]
    at_root = [[value if rank == root else None for rank in ranks] for value in (firsts.sum(0), firsts)]
    yield "AllReduce", ["ncclSum"], [firsts.sum(0)] * size, None
    yield "Reduce", ["ncclSum", root], at_root[0], None
    yield "ReduceScatter", ["ncclSum"], inputs.sum(0), "output"
    yield "ReduceScatter", ["ncclAvg"], inputs.sum(0) / size, "output"
    yield "Broadcast", [root], [firsts[root]] * size, None
    yield "AllGather", [], [firsts] * size, "input"
    yield "Gather", [root], at_root[1], "input"
    yield "Scatter", [root], inputs[root], "output"
    yield "AlltoAll", [], inputs.swapaxes(0, 1), "never"


@pytest.mark.parametrize(("size", "count"), SHAPES)
def test_collectives(make_ranks, rng, size, count):
    ranks = make_ranks(size)
    inputs = rng.integers(-99, 99, (size, size, count)).astype(np.float32) * size
    sources = [Device(values) for values in inputs]
    for name, last, expected, _ in cases(inputs, root=size - 1):
        outputs = [None if each is None else Device(np.zeros_like(each)) for each in expected]
        for rank, source, output in zip(ranks, sources, outputs, strict=True):
            getattr(rank, name)(source, output, count, "ncclFloat", *last)
        for output, wanted in zip(outputs, expected, strict=True):
            assert wanted is None or np.array_equal(output.get(), wanted), name
    assert np.array_equal([source.get() for source in sources], inputs)


@pytest.mark.parametrize(("size", "count"), [(1, 5), (3, 1001)])
def test_collectives_in_place(make_ranks, rng, size, count):
    ranks = make_ranks(size)
    inputs = rng.integers(-99, 99, (size, size, count)).astype(np.float32) * size
    for name, last, expected, part in cases(inputs, root=size // 2):
        if part == "never":
            continue
        shift = part == "input"
        buffers = [Device(np.roll(values, number * shift, 0)) for number, values in enumerate(inputs)]
        for number, (rank, buffer) in enumerate(zip(ranks, buffers, strict=True)):
            source, output = (
                buffer.address + 4 * count * number * (part == side) for side in ("input", "output")
            )
            getattr(rank, name)(source, output, count, "ncclFloat", *last)
        for number, (buffer, wanted) in enumerate(zip(buffers, expected, strict=True)):
            got = buffer.get()[{"input": slice(None), "output": number, None: 0}[part]]
            assert wanted is None or np.array_equal(got, wanted), name


def test_a_group_sends_and_receives_at_once_and_in_order(make_ranks):
    ranks = make_ranks(3)
    counts = [1_000_000, 0, 3, 3]
    sent = [
        [Device(np.full(count, 10 * rank + at, np.int8)) for at, count in enumerate(counts)]
        for rank in range(3)
    ]
    got = [[Device(np.zeros(count, np.int8)) for count in counts] for _ in ranks]
    shared = [Device(np.int8([number])) for number in range(3)]
    with group():
        for number, rank in enumerate(ranks):
            with group():
                for buffer, count in zip(sent[number], counts, strict=True):
                    rank.Send(buffer, count, "ncclChar", (number + 1) % 3)
            rank.Bcast(shared[number], 1, "ncclChar", 2)
            for buffer, count in zip(got[number], counts, strict=True):
                rank.Recv(buffer, count, "ncclChar", (number - 1) % 3)
        assert all(rank.is_idle() for rank in ranks)
    for number in range(3):
        assert shared[number].get() == 2
        assert all(
            np.array_equal(a.get(), b.get()) for a, b in zip(got[number], sent[number - 1], strict=True)
        )


def test_work_keeps_the_order_of_its_calls_across_streams(make_ranks):
    first, second = make_ranks(2)
    streams = [Stream(), Stream(), Stream()]
    release = threading.Event()
    gate = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: release.wait() and None)
    sent = [Device(np.int32([value])) for value in (1, 2, 3)]
    got = [Device(np.int32([0])) for _ in sent]
    copied = Device(np.int32([0]))

    held = ctypes.c_void_p(streams[1].address)
    cuda("cudaLaunchHostFunc", held, gate, None)
    cuda("cudaMemsetAsync", ctypes.c_void_p(sent[1].address), 7, ctypes.c_size_t(1), held)
    with group():
        nccl("Send", sent[0], 1, "ncclInt", 1, first, streams[0])
        nccl("Send", sent[1], 1, "ncclInt", 1, first, streams[1])
    nccl("Send", sent[2], 1, "ncclInt", 1, first, streams[2])
    for buffer in got:
        second.Recv(buffer, 1, "ncclInt", 0)
    places = [ctypes.c_void_p(each.address) for each in (copied, got[2], second.stream)]
    cuda("cudaMemcpyAsync", *places[:2], ctypes.c_size_t(4), 4, places[2])
    was_idle = second.is_idle()
    release.set()
    assert not was_idle
    assert [buffer.get().item() for buffer in (*got, copied)] == [1, 7, 3, 3]


def test_a_graph_runs_its_collectives_at_each_launch(make_ranks):
    captured, eager = make_ranks(2)
    buffers = [Device(np.float32([1])), Device(np.float32([2]))]

    def twice(rank, buffer):
        for _ in range(2):
            rank.AllReduce(buffer, buffer, 1, "ncclFloat", "ncclSum")

    replay = captured.stream.capture(lambda: twice(captured, buffers[0]))
    assert buffers[0].get() == 1
    for expected in (6, 24):
        twice(eager, buffers[1])
        replay()
        assert [buffer.get() for buffer in buffers] == [expected, expected]


def test_a_bad_argument_fails_its_whole_group(make_ranks):
    first, _ = make_ranks(2)
    buffer = Device(np.int32([5]))
    for arguments, cause in [
        ((buffer, buffer, 1, 99, "ncclSum", 0, first, None), "data type"),
        ((buffer, buffer, 1, "ncclInt", 99, 0, first, None), "reduction"),
        ((buffer, buffer, 1, "ncclInt", "ncclSum", 2, first, None), "root"),
        ((buffer, buffer, -1, "ncclInt", "ncclSum", 0, first, None), "count"),
        ((buffer, None, 1, "ncclInt", "ncclSum", 0, first, None), "null"),
        ((buffer, buffer, 1, "ncclInt", "ncclSum", 0, 1234, None), "no such communicator"),
    ]:
        nccl("GroupStart")
        first.Send(buffer, 1, "ncclInt", 1)
        assert result("Reduce", *arguments) == "ncclInvalidArgument"
        assert cause in last_error()
        assert result("GroupEnd") == "ncclInvalidArgument"
    assert result("GroupEnd") == "ncclInvalidUsage"
    assert result("Send", buffer, 1, "ncclInt", 0, first, None) == "ncclInvalidUsage"
    first.AllReduce(None, None, 0, "ncclInt", "ncclSum")
    first.synchronize()
    assert first.state() == "ncclSuccess"
