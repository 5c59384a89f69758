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
from benchmarks.large_module import SMALL_KERNEL, large_module
from pobi.containers.fatbin import write_fatbin
from pobi.ptx import PtxModule
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions

_PROGRAMS = FOLDER / "programs"
# NVIDIA's programs cost more to start, because their static runtime has to be diverted.
_COMPILER = NVIDIA_NVCC if has_nvidia_nvcc() else POBI_NVCC
_INSTRUCTION = re.compile(r"^\s+[a-z@][^;]*;", re.MULTILINE)
_LARGE_MODULE_SIZE = 30_000_000
_PEAK_MEMORY = re.compile(r"VmHWM:\s*(\d+) kB")


def launch_costs(program: Path) -> None:
    queued, synchronised = map(float, _run_on_pobi(program, "time").split())
    _print_row("empty launch, queued", queued, "us")
    _print_row("empty launch, with a synchronise", synchronised, "us")


def start_costs(program: Path, scratch: Path) -> None:
    """Against the same program started directly and making no CUDA call, since it cannot run otherwise."""
    python, compiler_started = _watched_python(scratch)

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


def large_module_costs(scratch: Path) -> None:
    program = build(POBI_NVCC, _PROGRAMS / "first_launch.cpp", "first_launch", "-O2", "-lcuda")
    ptx = large_module(_LARGE_MODULE_SIZE).encode()
    module = scratch / "module"
    command = [str(program), str(module), SMALL_KERNEL]
    for form, image in (("fatbin", write_fatbin(ptx, 80)), ("text", ptx)):
        module.write_bytes(image)
        caches = [tempfile.mkdtemp(dir=scratch) for _ in range(3)]
        for state in ("cold", "warm"):
            times, peaks = zip(*(time_and_memory(command, cache, scratch) for cache in caches), strict=True)
            _print_row(f"first launch, 30 MB {form}, {state}", statistics.median(times) * 1e3, "ms")
            _print_row("  peak memory, with the compiler's", max(peaks) / 1e6, "MB")


def registration_cost() -> None:
    program = build(POBI_NVCC, _PROGRAMS / "registration.cpp", "registration", "-O2")
    seconds = statistics.median(float(_run_on_pobi(program, "")) for _ in range(5))
    _print_row("register 24,000 kernels", seconds * 1e3, "ms")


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


def _watched_python(scratch: Path) -> tuple[Path, Path]:
    """An interpreter for the compiler, and the file in which it notes its process id as it starts."""
    python, note = scratch / "python", scratch / "python.started"
    python.write_text(f'#!/bin/sh\necho $$ > "$0.started"\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o700)
    note.unlink(missing_ok=True)
    return python, note


def time_and_memory(command: list[str], cache: str, scratch: Path) -> tuple[float, int]:
    """The seconds that the program prints, and its peak memory plus that of its compiler."""
    python, compiler = _watched_python(scratch)
    environment = {**os.environ, "POBI_CACHE_DIR": cache, "POBI_PYTHON": str(python)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        seconds = process.stdout.readline()
        if not seconds:
            raise BenchmarkError(f"{command[0]} failed")
        peak = _peak_memory(process.pid)
        return float(seconds), peak + (_peak_memory(int(compiler.read_text())) if compiler.exists() else 0)


def _peak_memory(process_id: int) -> int:
    return int(_PEAK_MEMORY.findall(Path(f"/proc/{process_id}/status").read_text())[0]) * 1024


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
            large_module_costs(Path(scratch))
        registration_cost()
        compile_cost("host")
        compile_cost("avx2")
        build_cost()
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
