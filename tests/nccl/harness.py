"""NCCL through ctypes. Several ranks share one device here, each with a stream of its own."""

import contextlib
import ctypes
import socket
import struct
import time
from functools import cache

import numpy as np

from pobi.api.math_table import math_library
from pobi.python_api.driver import open_library
from tests.libs.harness import Device, Stream, constants, cuda

API = math_library("nccl").newest
RESULTS = {code: name for code, name, _ in API.errors()}
TIME_LIMIT = 120  # seconds; it only turns a hang into a failure

_open = cache(open_library)
_ranks = []


class UniqueId(ctypes.Structure):
    _fields_ = (("internal", ctypes.c_ubyte * 128),)

    @property
    def address(self):
        """Where the ranks meet."""
        port, host = struct.unpack_from("!H4s", bytes(self), 10)
        return socket.inet_ntoa(host), port


def _convert(value):
    if isinstance(value, str):
        return ctypes.c_long(constants()[value])
    if isinstance(value, Device | Stream | Rank):
        return ctypes.c_void_p(value.address)
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    return ctypes.c_long(value) if isinstance(value, int) else value


def result(name, *arguments):
    """The name of what `ncclNAME` returns. An enumerator is given by its name."""
    assert len(arguments) == len(API.functions[f"nccl{name}"].parameters)
    return RESULTS[_open(API.soname)[f"nccl{name}"](*map(_convert, arguments))]


def nccl(name, *arguments):
    outcome = result(name, *arguments)
    assert outcome == "ncclSuccess", f"{outcome}: {last_error()}"


def last_error():
    function = _open(API.soname).ncclGetLastError
    function.restype = ctypes.c_char_p
    return function(None).decode()


def unique_id():
    made = UniqueId()
    nccl("GetUniqueId", ctypes.byref(made))
    return made


def config(blocking):
    """As NCCL 2.14's header has it."""
    return np.frombuffer(struct.pack("QIIi4x", 24, 0xCAFEBEEF, 21400, blocking), np.uint8)


@contextlib.contextmanager
def group():
    nccl("GroupStart")
    try:
        yield
    finally:
        nccl("GroupEnd")


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Rank:
    """`rank.AllReduce(...)` adds the communicator and the stream. `handle` is for the call that makes it."""

    def __init__(self):
        self.handle = np.zeros(1, np.uint64)
        self.stream = Stream()
        _ranks.append(self)

    @property
    def address(self):
        return self.handle.item()

    def __getattr__(self, name):
        return lambda *arguments: nccl(name, *arguments, self, self.stream)

    def ask(self, name):
        answer = np.zeros(1, np.int32)
        nccl(name, self, answer)
        return answer.item()

    def state(self):
        return RESULTS[self.ask("CommGetAsyncError")]

    def settled_state(self):
        wait_until(lambda: self.state() != "ncclInProgress")
        return self.state()

    def failure(self):
        wait_until(lambda: self.state() != "ncclSuccess")
        return self.state()

    def is_idle(self):
        return _open("libcudart.so.13").cudaStreamQuery(_convert(self.stream)) == 0

    def synchronize(self):
        cuda("cudaStreamSynchronize", _convert(self.stream))


def make_ranks(count, made_id=None):
    made_id = made_id or unique_id()
    ranks = [Rank() for _ in range(count)]
    with group():
        for number, rank in enumerate(ranks):
            nccl("CommInitRank", rank.handle, count, made_id, number)
    return ranks


def abort_all():
    while _ranks:
        result("CommAbort", _ranks.pop())


def sums_of_numbers(ranks):
    """What each gets when they add up 1, 10, 100 and so on."""
    buffers = [Device(np.array([10**place], np.int32)) for place in range(len(ranks))]
    for rank, buffer in zip(ranks, buffers, strict=True):
        rank.AllReduce(buffer, buffer, 1, "ncclInt32", "ncclSum")
    return [buffer.get().item() for buffer in buffers]
