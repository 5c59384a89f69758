"""The stand-in HIP library must be as strict as a card, or the tests that run on it would prove little."""

import ctypes
import struct
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

from pobi.targets.gpu import abi
from tests.emulator import building, machine
from tests.emulator.samples import STORE_THREAD, WAIT_FOR_FIRST_WORD, compiled

INVALID_VALUE, INVALID_IMAGE, DEFAULT_DIRECTION, COHERENT = 1, 200, 4, 0x40000003


@pytest.fixture(scope="module")
def hip():
    return ctypes.CDLL(str(building.hip_library()))


def made_by(call, *arguments):
    result = c_void_p()
    assert call(byref(result), *arguments) == 0
    return result


def launch(hip, body, stream, pointer, threads=32):
    kernel = compiled(body)
    module = made_by(hip.hipModuleLoadData, kernel.code)
    function = made_by(hip.hipModuleGetFunction, module, abi.ENTRY.encode())
    signals = made_by(hip.hipHostMalloc, c_size_t(64), COHERENT)
    ctypes.memset(signals, 0, 64)
    argument = bytes(abi.GpuLaunch(signals=signals.value, next_block=signals.value + 32, grid=(1, 1, 1)))
    argument = ctypes.create_string_buffer(argument + struct.pack("Q", pointer.value))
    size = c_size_t(kernel.kernel.argument_size)
    extra = (c_void_p * 5)(1, ctypes.addressof(argument), 2, ctypes.addressof(size), 3)
    return hip.hipModuleLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, None, extra)


def test_only_kernels_and_copies_reach_device_memory(hip):
    stream, memory = made_by(hip.hipStreamCreateWithFlags, 1), made_by(hip.hipMalloc, c_size_t(128))
    assert not any(0 <= memory.value - start < size for start, size in machine.writable_memory())
    assert launch(hip, STORE_THREAD, stream, memory) == 0
    out = np.zeros(33, np.uint32)
    assert hip.hipMemcpyAsync(out.ctypes, memory, c_size_t(128), DEFAULT_DIRECTION, stream) == 0
    assert out.tolist() == [*range(32), 0]
    assert hip.hipMemcpyAsync(out.ctypes, memory, c_size_t(132), DEFAULT_DIRECTION, stream) == INVALID_VALUE
    assert hip.hipHostFree(memory) == INVALID_VALUE
    assert hip.hipFree(memory) == 0
    assert hip.hipFree(memory) == INVALID_VALUE


def test_a_kernel_runs_on_while_another_stream_works(hip):
    first, second = (made_by(hip.hipStreamCreateWithFlags, 1) for _ in range(2))
    words = np.zeros(33, np.uint32)
    assert hip.hipHostRegister(words.ctypes, c_size_t(words.nbytes), 3) == 0
    on_card = made_by(hip.hipHostGetDevicePointer, words.ctypes, 0)
    assert on_card.value != words.ctypes.data
    assert launch(hip, WAIT_FOR_FIRST_WORD, first, on_card) == 0
    assert not words.any()
    assert hip.hipMemsetD32Async(on_card, 5, c_size_t(1), second) == 0
    assert hip.hipStreamSynchronize(first) == 0
    assert words.tolist() == [5] * 33
    assert hip.hipHostUnregister(words.ctypes) == 0


def test_bad_launches_and_images_are_refused_with_the_reason(hip, capfd):
    stream, memory = made_by(hip.hipStreamCreateWithFlags, 1), made_by(hip.hipMalloc, c_size_t(256))
    assert launch(hip, STORE_THREAD, stream, memory, threads=64) == INVALID_VALUE
    assert hip.hipModuleLoadData(byref(c_void_p()), b"plain text") == INVALID_IMAGE
    errors = capfd.readouterr().err
    assert "takes 32 threads" in errors
    assert "not an ELF file" in errors
