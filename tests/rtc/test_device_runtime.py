"""Links that want libcudadevrt."""

import ctypes
from ctypes import byref, c_void_p

import numpy as np
import pytest

from pobi.python_api.driver import open_library
from tests.containers import images
from tests.rtc.libraries import Linker, Program

# In each round a block adds what the next one wrote in the round before, so none can run ahead.
SOURCE = """
extern "C" __device__ unsigned long long cudaCGGetIntrinsicHandle(int scope);
extern "C" __device__ int cudaCGSynchronize(unsigned long long handle, unsigned flags);
extern "C" __global__ void rounds(int (*rows)[6][40]) {
  int block = blockIdx.y * gridDim.x + blockIdx.x, thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int round = 1; round < 4; ++round) {
    auto before = rows[round - 1];
    rows[round][block][thread] = before[block][thread] + before[(block + 1) % 6][39 - thread];
    if (cudaCGSynchronize(cudaCGGetIntrinsicHandle(1), 0) != 0) return;
  }
}
"""


@pytest.fixture(scope="module")
def image():
    """Linked with a library that looks like NVIDIA's, and would fail the link if it were read."""
    unusable = images.host_object({"__nv_relfatbin": images.fatbin(images.machine_code(80))})
    library = images.archive(b"__fatbinwrap_0a1b2c3d_22_cuda_device_runtime_cu_4e5f\0", unusable)
    linker = Linker("-arch=sm_80")
    assert linker.add(Linker.PTX, Program(SOURCE).built("-rdc=true").output("PTX"), "rounds") == "SUCCESS"
    assert linker.add(Linker.OBJECT, library, "library") == "SUCCESS"
    assert linker.call("Complete") == "SUCCESS", linker.log
    return linker.output("LinkedCubin")


def test_a_cooperative_launch_synchronises_its_grid(image):
    rows = np.zeros((4, 6, 40), np.int32)
    rows[0] = np.arange(240).reshape(6, 40)
    expected = rows.copy()
    for index in range(1, 4):
        expected[index] = expected[index - 1] + np.roll(expected[index - 1], -1, axis=0)[:, ::-1]

    driver = open_library("libcuda.so.1")
    context, module, kernel, data = (c_void_p() for _ in range(4))
    host, size = c_void_p(rows.ctypes.data), ctypes.c_size_t(rows.nbytes)
    assert driver.cuInit(0) == driver.cuCtxCreate_v2(byref(context), 0, 0) == 0
    try:
        assert driver.cuModuleLoadData(byref(module), image) == 0
        assert driver.cuModuleGetFunction(byref(kernel), module, b"rounds") == 0
        assert driver.cuMemAlloc_v2(byref(data), size) == driver.cuMemcpyHtoD_v2(data, host, size) == 0
        arguments = (c_void_p * 1)(ctypes.addressof(data))
        assert driver.cuLaunchCooperativeKernel(kernel, 3, 2, 1, 8, 5, 1, 0, None, arguments) == 0
        assert driver.cuMemcpyDtoH_v2(host, data, size) == 0
    finally:
        driver.cuCtxDestroy_v2(context)
    np.testing.assert_array_equal(rows, expected)
