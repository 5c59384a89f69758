"""The CUDA kernels on pobi again, but built by NVIDIA's nvcc."""

from benchmarks.building import NVIDIA_NVCC
from benchmarks.peers import pobi


class Runner(pobi.Runner):
    compiler = NVIDIA_NVCC
