"""The compiler's and the core's descriptions of the kernel ABI must agree."""

import ctypes
import subprocess
from pathlib import Path

from pobi.targets.cpu import abi
from pobi.targets.gpu import abi as gpu_abi

CORE = Path(__file__).parents[2] / "native" / "core"


def constant_name(name):
    return "k" + name.title().replace("_", "")


def check_header(header, claims, flags, structures):
    claims = [*claims, *(f"{constant_name(flag.name)} == {flag.value}" for flag in flags)]
    for structure in structures:
        name = structure.__name__
        claims.append(f"sizeof({name}) == {ctypes.sizeof(structure)}")
        claims += [f"offsetof({name}, {f}) == {getattr(structure, f).offset}" for f, _ in structure._fields_]
    lines = ["#include <cstddef>", "using namespace pobi;", *(f"static_assert({claim});" for claim in claims)]
    command = ["c++", "-std=c++17", "-fsyntax-only", "-include", CORE / header, "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


def test_the_cpu_abi_matches_its_header():
    claims = [f"kKernelDone == {abi.STATUS_DONE}", f"kKernelPaused == {abi.STATUS_PAUSED}"]
    claims += [f"{constant_name('kernel_' + fault)} == {code}" for fault, code in abi.STATUS_OF_FAULT.items()]
    structures = (abi.KernelLaunch, abi.KernelWorkspace, abi.KernelImageHeader, abi.KernelImport)
    check_header("kernel_abi.h", claims, abi.ImageFlags, structures)


def test_the_gpu_abi_matches_its_header():
    structures = (gpu_abi.GpuLaunch, gpu_abi.GpuSignals, gpu_abi.GpuImageHeader)
    claims = [f"kKeptAssertions == {gpu_abi.KEPT_ASSERTIONS}", f"kHeapUnit == {gpu_abi.HEAP_UNIT}"]
    check_header("gpu_abi.h", claims, gpu_abi.ImageFlags, (*structures, gpu_abi.GpuMessages, gpu_abi.GpuHeap))
