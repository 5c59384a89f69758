"""One processor of each family. The emulator runs only gfx1100, so the others can only be compiled for."""

import os
import zlib

from benchmarks import rocm
from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.ir.printer import print_program
from pobi.targets.amdgpu.compiler import compile_kernel
from pobi.targets.gpu.options import GpuOptions
from tests.support.gpu import dim3

TARGETS = ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"]


def check_compiles(program, target, block=None):
    """Reports whether comgr was there to read the result."""
    compiled = compile_kernel(program, target, GpuOptions(block))
    if not rocm.library_folder():
        return False
    code = rocm.read(compiled.code)
    assert code.target == target
    assert code.argument_kinds == ["by_value"]
    assert code.shared_size == compiled.kernel.shared_size
    assert code.instructions
    return True


def compile_and_interpret(program, grid, block, *args, **launch):
    """An engine that compiles each kernel for one of the targets, or with EVERY_AMD_TARGET=1 for all."""
    text = print_program(program)
    one = TARGETS[zlib.crc32(text.encode()) % len(TARGETS)]
    for target in TARGETS if os.environ.get("EVERY_AMD_TARGET") else [one]:
        check_compiles(parse_program(text), target, dim3(block))
    return interpreter.run(program, grid, block, *args, **launch)
