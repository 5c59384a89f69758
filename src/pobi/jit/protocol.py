"""What a program asks of its worker, and what it gets back. `native/jit/worker.cpp` is the other side.

Each message is one `wire.blob`. A request gets one reply: a status, then the result or an error's text.
"""

from enum import IntEnum
from typing import NamedTuple

from pobi.jit import wire

# Covers the messages and every payload. The libraries name theirs when they start the worker.
PROTOCOL_VERSION = 6


class Task(IntEnum):
    IDENTIFY = 0
    INDEX = 1
    ATTRIBUTES = 2
    CPU_IMAGE = 3
    LINK_INPUT = 4
    LINK = 5
    SOURCE = 6
    GPU_IMAGE = 7
    STORE = 8  # keep what a driver has compiled
    SURVEY = 9
    GLOO_BRIDGE = 10
    HOT_IMAGE = 11  # a CPU image for known arguments. Its key names a slot, and not them


class Status(IntEnum):
    """The errors are those of `ErrorKind` in `native/jit/client.h`."""

    DONE = 0
    INVALID_PTX = 1
    UNSUPPORTED = 2
    INVALID_IMAGE = 3
    NO_PTX = 4
    COMPILER_UNAVAILABLE = 5
    SEND_CODE = 100  # the worker does not hold the module: ask again with its code


class Word(NamedTuple):
    """The known bytes of one word of a kernel's parameters."""

    offset: int
    mask: int
    bits: int


class Job(NamedTuple):
    """All that a result depends on, besides compiler and processor. Cache keys hash its encoding whole."""

    task: Task
    module: bytes  # the digest of its code
    capability: int
    kernel: str
    block: tuple[int, int, int]  # zeros for any shape
    instruction_set: str  # or a GPU's target
    mode: str
    sanitize: bool
    stack_size: int
    lifts_sass: bool
    words: tuple[Word, ...] = ()


class Request(NamedTuple):
    key: bytes  # where the client will look for the result in the cache
    compiler: bytes  # the compiler version that went into the key
    origin: str  # names the module in messages
    job: Job
    code: memoryview  # a bundle or the task's own input, or nothing until the worker asks for it


class Result(NamedTuple):
    payload: bytes
    lasting: bool = True  # whether it may be cached


def decode_request(message: bytes) -> Request:
    reader = wire.Reader(message)
    key, compiler, origin = bytes(reader.blob()), bytes(reader.blob()), reader.text()
    return Request(key, compiler, origin, _decode_job(wire.Reader(reader.blob())), reader.blob())


def _decode_job(reader: wire.Reader) -> Job:
    return Job(
        task=Task(reader.u32()),
        module=bytes(reader.blob()),
        capability=reader.u32(),
        kernel=reader.text(),
        block=(reader.u32(), reader.u32(), reader.u32()),
        instruction_set=reader.text(),
        mode=reader.text(),
        sanitize=bool(reader.u32()),
        stack_size=reader.u32(),
        lifts_sass=bool(reader.u32()),
        words=tuple(Word(reader.u32(), reader.u32(), reader.u32()) for _ in range(reader.u32())),
    )


def encode_reply(status: Status, payload: bytes = b"") -> bytes:
    return wire.u32(status) + wire.blob(payload)
