"""OpenBLAS must not hang or crash the program that it is loaded into. Each case has a process of its own."""

import ctypes
import mmap
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from pobi.python_api.driver import open_library
from tests.libs.harness import Device, Library, cuda
from tests.support.programs import run

ILLEGAL_ADDRESS = 700


def fork_during_a_factorisation():
    solver, side = Library("cusolver"), 1200
    handle = solver.ask("DnCreate")
    matrix = Device(np.random.default_rng(0).random((side, side), np.float32))
    pivots, info = Device(np.zeros(side, np.int32)), Device(np.zeros(1, np.int32))
    for _ in range(5):
        for _ in range(3):
            solver.DnSgetrf(handle, side, side, matrix, side, pivots, pivots, info)
        time.sleep(0.005)
        child = os.fork()
        if child == 0:
            os._exit(0)
        os.waitpid(child, 0)
        cuda("cudaDeviceSynchronize")


def use_a_matrix_with_a_hole(name):
    """The middle one of its three columns is in a page that cannot be read."""
    pages = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.float32)
    middle = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(middle, mmap.PAGESIZE, 0) == 0
    blas, x, y = Library("cublas"), Device(np.ones(3, np.float32)), Device(np.ones(3, np.float32))
    shape = ("CUBLAS_OP_N", 3, 3) if name == "Sgemv_v2" else ("CUBLAS_FILL_MODE_LOWER", 3)
    blas.status(name, blas.ask("Create_v2"), *shape, 1, pages, len(pages) // 3, x, 1, 0, y, 1)
    assert open_library("libcudart.so.13").cudaDeviceSynchronize() == ILLEGAL_ADDRESS


def scale_past_the_end():
    blas = Library("cublas")
    blas.status("Sscal_v2", blas.ask("Create_v2"), 1000, 2, Device(np.ones(3, np.float32)), 1)
    print(open_library("libcudart.so.13").cudaDeviceSynchronize())


CASES = {
    "fork": fork_during_a_factorisation,
    "hole in gemv": lambda: use_a_matrix_with_a_hole("Sgemv_v2"),
    "hole in symv": lambda: use_a_matrix_with_a_hole("Ssymv_v2"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_program_ends(case):
    result = run(
        sys.executable, "-m", __name__, case, cwd=Path(__file__).parents[2], env={"POBI_DEVICE": "cpu"}
    )
    assert result.returncode == 0, result.stderr


def test_the_sanitizer_checks_the_operands_of_the_host():
    code = f"from {__name__} import *; scale_past_the_end()"
    settings = {"POBI_DEVICE": "cpu", "POBI_SANITIZE": "1"}
    result = run(sys.executable, "-c", code, cwd=Path(__file__).parents[2], env=settings)
    assert result.stdout == f"{ILLEGAL_ADDRESS}\n" and "runs past the end of its allocation" in result.stderr


if __name__ == "__main__":
    CASES[sys.argv[1]]()
