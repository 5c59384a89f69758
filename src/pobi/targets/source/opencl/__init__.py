"""The OpenCL C target."""

from pobi.targets.source.opencl.compiler import compile_kernel
from pobi.targets.source.opencl.features import FEATURES

__all__ = ["FEATURES", "compile_kernel"]
