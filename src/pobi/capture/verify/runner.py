"""Runs a kernel in a worker, which is replaced whenever anything goes wrong in it."""

import contextlib
import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import pobi
from pobi.capture.memory import Bytes, region_at
from pobi.capture.verify.cases import Case
from pobi.capture.verify.worker import MOST_OUTPUT, Job
from pobi.launcher.tracing import without_tracing

_BOOTSTRAP = "import sys; sys.path.append(sys.argv[2]); from pobi.capture.verify.worker import main; main()"
_COMPILING_SECONDS = 300
_PROCESSOR_SECONDS = 3600
_LONGEST_HEADER = 1 << 16
_SANITIZER_ERROR = "pobi: error: "
_ON_TUNING = "pobi: the tuned version of "


@dataclass
class Outcome:
    contents: list[Bytes] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)  # sorted, since threads print in any order
    fault: str = ""  # why there is no result
    is_late: bool = False
    race: str = ""  # a race does not stop the kernel
    seconds: float = 0.0


class _StoppedError(Exception):
    pass


class _LateError(_StoppedError):
    pass


@dataclass(frozen=True)
class Setup:
    device: str = "cpu"  # any other is not confined, since its driver needs the system
    tuned: Path | None = None  # a folder with a winner, which must take the kernel's place in every run
    is_repeatable: bool = False  # on one thread, as a checked run always is
    is_hot: bool = False  # specialised for its arguments from the start, as a long run would come to be


class Runner:
    def __init__(
        self,
        code: bytes,
        kernel: str,
        capability: int,
        memory: int,
        is_checked: bool,
        setup: Setup | None = None,
    ) -> None:
        """A runner that `is_checked` runs under the sanitizer."""
        self._code, self._kernel, self._memory = code, kernel, memory
        self._setup = setup or Setup()
        self._is_repeatable = is_checked or self._setup.is_repeatable
        self._environment = without_tracing(os.environ) | {
            "POBI_DEVICE": self._setup.device,
            "POBI_TUNED": str(self._setup.tuned or ""),
            "POBI_SPECIALIZE": "always" if self._setup.is_hot else "never",
            "POBI_CAPABILITY": f"{capability // 10}.{capability % 10}",
            "POBI_SANITIZE": str(int(is_checked)),
            "POBI_SANITIZE_BLOCKS": str(int(is_checked)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._worker: _Worker | None = None
        self._compiled_for: object = None

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, case: Case, seconds: float, is_timed: bool = False) -> Outcome:
        try:
            worker = self._ready(case)
            outcome = worker.run(case, seconds, is_timed)
            if self._setup.tuned:
                worker.require_tuned()
        except _StoppedError as stopped:
            outcome = Outcome(fault=str(stopped), is_late=isinstance(stopped, _LateError))
        if outcome.fault or outcome.race:  # the sanitizer reports each problem only once
            self.stop()
        return outcome

    def _ready(self, case: Case) -> "_Worker":
        """A worker compiles only once, and equal pointers call for a version of their own."""
        words = [case.parameters[start : start + 8] for start in range(0, len(case.parameters), 8)]
        pointers = [word for word in words if region_at(case.regions, int.from_bytes(word, "little"))]
        shape = case.geometry._replace(grid=(1, 1, 1), shared_size=bool(case.geometry.shared_size))
        needs = shape, list(map(pointers.index, pointers))
        if self._worker is None or needs != self._compiled_for:
            self.stop()
            # On one thread, results repeat. But a cooperative grid is as large as all the threads can hold.
            threads = (
                {"POBI_THREADS": "1"} if self._is_repeatable and not case.geometry.is_cooperative else {}
            )
            self._worker, self._compiled_for = _Worker(self._environment | threads), needs
            memory = self._memory + 16 * sum(region.size for region in case.regions)
            job = Job(self._code, self._kernel, case, _PROCESSOR_SECONDS, memory, self._setup.device == "cpu")
            self._worker.exchange(job, _COMPILING_SECONDS)
        return self._worker

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.stop()
        self._worker = None


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self._output, self._messages = _Log(), _Log()
        self._case: Case | None = None  # which it holds
        self._on_tuning: list[str] = []  # the runtime's messages
        reading, writing = os.pipe()
        self._replies = os.fdopen(reading, "rb")
        command = [sys.executable, "-P", "-c", _BOOTSTRAP, str(writing), str(Path(pobi.__file__).parents[1])]
        self._process = subprocess.Popen(
            command,
            env=environment,
            pass_fds=[writing],
            stdin=subprocess.PIPE,
            stdout=self._output.descriptor,
            stderr=self._messages.descriptor,
        )
        os.close(writing)

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError, ValueError):
            self._process.communicate()
        self._replies.close()
        os.close(self._output.descriptor)
        os.close(self._messages.descriptor)

    def run(self, case: Case, seconds: float, is_timed: bool) -> Outcome:
        start = time.perf_counter()
        contents = [] if is_timed else [np.empty(region.size, np.uint8) for region in case.regions]
        header = self.exchange((None if case is self._case else case, is_timed), seconds, contents)
        self._case = case
        reported = header.get("seconds")
        spent = reported if is_timed and isinstance(reported, float) else time.perf_counter() - start
        return Outcome(contents, sorted(self._output.new_lines()), race=self._first_report(), seconds=spent)

    def require_tuned(self) -> None:
        """The runtime falls back on the original, which would then pass for the winner."""
        if misses := [line for line in self._on_tuning if not line.endswith(" is used")]:
            raise _StoppedError(misses[0].removeprefix("pobi: "))
        if not self._on_tuning:
            raise _StoppedError("the runtime did not use it")

    def exchange(
        self, request: object, seconds: float, contents: list[Bytes] | None = None
    ) -> dict[str, Any]:
        assert self._process.stdin is not None
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._process.kill)
        deadline = time.monotonic() + seconds
        timer.start()
        try:
            pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            header = dict(json.loads(self._replies.readline(_LONGEST_HEADER)))
            if "error" in header:
                raise _StoppedError(self._first_report() or str(header["error"]))
            if all(self._replies.readinto(data.data) == len(data) for data in contents or []):
                return header
        except (OSError, ValueError, TypeError, RecursionError):
            pass
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise _LateError(f"it did not end in {seconds:.3g} seconds")
        raise _StoppedError(self._cause_of_death())

    def _first_report(self) -> str:
        lines = self._messages.new_lines()
        self._on_tuning += [line for line in lines if line.startswith(_ON_TUNING)]
        starts = [place for place, line in enumerate(lines) if line.startswith(_SANITIZER_ERROR)]
        if not starts:
            return ""
        details = itertools.takewhile(
            lambda line: line.startswith("  "), lines[starts[0] + 1 : starts[0] + 3]
        )
        return "; ".join([lines[starts[0]].removeprefix(_SANITIZER_ERROR), *map(str.strip, details)])

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if (status := self._process.wait(1)) < 0:
                return f"its process crashed ({signal.strsignal(-status)})"
        return " ".join(["its process stopped answering", *self._messages.new_lines()[-1:]])


class _Log:
    """A file that a worker writes to."""

    def __init__(self) -> None:
        self.descriptor = os.memfd_create("pobi-output")
        self._position = 0

    def new_lines(self) -> list[str]:
        data = os.pread(self.descriptor, MOST_OUTPUT, self._position)
        self._position += len(data)
        return data.decode(errors="replace").splitlines()
