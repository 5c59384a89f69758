"""Every test that runs PTX does so through `device`, once on each engine."""

import pytest

from pobi.ir import interpreter
from pobi.ir.ops import Op
from tests.amdgpu.families import compile_and_interpret
from tests.decompiler.round_trip import DecompilingDevice
from tests.ptx.harness import Device
from tests.ptx.through_libcuda import DriverDevice
from tests.sass.device import LiftingDevice
from tests.sass.shortfalls import mark_if_known
from tests.support import amd, cpu, gpu, opencl


def run_on_cpu(program, grid, block, params, *, buffers, **launch):
    if any(instr.op is Op.SERVICE for item in program.functions.values() for instr in item.instructions()):
        pytest.skip("printf, assert and malloc need the runtime")
    grid, block = ((shape, 1, 1) if isinstance(shape, int) else shape for shape in (grid, block))
    try:
        cpu.run(program, grid, block, params, **launch)
    except cpu.Stopped as stopped:
        raise interpreter.KernelFault(stopped.fault, program.interface.name, "") from None
    return ""


# An engine has the signature of `interpreter.run`, returns what was printed and raises KernelFault.
ENGINES = [
    pytest.param(interpreter.run, id="interpreter"),
    pytest.param(run_on_cpu, id="cpu", marks=pytest.mark.full),
    pytest.param(gpu.interpret, id="prepared", marks=pytest.mark.full),
    pytest.param(opencl.run, id="opencl", marks=pytest.mark.full),
    pytest.param(opencl.run_bare, id="opencl-bare", marks=pytest.mark.full),
    pytest.param(amd.run, id="wave32", marks=pytest.mark.full),
    pytest.param(amd.run_wave64, id="wave64", marks=pytest.mark.full),
    pytest.param(compile_and_interpret, id="families", marks=pytest.mark.full),
]
# By a part of a test's name, what decompiled code cannot say.
BEYOND_CUDA = {
    "-bad_call]": "a call to nowhere becomes a plain trap",
    "test_kernel_parameters_by_name": "a type's size is a multiple of its alignment",
}


@pytest.fixture(
    params=[
        *ENGINES,
        *(pytest.param(name, marks=pytest.mark.full) for name in ("libcuda", "decompiled", "sass")),
    ]
)
def device(request):
    if request.param == "libcuda":
        if request.path.name == "test_textures.py":
            pytest.skip("these descriptors are made by hand, and hold the host's addresses")
        return DriverDevice()
    if request.param == "sass":
        mark_if_known(request)
        return LiftingDevice(interpreter.run)
    if request.param != "decompiled":
        return Device(request.param)
    for name, reason in BEYOND_CUDA.items():
        if name in request.node.name:
            request.applymarker(pytest.mark.xfail(reason=reason))
    return DecompilingDevice(interpreter.run)
