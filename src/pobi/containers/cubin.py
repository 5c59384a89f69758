"""Cubins. They are machine code, but with -lineinfo or -G the assembler keeps its input for debuggers."""

import re
from dataclasses import replace

from pobi.containers.code import MAX_EXPANDED_SIZE, DeviceCode, Kind, Piece, Version, damaged
from pobi.containers.compression import Compression, decompress
from pobi.containers.sections import find_sections

_WHOLE_PROGRAM = re.compile(rb"\.nv_debug_ptx_txt")
# Relocatable code has a numbered section for each file that went into it.
_ANY_FILE = re.compile(rb"\.nv_debug_ptx_txt(\.[0-9]+)?")
# Far above what real cubins reach. It keeps the time to read a fatbin in proportion to its size.
_BEST_RATIO = 200


def read_cubin(data: memoryview, architecture: int, origin: str) -> DeviceCode:
    machine_code = Version(Kind.MACHINE_CODE, architecture, data)
    kept = [_as_ptx(machine_code, lines) for _, lines in find_sections(data, _ANY_FILE, origin)]
    return DeviceCode(origin, tuple(Piece((version,)) for version in kept or [machine_code]))


def kept_ptx(entry: Version, origin: str) -> list[Version]:
    """The PTX in a fatbin's cubin, if any. Linked code is left out, since it would repeat its inputs."""
    cubin = entry.payload
    if entry.compression is not Compression.NONE:
        if entry.expanded_size > min(_BEST_RATIO * len(cubin), MAX_EXPANDED_SIZE):
            return []
        try:
            cubin = memoryview(decompress(cubin, entry.compression, entry.expanded_size))
        except ValueError as error:
            raise damaged(origin, f"its {entry.target} code {error}") from None
    return [_as_ptx(entry, lines) for _, lines in find_sections(cubin, _WHOLE_PROGRAM, origin)]


def _as_ptx(machine_code: Version, lines: memoryview) -> Version:
    """Each line ends in a zero. Comments and debugging directives have become empty lines."""
    text = memoryview(bytes(lines).replace(b"\0", b"\n"))
    return replace(machine_code, kind=Kind.PTX, payload=text, compression=Compression.NONE, expanded_size=0)
