"""The compiler's and the core's descriptions of the kernel ABI must agree."""

import ctypes
import subprocess
from pathlib import Path

from pobi.targets.cpu import abi

HEADER = Path(__file__).parents[2] / "native" / "core" / "kernel_abi.h"


def constant_name(name):
    return "k" + name.title().replace("_", "")


def test_layouts_and_constants_match_the_header():
    claims = [f"kKernelDone == {abi.STATUS_DONE}", f"kKernelPaused == {abi.STATUS_PAUSED}"]
    claims += [f"{constant_name('kernel_' + fault)} == {code}" for fault, code in abi.STATUS_OF_FAULT.items()]
    claims += [f"{constant_name(flag.name)} == {flag.value}" for flag in abi.ImageFlags]
    for structure in (abi.KernelLaunch, abi.KernelWorkspace, abi.KernelImageHeader, abi.KernelImport):
        name = structure.__name__
        claims.append(f"sizeof({name}) == {ctypes.sizeof(structure)}")
        claims += [f"offsetof({name}, {f}) == {getattr(structure, f).offset}" for f, _ in structure._fields_]
    lines = ["#include <cstddef>", "using namespace pobi;", *(f"static_assert({claim});" for claim in claims)]
    command = ["c++", "-std=c++17", "-fsyntax-only", "-include", HEADER, "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
