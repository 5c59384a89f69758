"""Loads CUDA source or PTX, and launches its kernels on NumPy arrays. Users import this from `pobi`."""

from pobi.errors import PobiError
from pobi.python_api.driver import CudaError
from pobi.python_api.module import Kernel, Module, load_cuda, load_file, load_ptx

__all__ = ["CudaError", "Kernel", "Module", "PobiError", "load_cuda", "load_file", "load_ptx"]
