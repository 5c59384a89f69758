"""Runs compiled kernels in another process, `executor.py`, which is given inputs and never the results."""

import json
import os
import pickle
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import IO

import numpy as np

from pobi.assist.dataset.checking import sandbox
from pobi.assist.dataset.checking.reference import Reference
from pobi.capture.memory import Bytes
from pobi.capture.verify.cases import Case
from pobi.launcher.tracing import without_tracing
from pobi.port.findings import Check, Level
from pobi.port.mlx.kernels import MetalKernel
from pobi.processes import run_limited

_EXECUTOR = "pobi.assist.dataset.checking.executor"
_OWN_SECONDS, _ANSWER_SECONDS = 600, 60  # for one kernel
_LONGEST_LINE = 1 << 16
_LONGEST_MESSAGE = 300


class Stage(StrEnum):
    """The executor names each as it begins. None of the kernel's code runs before the third."""

    COMPILING = "compiling"
    OPENING = "opening"
    RUNNING = "running"
    DONE = "done"


@dataclass(frozen=True)
class Attempt:
    reference: Reference
    code: str
    metal: MetalKernel | None = None  # pobi's own port, which says how Python calls the code


@dataclass(frozen=True)
class Job:
    program: object  # as its engine takes it
    cases: Sequence[Case]


@dataclass(frozen=True)
class Request:
    engine: str
    jobs: Sequence[Job]
    seconds: int
    readable: Sequence[str] | None  # None unless the code is to be confined


@dataclass(frozen=True)
class Setting:
    engine: str
    folder: Path
    is_trusted: bool
    environment: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[str] = ()


def execute(setting: Setting, programs: Sequence[tuple[object, Reference]]) -> list[Check]:
    """The process ends at the first kernel that fails to run, and a new one takes the rest."""
    checks: list[Check] = []
    while rest := programs[len(checks) :]:
        with tempfile.TemporaryFile() as replies:
            ending = _run(setting, [Job(program, reference.cases) for program, reference in rest], replies)
            replies.seek(0)
            for _, reference in rest:
                check, goes_on = _read(replies, reference, ending)
                checks += [check] * (len(programs) - len(checks) if check.notes else 1)
                if not goes_on:
                    break
    return checks


def _run(setting: Setting, jobs: Sequence[Job], replies: IO[bytes]) -> str:
    """Returns how the process ended."""
    seconds = _OWN_SECONDS if setting.is_trusted else _ANSWER_SECONDS
    request = Request(setting.engine, jobs, seconds, None if setting.is_trusted else setting.readable)
    (setting.folder / "request").write_bytes(pickle.dumps(request))
    environment = sandbox.without_secrets(without_tracing(os.environ)) | dict(setting.environment)
    environment |= {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": str(setting.folder)}
    with tempfile.TemporaryFile() as messages:
        command, limit = sandbox.python_command(_EXECUTOR), seconds * (len(jobs) + 1)
        status = run_limited(command, setting.folder, (replies, messages), limit, environment)
        said = os.pread(messages.fileno(), _LONGEST_LINE, 0).decode(errors="replace").strip()
    if status in (None, -signal.SIGALRM):
        return f"it did not end in {seconds} seconds"
    if status is not None and status < 0:
        return f"it crashed ({signal.strsignal(-status)})"
    return said.rpartition("\n")[2][:_LONGEST_MESSAGE] or "it stopped"


def _read(replies: IO[bytes], reference: Reference, ending: str) -> tuple[Check, bool]:
    """Also says whether the process went on."""
    said: dict[str, str] = {}
    while said.get("stage") != Stage.DONE and (line := _line(replies)):
        said |= line
    stage, error = said.get("stage"), said.get("error", ending)
    if stage == Stage.COMPILING:
        return Check(failure=error), False
    if stage in (None, Stage.OPENING):
        return Check(Level.COMPILED if stage else Level.NEVER_COMPILED, notes=[error]), False
    results = [[np.empty(region.size, np.uint8) for region in case.regions] for case in reference.cases]
    is_done = stage == Stage.DONE and said.get("level") in list(Level)
    if not is_done or not all(_fill(replies, data) for each in results for data in each):
        return Check(Level.COMPILED, error), False
    difference = reference.difference(results)
    return Check(Level.COMPILED if difference else Level(said["level"]), difference), True


def _line(replies: IO[bytes]) -> dict[str, str]:
    try:
        fields = dict(json.loads(replies.readline(_LONGEST_LINE)))
        return {key: str(value)[:_LONGEST_MESSAGE] for key, value in fields.items()}
    except (ValueError, TypeError, RecursionError):
        return {}


def _fill(replies: IO[bytes], data: Bytes) -> bool:
    read = replies.read(len(data))
    data[: len(read)] = np.frombuffer(read, np.uint8)
    return len(read) == len(data)
