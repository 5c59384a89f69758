"""The OpenCL C versions, on PoCL."""

import functools
import os
from typing import Any

from benchmarks.building import ROOT, BenchmarkError
from benchmarks.peers import intel

LIBRARY = ROOT / "build/pocl/lib/libpocl.so"
_PROCESSORS = {"avx512": "skylake-avx512", "avx2": "haswell", "sse2": "core2"}


class Runner(intel.Runner):
    @staticmethod
    @functools.cache
    def open_context(instruction_set: str) -> Any:
        if not LIBRARY.exists():
            raise BenchmarkError("PoCL is not installed; run `make bench-pocl`")
        os.environ["OCL_ICD_FILENAMES"] = os.environ["OCL_ICD_VENDORS"] = str(LIBRARY)
        if instruction_set != "host":
            os.environ["POCL_LLVM_CPU_NAME"] = _PROCESSORS[instruction_set]
            os.environ["POCL_KERNELLIB_NAME"] = instruction_set
        return intel.cpu_context("pocl", "PoCL")
