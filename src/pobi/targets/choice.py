"""Picks the compiler for a GPU's target string, such as `gfx1100` or `opencl:fp64`."""

from collections.abc import Callable

from pobi.ir.nodes import Program
from pobi.targets.gpu.kernel import CompiledKernel
from pobi.targets.gpu.options import GpuOptions


def is_opencl(target: str) -> bool:
    return target.partition(":")[0] == "opencl"


def check_gpu_target(target: str) -> None:
    """Raises PobiError, with the choices, unless there is such a target."""
    if is_opencl(target):
        from pobi.targets.source.opencl import features

        features.parse_target(target)
    else:
        from pobi.targets.amdgpu import processors

        processors.parse_target(target)


def compile_for_gpu(
    program: Program, target: str, options: GpuOptions, dump: Callable[[str, str], None] | None = None
) -> CompiledKernel:
    # Each is imported on demand, since only AMD's needs LLVM.
    if is_opencl(target):
        from pobi.targets.source import opencl

        return opencl.compile_kernel(program, target, options, dump)

    from pobi.targets.amdgpu import compiler

    return compiler.compile_kernel(program, target, options, dump)
