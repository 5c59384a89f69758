"""Runs a gfx1100 code object in this process."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

from tests.emulator.building import emulator_library


class EmulatorFault(Exception):
    """The kernel did what hardware would punish, or what the emulator does not know."""


class _Request(ctypes.Structure):
    _fields_ = (
        ("code", ctypes.c_char_p),
        ("name", ctypes.c_char_p),
        ("arguments", ctypes.c_char_p),
        ("argument_size", ctypes.c_uint64),
        ("regions", ctypes.c_void_p),
        ("region_count", ctypes.c_uint64),
        ("grid", ctypes.c_uint32 * 3),
        ("block", ctypes.c_uint32 * 3),
        ("dynamic_lds", ctypes.c_uint32),
        ("resident_groups", ctypes.c_uint32),
        ("seconds", ctypes.c_double),
        ("error", ctypes.c_char * 512),
    )


@cache
def _library():
    return ctypes.CDLL(str(emulator_library()))


def writable_memory():
    """The address and size of each part of this process that can be written."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, *_ = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions.startswith("rw"):
            yield start, end - start


def launch(code, name, grid, block, arguments, regions, *, dynamic_lds=0, resident_groups=4, seconds=120):
    """The kernel reaches only `regions`, each an address and a size. `seconds` makes a hang a fault."""
    table = np.array(sorted(regions), np.uint64).reshape(-1, 2)
    request = _Request(code, name.encode(), arguments, len(arguments), table.ctypes.data, len(table))
    request.grid, request.block = grid, block
    request.dynamic_lds, request.resident_groups, request.seconds = dynamic_lds, resident_groups, seconds
    _library().emulate(ctypes.byref(request))
    if request.error:
        raise EmulatorFault(request.error.decode())
