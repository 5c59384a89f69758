"""Spreads work on modules over processes, which each map the files for themselves."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from typing import NamedTuple, Self, TypeVar

from pobi.binaries.binary import Binary
from pobi.containers import DeviceCode
from pobi.errors import PobiError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Takes the stage's name, the work done and the work in all, or None while that is unknown.
Progress = Callable[[str, int, int | None], None]

_MOST_BY_DEFAULT = 8  # each process may hold a few hundred megabytes


class ModuleAddress(NamedTuple):
    path: str
    number: int  # from 1, in the file's order

    def read(self) -> DeviceCode:
        modules = _modules(self.path)
        if self.number > len(modules):
            raise PobiError(f"{self.path} changed while it was being read. Try again.")
        return modules[self.number - 1]


def default_process_count() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_BY_DEFAULT)


class Processes:
    """They start as jobs arrive. Leaving the `with` block ends them, even in the middle of a job."""

    def __init__(self, count: int, prepare: Callable[[], None] | None = None) -> None:
        context = multiprocessing.get_context("spawn")  # the progress display has a thread, so no fork
        self._pool = ProcessPoolExecutor(count, context, _start, (prepare,))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            for process in multiprocessing.active_children():
                process.terminate()
        self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        try:
            yield from self._pool.map(work, jobs)
        except BrokenProcessPool:
            raise PobiError("a process was killed, perhaps for lack of memory. Try --jobs 1.") from None


def forget_files() -> None:
    _modules.cache_clear()


def _start(prepare: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers a Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if prepare:
        prepare()


def _exit_with_parent() -> None:
    """A pool's processes would wait for ever for a parent that has been killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@lru_cache(maxsize=1)
def _modules(path: str) -> list[DeviceCode]:
    return Binary(path).modules()
