"""Each test runs in the interpreter, through the shared expansion, and on the CPU target in several ways."""

from functools import partial
from unittest import mock

import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.ir.passes import lower_matrix
from pobi.ir.printer import print_program
from pobi.ir.verifier import verify
from pobi.targets.cpu.options import Mode
from tests.amdgpu.families import compile_and_interpret
from tests.ptx.harness import Device
from tests.ptx.through_libcuda import DriverDevice
from tests.sass.device import LiftingDevice
from tests.sass.shortfalls import mark_if_known
from tests.support import amd, cpu, opencl


def run_from_text(program, *args, **launch):
    return interpreter.run(parse_program(print_program(program)), *args, **launch)


def run_expanded(program, *args, **launch):
    lower_matrix.run(program.kernel)
    verify(program)
    return interpreter.run(program, *args, **launch)


def run_on_cpu(program, grid, block, params, *, buffers, instruction_set="host", **options):
    if not cpu.runnable(instruction_set):
        pytest.skip(f"this processor has no {instruction_set}")
    cpu.run(program, (grid, 1, 1), (block, 1, 1), params, instruction_set=instruction_set, **options)


def run_with_calls(*args, **launch):
    """As on an AMD processor that has no matrix instructions, in a kernel with many products."""
    with (
        mock.patch("pobi.targets.amdgpu.matrix.is_native", return_value=False),
        mock.patch("pobi.targets.amdgpu.called_products.MOST_EXPANSIONS", 0),
    ):
        return amd.run(*args, **launch)


ENGINES = {
    "interpreter": run_from_text,
    "expanded": run_expanded,
    "cpu": run_on_cpu,
    "general": partial(run_on_cpu, mode=Mode.GENERAL),
    "avx2": partial(run_on_cpu, instruction_set="avx2"),
    "sse2": partial(run_on_cpu, instruction_set="sse2"),
    "opencl": opencl.run,
    "opencl-bare": opencl.run_bare,
    "wave32": amd.run,
    "wave64": amd.run_wave64,
    "amd-calls": run_with_calls,
    "families": compile_and_interpret,
}


def engines(*quick):
    names = [*ENGINES, "libcuda", "sass"]
    return [pytest.param(name, marks=() if name in quick else pytest.mark.full) for name in names]


def device_for(request):
    name = request.param
    if name == "sass":
        mark_if_known(request)
        return LiftingDevice(interpreter.run)
    return DriverDevice() if name == "libcuda" else Device(ENGINES[name])


@pytest.fixture(params=engines("interpreter"))
def device(request):
    """For tests of every form."""
    return device_for(request)


@pytest.fixture(params=engines("interpreter", "expanded", "cpu", "general", "avx2"))
def any_device(request):
    """For the few tests that are quick enough on all engines."""
    return device_for(request)
