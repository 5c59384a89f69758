"""The compiler's side of `native/core/kernel_abi.h`, which explains each field."""

import ctypes
from enum import IntFlag

from pobi.ir.types import Fault

MAGIC = b"pobicpu1"
ENTRY = "pobi_kernel"

STATUS_DONE = 0
STATUS_OF_FAULT = {fault: number for number, fault in enumerate(Fault, 1)}
STATUS_PAUSED = len(Fault) + 1


class ImageFlags(IntFlag):
    USES_STACK = 1
    POLLS = 2


class KernelLaunch(ctypes.Structure):
    _fields_ = (
        ("params", ctypes.c_void_p),
        ("globals", ctypes.c_void_p),
        ("constants", ctypes.c_void_p),
        ("constants_size", ctypes.c_uint32),
        ("grid", ctypes.c_uint32 * 3),
        ("block", ctypes.c_uint32 * 3),
        ("dynamic_shared_size", ctypes.c_uint32),
        ("local_size", ctypes.c_uint32),
        ("processor_count", ctypes.c_uint32),
        ("grid_id", ctypes.c_uint64),
        ("grid_workspace", ctypes.c_void_p),
        ("check", ctypes.c_void_p),
    )


class KernelWorkspace(ctypes.Structure):
    _fields_ = (
        ("shared", ctypes.c_void_p),
        ("local", ctypes.c_void_p),
        ("frames", ctypes.c_void_p),
        ("processor", ctypes.c_uint32),
        ("resumes", ctypes.c_uint32),
    )


class KernelImageHeader(ctypes.Structure):
    _fields_ = (
        ("magic", ctypes.c_char * 8),
        ("code_size", ctypes.c_uint32),
        ("entry_offset", ctypes.c_uint32),
        ("import_count", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("shared_size", ctypes.c_uint32),
        ("local_size", ctypes.c_uint32),
        ("frame_size", ctypes.c_uint32),
        ("reserved", ctypes.c_uint32),
    )


class KernelImport(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 60), ("offset", ctypes.c_uint32))
