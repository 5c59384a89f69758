"""The CUDA kernels on pobi, lifted from the machine code that NVIDIA's nvcc makes."""

import os
from pathlib import Path

from benchmarks.building import NVIDIA_NVCC, ONLY_MACHINE_CODE, build
from benchmarks.peers import pobi
from pobi.switches import LIFT_SASS


class Runner(pobi.Runner):
    def _build(self, source: Path) -> Path:
        os.environ[LIFT_SASS] = "1"
        return build(NVIDIA_NVCC, source, f"{source.stem}.cubin", "-O3", *ONLY_MACHINE_CODE, "-cubin")
