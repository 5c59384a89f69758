"""The process in which one kernel runs. It is given inputs, and never the results that are expected.

Requests are pickled. Replies are only a line of JSON and raw bytes, since the kernel may have got loose.
"""

import json
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_uint, c_void_p
from dataclasses import dataclass, replace
from io import BufferedReader
from typing import BinaryIO

import numpy as np

from pobi.capture import device
from pobi.capture.memory import Bytes, Region, Relocation, relocation_of
from pobi.capture.verify.cases import Case
from pobi.capture.verify.confinement import limit_resources, lock_down
from pobi.errors import PobiError
from pobi.python_api.driver import call

MOST_OUTPUT = 16 << 20

_TIMING_SECONDS = 0.1
_MOST_TIMED_RUNS = 200


@dataclass(frozen=True)
class Job:
    code: bytes
    kernel: str
    sample: Case  # the others have the same shape of block
    seconds: float  # of the processor, in all
    memory: int
    is_confined: bool


def main() -> None:
    with open(0, "rb") as requests, open(int(sys.argv[1]), "wb") as replies:
        try:
            _serve(requests, replies)
        except PobiError as error:
            _reply(replies, {"error": str(error)})
        except MemoryError:
            _reply(replies, {"error": "it ran out of memory"})
    os._exit(0)


def _serve(requests: BufferedReader, replies: BinaryIO) -> None:
    job: Job = pickle.load(requests)
    limit_resources(job.seconds, job.memory if job.is_confined else sys.maxsize)
    kernel = _Kernel(job)
    if job.is_confined:
        lock_down([0, 1, 2, replies.fileno()], MOST_OUTPUT)
    _reply(replies, {})
    case = job.sample
    while requests.peek(1):
        new_case, is_timed = pickle.load(requests)
        case = new_case or case
        if is_timed:
            _reply(replies, {"seconds": kernel.time(case)})
        else:
            _reply(replies, {}, kernel.run(case))


def _reply(replies: BinaryIO, header: dict[str, object], contents: list[Bytes] | None = None) -> None:
    replies.write(json.dumps(header).encode() + b"\n")
    for data in contents or []:
        replies.write(data.data)
    replies.flush()


class _Kernel:
    def __init__(self, job: Job) -> None:
        device.start()
        self._name = job.kernel
        self._module = device.LoadedModule(job.code)
        self._initial: dict[str, Bytes] = {}
        for region in job.sample.regions:
            if region.variable and (address := self._module.address_of(region)):
                [self._initial[region.variable]] = device.download([region], [address], Relocation([]))
        self._compile(job.sample)

    def _compile(self, sample: Case) -> None:
        """A launch that is captured is compiled, and does not run."""
        stream = c_void_p()
        call("cuStreamCreate", byref(stream), c_uint(0))
        with self._placed(sample) as (_, relocation):
            launch = self._module.prepare(self._name, sample.geometry, sample.parameters, relocation)
            call("cuStreamBeginCapture_v2", stream, 0)
            launch(stream)
            call("cuStreamEndCapture", stream, byref(c_void_p()))

    @contextmanager
    def _placed(self, case: Case) -> Iterator[tuple[list[int], Relocation]]:
        buffers, addresses = [], []
        for region in case.regions:
            address = self._module.address_of(region) if region.variable else None
            if address is None:
                buffers.append(device.Buffer(region.base, region.size, region.kind))
            addresses.append(address or buffers[-1].address)
        yield addresses, relocation_of(case.regions, addresses)
        for buffer in buffers:
            buffer.free()

    def _own_table(self, region: Region) -> Region:
        return replace(region, data=self._initial.get(region.variable, region.data))

    def _launch(self, case: Case, addresses: list[int], relocation: Relocation) -> float:
        regions = [self._own_table(each) if each.variable in case.tables else each for each in case.regions]
        device.upload(regions, addresses, relocation)
        launch = self._module.prepare(self._name, case.geometry, case.parameters, relocation)
        device.synchronize()
        start = time.perf_counter()
        launch(None)
        device.synchronize()
        return time.perf_counter() - start

    def run(self, case: Case) -> list[Bytes]:
        with self._placed(case) as (addresses, relocation):
            self._launch(case, addresses, relocation)
            contents = device.download(case.regions, addresses, relocation)
        # A table that was left alone shows only in the results.
        for place, region in enumerate(case.regions):
            if region.variable in case.tables and np.array_equal(
                contents[place], self._own_table(region).data
            ):
                contents[place] = region.data
        return contents

    def time(self, case: Case) -> float:
        """The best of several runs."""
        end = time.perf_counter() + _TIMING_SECONDS
        with self._placed(case) as placed:
            times = [self._launch(case, *placed)]
            while len(times) < _MOST_TIMED_RUNS and time.perf_counter() < end:
                times.append(self._launch(case, *placed))
        return min(times)
