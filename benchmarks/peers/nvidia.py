"""The CUDA kernels with nothing of pobi's: built by nvcc, and run by NVIDIA's driver."""

import ctypes

from benchmarks.building import NVIDIA_NVCC, BenchmarkError
from benchmarks.peers import gpu


class Runner(gpu.Runner):
    compiler = NVIDIA_NVCC

    def _open_driver(self, instruction_set: str) -> ctypes.CDLL:
        try:
            return ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise BenchmarkError(f"NVIDIA's driver is needed: {error}") from None
