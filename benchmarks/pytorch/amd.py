"""Finds the kernels that a run used, and compiles them for AMD's GPUs."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import rocm
from benchmarks.building import BenchmarkError
from pobi.capture.reader import open_trace, read_data
from pobi.containers import find_code
from pobi.errors import PobiError
from pobi.ir.interface import Dim3
from pobi.jit import cache
from pobi.ptx import PtxModule
from pobi.targets.amdgpu import compiler as amdgpu
from pobi.targets.gpu.options import GpuOptions

TARGETS = ("gfx1100", "gfx942")
_LIBRARY_PTX = re.compile(rb"\n\.version .*\.entry (_ZN4pobi4libs\w+).*\n}\n", re.DOTALL)

_library_kernels_seen: set[bytes] = set()


class Kernel(NamedTuple):
    module: PtxModule
    name: str
    block: Dim3 | None


def traced_kernels(folder: Path) -> Iterator[Kernel]:
    (process,) = open_trace(folder)
    for module in process.modules:
        (code,) = find_code(memoryview(read_data(process, module.offset, module.size)), "a traced module")
        ptx = PtxModule(code.sources(module.capability))
        launched = {
            (each.kernel.name, each.block) for each in process.launches if each.kernel.module is module
        }
        for name, block in sorted(launched):
            yield Kernel(ptx, name, block)


def new_library_kernels() -> Iterator[Kernel]:
    """A trace leaves these out, so they are taken from the cache, with those of any earlier run."""
    for entry in sorted(cache.location().glob("v*/*"), key=lambda path: -path.stat().st_mtime):
        content = entry.read_bytes()
        found = _LIBRARY_PTX.search(content) if b".entry _ZN4pobi4libs" in content else None
        if found and found[1] not in _library_kernels_seen:
            _library_kernels_seen.add(found[1])
            yield Kernel(PtxModule([found[0]]), found[1].decode(), None)


def compile_all(kernels: Iterable[Kernel], title: str) -> tuple[bool, str]:
    count = 0
    failures: list[str] = []
    for kernel in kernels:
        count += 1
        failures += filter(None, (_failure(kernel, target) for target in TARGETS))
    done = "compiled, and read by comgr," if rocm.library_folder() else "compiled"
    return not failures, "\n".join(failures) or f"{count} {title} {done} for {' and '.join(TARGETS)}"


def _failure(kernel: Kernel, target: str) -> str | None:
    try:
        compiled = amdgpu.compile_kernel(
            kernel.module.translate(kernel.name), target, GpuOptions(kernel.block)
        )
        if rocm.library_folder():
            rocm.read(compiled.code)
    except (PobiError, BenchmarkError) as error:
        return f"{target}: {error}"
    return None
