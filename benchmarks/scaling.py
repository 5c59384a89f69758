"""Time and memory with ten times the data, kernels or launches: python -m benchmarks.scaling"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.building import FOLDER, POBI_NVCC, BenchmarkError, build
from benchmarks.overheads import time_and_memory

_ROUNDS = 3
_KERNEL = """
.visible .entry add_one_{number}(.param .u64 data) {{
  .reg .b32 %r<4>; .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [data];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  ld.global.u32 %r3, [%rd1]; add.u32 %r3, %r3, 1; st.global.u32 [%rd1], %r3;
}}"""


class Job(NamedTuple):
    kernels: int = 1
    launches: int = 1  # of each kernel
    words: int = 32


# The smaller and the larger job, and whether the cache is empty, so that each kernel is compiled.
_PAIRS = {
    "data": (Job(1, 10, 1 << 24), Job(1, 10, 10 << 24), False),
    "kernels": (Job(kernels=40), Job(kernels=400), True),
    "launches": (Job(launches=200_000), Job(launches=2_000_000), False),
}


def measure(program: Path, job: Job, is_cold: bool, scratch: Path) -> tuple[float, int]:
    module, warm_cache = scratch / "module.ptx", str(scratch / "cache")
    kernels = (_KERNEL.format(number=number) for number in range(job.kernels))
    module.write_text(".version 7.0\n.target sm_80\n.address_size 64\n" + "".join(kernels))
    command = [str(word) for word in (program, module, *job)]
    if not is_cold:
        time_and_memory(command, warm_cache, scratch)
    return time_and_memory(command, tempfile.mkdtemp(dir=scratch) if is_cold else warm_cache, scratch)


def report(program: Path, name: str, scratch: Path) -> None:
    *jobs, is_cold = _PAIRS[name]
    rounds = [[measure(program, job, is_cold, scratch) for job in jobs] for _ in range(_ROUNDS)]
    time = statistics.median(larger[0] / smaller[0] for smaller, larger in rounds)
    memory = statistics.median(larger[1] / smaller[1] for smaller, larger in rounds)
    print(f"ten times the {name}: {time:.1f} times the time, and {memory:.1f} times the memory", flush=True)


def main() -> int:
    try:
        program = build(POBI_NVCC, FOLDER / "programs/scaling.cpp", "scaling", "-O2", "-lcuda")
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            for name in _PAIRS:
                report(program, name, Path(scratch))
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
