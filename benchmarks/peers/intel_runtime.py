"""Points this process at Intel's OpenCL CPU runtime."""

import os
from importlib import metadata

from benchmarks.building import BenchmarkError

_ARCHITECTURES = {"avx512": "skx", "avx2": "core-avx2", "sse2": "corei7"}  # it has nothing below SSE4.2


def use_intel_runtime(instruction_set: str) -> None:
    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        raise BenchmarkError("Intel's runtime is not installed; run `make bench`") from None
    # The wheel's own .icd file holds a dummy path.
    library = next(file for file in files if file.name == "libintelocl.so")
    path = os.path.realpath(str(library.locate()))
    if " " in path:
        raise BenchmarkError(
            "Intel's runtime does not start from a path with a space; move the checkout, or leave out "
            "that peer with --peers pobi,openmp"
        )
    os.environ["OCL_ICD_FILENAMES"] = path
    if instruction_set != "host":
        os.environ["CL_CONFIG_CPU_TARGET_ARCH"] = _ARCHITECTURES[instruction_set]
