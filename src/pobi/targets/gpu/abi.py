"""The compiler's side of `native/core/gpu_abi.h`, which explains each field."""

import ctypes
from enum import IntFlag

from pobi.ir.types import Fault

MAGIC = b"pobigpu1"
ENTRY = "pobi_kernel"

STATUS_OF_FAULT = {fault: number for number, fault in enumerate(Fault, 1)}


class ImageFlags(IntFlag):
    RECURSES = 1
    PARAMETERS_IN_MEMORY = 2
    LINEAR_BLOCK = 4
    SHARED_ARGUMENT = 8
    TAKES_TICKETS = 16
    PRINTS = 32
    ALLOCATES = 64
    READS_HOST_CLOCK = 128


class GpuLaunch(ctypes.Structure):
    _fields_ = (
        ("globals", ctypes.c_uint64),
        ("constants", ctypes.c_uint64),
        ("parameters", ctypes.c_uint64),
        ("signals", ctypes.c_uint64),
        ("next_block", ctypes.c_uint64),
        ("messages", ctypes.c_uint64),
        ("heap", ctypes.c_uint64),
        ("grid_id", ctypes.c_uint64),
        ("grid_workspace", ctypes.c_uint64),
        ("grid", ctypes.c_uint32 * 3),
        ("block", ctypes.c_uint32 * 3),
        ("constants_size", ctypes.c_uint32),
        ("dynamic_shared_size", ctypes.c_uint32),
        ("processor_count", ctypes.c_uint32),
        ("number", ctypes.c_uint32),
    )


class GpuSignals(ctypes.Structure):
    _fields_ = (
        ("status", ctypes.c_uint32),
        ("number", ctypes.c_uint32),
        ("cancel", ctypes.c_uint32),
        ("reserved", ctypes.c_uint32),
        ("clock", ctypes.c_uint64),
    )


class GpuImageHeader(ctypes.Structure):
    _fields_ = (
        ("magic", ctypes.c_char * 8),
        ("code_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("argument_size", ctypes.c_uint32),
        ("shared_size", ctypes.c_uint32),
        ("local_size", ctypes.c_uint32),
        ("reserved", ctypes.c_uint32),
    )


LAUNCH_SIZE = ctypes.sizeof(GpuLaunch)
