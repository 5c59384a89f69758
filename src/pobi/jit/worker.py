"""The compile worker's process, which `native/jit/process.cpp` starts.

Its standard input is a socket to its one client. Its other streams go to a file in memory, whose last
line the client quotes if the worker dies.
"""

import contextlib
import gc
import os
import select
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from pobi.jit import wire
from pobi.jit.protocol import PROTOCOL_VERSION, Request, Task, decode_request
from pobi.jit.server import Server

_SOCKET = 0
_LENGTH_SIZE = 8
_MAX_DESCRIPTOR = 2**31 - 1
# The compiler makes many objects that live until it is done, and collecting often only slows it.
ALLOCATIONS_PER_COLLECTION = 100_000
_BACKGROUND_NICENESS = 10
_MAX_SECONDS_ALONE = 20

_worth_finishing = threading.Lock()


def main(protocol_version: str, cache_root: str) -> None:
    """Serve until the client goes. An empty `cache_root` means that there is nowhere to cache."""
    _let_go_of_host()
    if protocol_version != str(PROTOCOL_VERSION):
        sys.exit("pobi's libraries and its Python package come from different releases")
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or importing NumPy starts a thread for each core
    threading.Thread(target=_exit_with_client, daemon=True).start()
    server = Server(Path(cache_root) if cache_root else None)
    with open(_SOCKET, "rb", closefd=False) as requests, open(_SOCKET, "wb", closefd=False) as replies:
        while message := _receive(requests):
            replies.write(wire.blob(_answer(server, decode_request(message))))
            replies.flush()


def _answer(server: Server, request: Request) -> bytes:
    if request.job.task is not Task.HOT_IMAGE:
        return server.answer(request)
    with contextlib.suppress(OSError):
        os.nice(max(_BACKGROUND_NICENESS - os.nice(0), 0))
    with _worth_finishing:
        return server.answer(request)


def _let_go_of_host() -> None:
    """Inherited pipes, locks and the working folder would otherwise stay busy for as long as we live."""
    try:
        highest = max(map(int, os.listdir("/proc/self/fd")))
    except OSError:
        highest = min(os.sysconf("SC_OPEN_MAX"), _MAX_DESCRIPTOR - 1)
    os.closerange(3, highest + 1)
    os.chdir("/")


def _exit_with_client() -> None:
    """Do not finish a long compile for a program that has gone.

    A hot image is the exception. Otherwise a short program would begin it in every run, and never get it.
    """
    watcher = select.poll()
    watcher.register(_SOCKET, select.POLLRDHUP)
    watcher.poll()
    _worth_finishing.acquire(timeout=_MAX_SECONDS_ALONE)
    os._exit(0)


def _receive(stream: BinaryIO) -> bytes:
    """The next message, or nothing once the client has gone."""
    size = int.from_bytes(stream.read(_LENGTH_SIZE), "little")
    message = stream.read(size)
    return message if len(message) == size else b""
