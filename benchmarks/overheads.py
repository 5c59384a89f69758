"""Time what pobi costs besides running kernels: python -m benchmarks.overheads"""

import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.building import (
    FOLDER,
    NVIDIA_NVCC,
    POBI_NVCC,
    BenchmarkError,
    build,
    build_ptx,
    has_nvidia_nvcc,
)
from pobi.ptx import PtxModule
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions

_PROGRAMS = FOLDER / "programs"
# NVIDIA's programs cost more to start, because their static runtime has to be diverted.
_COMPILER = NVIDIA_NVCC if has_nvidia_nvcc() else POBI_NVCC
_INSTRUCTION = re.compile(r"^\s+[a-z@][^;]*;", re.MULTILINE)


def launch_costs(program: Path) -> None:
    queued, synchronised = map(float, _run_on_pobi(program, "time").split())
    _print_row("empty launch, queued", queued, "us")
    _print_row("empty launch, with a synchronise", synchronised, "us")


def start_costs(program: Path, scratch: Path) -> None:
    """Against the same program started directly and making no CUDA call, since it cannot run otherwise."""
    python = scratch / "python"
    compiler_started = scratch / "python.started"
    python.write_text(f'#!/bin/sh\n: > "$0.started"\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o700)

    def run_with(cache: str) -> None:
        _run_on_pobi(program, "once", POBI_CACHE_DIR=cache, POBI_PYTHON=str(python))

    warm_cache = tempfile.mkdtemp(dir=scratch)
    run_with(warm_cache)
    compiler_started.unlink()
    direct = _median_milliseconds(lambda: subprocess.run([program], check=True), 11)
    warm = _median_milliseconds(lambda: run_with(warm_cache), 11)
    if compiler_started.exists():
        raise BenchmarkError("a warm run started the compiler")
    cold = _median_milliseconds(lambda: run_with(tempfile.mkdtemp(dir=scratch)), 3)
    _print_row("added by a warm `pobi run`", warm - direct, "ms")
    _print_row("added by a cold `pobi run`", cold - direct, "ms")


def compile_cost(instruction_set: str) -> None:
    """From PTX text to machine code, as in a compile worker that has already started."""
    ptx = build_ptx(_PROGRAMS / "mixed.cu", _COMPILER).read_text()
    options = CpuOptions(instruction_set, block=(256, 1, 1))
    milliseconds = _median_milliseconds(
        lambda: compile_kernel(PtxModule([ptx]).translate("mixed"), options), 3
    )
    _print_row(
        f"compile {len(_INSTRUCTION.findall(ptx))} instructions, {instruction_set}", milliseconds, "ms"
    )


def build_cost() -> None:
    source = _PROGRAMS / "empty_launch.cu"
    milliseconds = _median_milliseconds(lambda: build(POBI_NVCC, source, "built_by_pobi", "-O3"), 3)
    _print_row("build a small program", milliseconds, "ms")


def _run_on_pobi(program: Path, argument: str, **settings: str) -> str:
    pobi = Path(sys.executable).with_name("pobi")
    environment = {**os.environ, **settings}
    result = subprocess.run(
        [pobi, "run", "--", program, argument], env=environment, stdout=subprocess.PIPE, text=True
    )
    if result.returncode != 0:
        raise BenchmarkError(f"{program.name} {argument} ended with status {result.returncode}")
    return result.stdout


def _median_milliseconds(action: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def _print_row(title: str, value: float, unit: str) -> None:
    print(f"{title:<36}{value:>10.1f} {unit}", flush=True)


def main() -> int:
    try:
        program = build(_COMPILER, _PROGRAMS / "empty_launch.cu", "empty_launch", "-O3", "-arch=sm_80")
        launch_costs(program)
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            start_costs(program, Path(scratch))
        compile_cost("host")
        compile_cost("avx2")
        build_cost()
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
