"""The runtime's services, for one thread at a time."""

import ctypes
import re
import struct
from collections.abc import Sequence

from pobi.errors import UnsupportedError
from pobi.ir.interpreter.launch import AccessError, Launch
from pobi.ir.interpreter.memory import read
from pobi.ir.layout import align_up
from pobi.ir.types import Service, Type

_CONVERSION = re.compile(rb"%([-+ #0]*(?:\*|\d*)(?:\.(?:\*|\d*))?)(hh|h|ll|l|j|z|t)?([diuoxXcspeEfFgGaA%])")

_libc = ctypes.CDLL(None)
_libc.malloc.restype = ctypes.c_void_p
_libc.malloc.argtypes = [ctypes.c_size_t]
_libc.free.argtypes = [ctypes.c_void_p]


def serve(launch: Launch, service: Service, args: Sequence[int]) -> int:
    match service:
        case Service.PRINTF:
            return _printf(launch, args[0], args[1])
        case Service.MALLOC:
            return _malloc(launch, args[0])
        case Service.ASSERT:
            message, file, line, function, *position = args
            launch.printed += b"%s:%d: %s: " % (_string(file), line, _string(function))
            launch.printed += b"block: [%d,%d,%d], thread: [%d,%d,%d] " % tuple(position)
            launch.printed += b"Assertion `%s` failed.\n" % _string(message)
        case Service.FREE:
            launch.allocations.pop(args[0], None)
            _libc.free(args[0])
        case Service.SANITIZE:
            raise UnsupportedError("the interpreter checks accesses by itself; give it the plain kernel")
    return 0


def _string(address: int) -> bytes:
    return ctypes.string_at(address) if address else b"(null)"


def _malloc(launch: Launch, size: int) -> int:
    """The host's heap is used because an allocation outlives its launch."""
    address: int = _libc.malloc(size) or 0
    if address:
        launch.allocations[address] = size
    return address


def _printf(launch: Launch, format: int, packed: int) -> int:
    if not format:
        return Type.I64.all_ones
    arguments = _PackedArguments(packed)
    launch.printed += _CONVERSION.sub(lambda match: _convert(match, arguments), _string(format))
    return arguments.count


class _PackedArguments:
    """Each argument is promoted as in C and aligned to its size."""

    def __init__(self, address: int) -> None:
        self._address = address
        self._offset = 0
        self.count = 0

    def take(self, size: int) -> int:
        if not self._address:
            raise AccessError("printf's format asks for an argument, and none was passed")
        self._offset = align_up(self._offset, size) + size
        self.count += 1
        return read(self._address + self._offset - size, size)


def _convert(conversion: re.Match[bytes], arguments: _PackedArguments) -> bytes:
    """The host's C library formats each conversion, as it does under CUDA."""
    field, length, kind = conversion.groups()
    if kind == b"%":
        return b"%"
    values: list[object] = [ctypes.c_uint32(arguments.take(4)) for _ in range(field.count(b"*"))]
    if kind in b"eEfFgGaA":
        (number,) = struct.unpack("<d", arguments.take(8).to_bytes(8, "little"))
        values.append(ctypes.c_double(number))
    elif kind in b"sp" or length not in (None, b"h", b"hh"):
        values.append(ctypes.c_uint64(arguments.take(8)))
    else:
        values.append(ctypes.c_uint32(arguments.take(4)))
    size = max(0, _libc.snprintf(None, ctypes.c_size_t(0), conversion[0], *values))
    text = ctypes.create_string_buffer(size + 1)
    _libc.snprintf(text, ctypes.c_size_t(size + 1), conversion[0], *values)
    return text.raw[:size]
