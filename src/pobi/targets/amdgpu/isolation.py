"""Runs LLVM in a copy of this process, because it ends the process when it cannot compile something."""

import contextlib
import ctypes
import os
import pickle
import resource
import signal
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, NoReturn, TypeVar

T = TypeVar("T")

_PR_SET_PDEATHSIG = 1
_STDERR = 2
_LONGEST_QUOTE = 500
_MAX_GROWTH = 8 << 30


class ToolError(Exception):
    """LLVM or the linker failed."""


def run_apart(job: Callable[[], T]) -> T:
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as messages:
        with warnings.catch_warnings():
            # Python warns that other threads may hold locks, but the copy takes none of theirs.
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if not child:
            _serve(job, answer, messages)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status:
            messages.seek(0)
            quote = " ".join(messages.read(_LONGEST_QUOTE).decode(errors="replace").split())
            ending = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise ToolError(f"LLVM failed: {quote or ending}")
        answer.seek(0)
        result: T = pickle.load(answer)
        return result


def _serve(job: Callable[[], object], answer: IO[bytes], messages: IO[bytes]) -> NoReturn:
    status = 1
    try:
        system = ctypes.CDLL(None)
        system.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # LLVM calls `exit`, and other libraries' handlers would then wait for threads that the copy lacks.
        system.on_exit(system._exit, None)
        _limit_memory()
        os.dup2(messages.fileno(), _STDERR)
        pickle.dump(job(), answer)
        answer.flush()
        status = 0
    except Exception as error:
        os.write(_STDERR, str(error).encode())
    finally:
        os._exit(status)


def _limit_memory() -> None:
    """LLVM then reports that it is out of memory, before the machine is."""
    with contextlib.suppress(OSError, ValueError):  # there is no /proc, or the hard limit is lower
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + _MAX_GROWTH, used + _MAX_GROWTH))
