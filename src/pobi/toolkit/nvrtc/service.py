"""Turns the worker's request into a compilation, and that into a reply for `native/jit/source.cpp`."""

import time
from collections.abc import Sequence
from enum import IntEnum

from pobi.containers.fatbin import write_fatbin
from pobi.jit import stamps, wire
from pobi.jit.protocol import Result
from pobi.toolkit import clang
from pobi.toolkit.nvrtc.compiler import Program, compile_program
from pobi.toolkit.nvrtc.options import OptionError, read_options

# A file's time comes from a clock that can be this far behind, in nanoseconds.
_FILE_CLOCK_LAG = 20_000_000


class _Status(IntEnum):
    """Values of nvrtcResult."""

    SUCCESS = 0
    INVALID_OPTION = 5
    COMPILATION = 6


def answer_request(code: memoryview) -> Result:
    reader = wire.Reader(code)
    name, text = reader.text(), bytes(reader.blob())
    header_names, headers = reader.texts(), reader.blobs()
    expressions, options = reader.texts(), reader.texts()
    # Reversed, so that of two headers with one name the first counts.
    named_headers = dict(zip(reversed(header_names), reversed(headers), strict=True))
    try:
        return _compile(Program(name, text, named_headers, expressions, reader.text() or "/"), options)
    except OptionError as error:
        return Result(_encode(_Status.INVALID_OPTION, f"nvrtc: error: {error}\n"), lasting=False)
    except clang.CompileError as error:
        return Result(_encode(_Status.COMPILATION, error.log), lasting=False)


def _compile(program: Program, options: Sequence[str]) -> Result:
    settings = read_options(options)
    started = time.time_ns()
    compiled = compile_program(program, settings)
    files = stamps.take(compiled.files)
    changed_meanwhile = any(started - _FILE_CLOCK_LAG < file.modified < time.time_ns() for file in files)

    ptx = compiled.ptx.encode(errors="surrogateescape")
    architecture = settings.for_clang().architecture
    image = write_fatbin(ptx, clang.architecture_number(architecture), architecture.lstrip("sm_0123456789"))
    cubin = image if settings.wants_cubin else b""
    lto_ir = image if settings.is_on("dlink-time-opt") else b""
    payload = _encode(_Status.SUCCESS, compiled.log, (ptx, cubin, lto_ir), compiled.lowered_names)
    return Result(payload + stamps.encode(files), lasting=not changed_meanwhile)


def _encode(
    status: _Status, log: str, outputs: Sequence[bytes] = (b"", b"", b""), names: Sequence[str] = ()
) -> bytes:
    lowered = wire.blobs([name.encode() for name in names])
    return wire.u32(status) + wire.text(log) + b"".join(map(wire.blob, outputs)) + lowered
