"""The copy of the process in which LLVM runs."""

import sys

from tests.support.programs import run

# The handler stands for ONNX Runtime's, which waits for threads that a copy lacks.
PROGRAM = """
import ctypes, os
from pobi.targets.amdgpu.isolation import ToolError, run_apart

system = ctypes.CDLL(None)
system.on_exit(system.abort, None)
try:
    run_apart(lambda: system.exit(3))
except ToolError as error:
    print(error, flush=True)
os._exit(0)
"""


def test_an_exit_in_the_copy_runs_no_handler_of_the_parent():
    assert run(sys.executable, "-c", PROGRAM).stdout == "LLVM failed: status 3\n"
