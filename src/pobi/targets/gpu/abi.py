"""The compiler's side of `native/core/gpu_abi.h`, which explains each field."""

import ctypes
from enum import IntFlag

from pobi.ir.types import Fault

MAGIC = b"pobigpu1"
ENTRY = "pobi_kernel"
KEPT_ASSERTIONS = 32
HEAP_UNIT = 32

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


class GpuMessages(ctypes.Structure):
    _fields_ = (
        ("used", ctypes.c_uint64),
        ("capacity", ctypes.c_uint64),
        ("failures", ctypes.c_uint64),
        ("assertions", ctypes.c_uint64 * 10 * KEPT_ASSERTIONS),
    )


class GpuHeap(ctypes.Structure):
    _fields_ = (("units", ctypes.c_uint64), ("unit_count", ctypes.c_uint32), ("cursor", ctypes.c_uint32))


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
MESSAGES_SIZE = ctypes.sizeof(GpuMessages)
HEAP_SIZE = ctypes.sizeof(GpuHeap)
