"""Runs the tests' PTX as a program would: on the device that `--device` names, or on NVIDIA's driver."""

import re
import sys

import numpy as np
import pytest

from pobi.home import library
from pobi.ir.interpreter import KernelFault
from pobi.ir.types import Fault
from tests.ptx.harness import Device
from tests.support import nvidia
from tests.support.gpu import dim3
from tests.support.worker import DriverFailure, Worker

_FAULTS = {710: Fault.ASSERT, 714: Fault.STACK_OVERFLOW, 718: Fault.BAD_CALL, 719: Fault.TRAP}
_FOR_ANOTHER_GPU = re.compile(r"not supported on \.target|requires \.target")

_worker = Worker("tests.support.libcuda_worker", lambda: {"POBI_PYTHON": sys.executable})


class DriverDevice(Device):
    def __init__(self):
        super().__init__(engine=None)

    def launch(self, loaded, *arguments, name="k", grid=1, block=1, shared=0):
        if len(loaded.sources) > 1:
            pytest.skip("this engine does not link")
        [text] = (each.encode() if isinstance(each, str) else each for each in loaded.sources)
        driver = "libcuda.so.1" if nvidia.active else str(library("libcuda.so.1"))
        contents = [each if isinstance(each, bytes) else bytearray(each.data) for each in arguments]
        shape = (*dim3(grid), *dim3(block), shared)
        buffers, refusal, printed = _worker.ask(driver, text, name, shape, contents)
        if refusal:
            _explain(*refusal, name, printed)
        arrays = [each for each in arguments if not isinstance(each, bytes)]
        for array, content in zip(arrays, buffers, strict=True):
            array[...] = np.frombuffer(content, array.dtype).reshape(array.shape)
        return printed


def _explain(call, status, log, kernel, printed):
    if _FOR_ANOTHER_GPU.search(log):
        pytest.skip("this GPU lacks the instruction")
    if not log:
        _worker.stop()  # a fault spoils the process
    if status in _FAULTS:
        raise KernelFault(_FAULTS[status], kernel, printed)
    raise DriverFailure(f"{call} gave {status}: {log}{printed}")
