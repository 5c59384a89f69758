"""Gives damaged containers to the driver library, which walks them in C++ before the worker reads them."""

import ctypes
import mmap
import os
import struct
import sys
import tempfile
from pathlib import Path

from pobi.home import library
from tests.fuzz import containers

CLEAN_RESULTS = {
    0: "accepted",
    200: "CUDA_ERROR_INVALID_IMAGE",
    209: "CUDA_ERROR_NO_BINARY_FOR_GPU",
    218: "CUDA_ERROR_INVALID_PTX",
    222: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    801: "CUDA_ERROR_NOT_SUPPORTED",
}
WRAPPER_MAGIC = 0x466243B1
ROOM = 16 << 20

folder = tempfile.TemporaryDirectory(prefix="pobi-fuzz-")
os.environ.update(POBI_CACHE_DIR=f"{folder.name}/cache", POBI_PYTHON=sys.executable)
# If the process dies, this file holds the input that killed it, and the other what was said.
current = Path(folder.name, "input")
messages = Path(folder.name, "messages")
print(f"The latest input and its messages are in {folder.name}.", flush=True)
os.dup2(os.open(messages, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)

# Each image ends where memory does, so that reading one byte too many is a crash.
memory = mmap.mmap(-1, ROOM + mmap.PAGESIZE)
memory_end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + ROOM
assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory_end), mmap.PAGESIZE, 0) == 0

cuda = ctypes.CDLL(os.fspath(library("libcuda.so.1")))
context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0

generate = containers.generate


def load(handle, content, rng):
    if rng.random() < 0.25:
        return cuda.cuModuleLoad(handle, bytes(current))
    content += b"\0" * rng.randrange(2)
    memory[ROOM - len(content) : ROOM] = content
    start = memory_end - len(content)
    if rng.random() < 0.7:
        return cuda.cuModuleLoadData(handle, ctypes.c_void_p(start))
    linked = (ctypes.c_void_p * 3)(start, rng.choice([None, start, memory_end]), None)
    pointers = [rng.choice([address] * 9 + [0, memory_end]) for address in (start, ctypes.addressof(linked))]
    return cuda.cuModuleLoadFatBinary(
        handle, struct.pack("<IIQQ", WRAPPER_MAGIC, rng.choice([1, 2]), *pointers)
    )


def read(content, rng):
    current.write_bytes(content)
    os.truncate(messages, 0)
    module = ctypes.c_void_p()
    result = load(ctypes.byref(module), content, rng)
    said = messages.read_text(errors="replace")
    assert result in CLEAN_RESULTS and "Traceback" not in said, f"error {result}: {said}"
    if result == 0:
        assert cuda.cuModuleUnload(module) == 0
    return CLEAN_RESULTS[result]
