"""The process in which kernels run. It replies with lines of JSON and raw bytes, since one may get loose."""

import json
import os
import pickle
import resource
import signal
import sys
from pathlib import Path
from typing import BinaryIO

import pobi
from pobi.assist.dataset.checking import sandbox
from pobi.assist.dataset.checking.engines import ENGINES, Engine
from pobi.assist.dataset.checking.execution import Job, Request, Stage
from pobi.errors import PobiError

_MOST_OUTPUT = 4 << 30
_ERRORS = (PobiError, RuntimeError, OSError, ValueError, TypeError, MemoryError)


def main() -> None:
    request: Request = pickle.loads(Path("request").read_bytes())
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # kernels and runtimes print what they like
        engine = ENGINES[request.engine]()
        if request.readable is not None:
            python = [sys.prefix, sys.base_prefix, str(Path(pobi.__file__).parent)]
            sandbox.restrict_files([*python, *request.readable, *engine.readable], engine.devices)
            resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_OUTPUT, _MOST_OUTPUT))
        for job in request.jobs:
            signal.alarm(request.seconds)
            if not _serve(engine, job, request.readable is not None, replies):
                break
    os._exit(0)


def _serve(engine: Engine, job: Job, is_confined: bool, replies: BinaryIO) -> bool:
    try:
        _say(replies, stage=Stage.COMPILING)
        engine.compile(job.program, job.cases)
        _say(replies, stage=Stage.OPENING)
        if is_confined:
            sandbox.restrict_calls()
        _say(replies, stage=Stage.RUNNING, level=engine.open(job.program))
        results = [engine.run(job.program, case) for case in job.cases]
    except _ERRORS as error:
        _say(replies, error=str(error)[:1000] or "it ran out of memory")
        return False
    _say(replies, stage=Stage.DONE)
    for contents in results:
        for data in contents:
            replies.write(data.tobytes())
    replies.flush()
    return True


def _say(replies: BinaryIO, **fields: str) -> None:
    replies.write(json.dumps(fields).encode() + b"\n")
    replies.flush()
