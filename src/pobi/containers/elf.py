"""ELF files: cubins, and the host's executables, libraries and objects, whose sections hold fatbins."""

import io
import struct
from collections.abc import Iterator

from pobi.containers.code import DeviceCode, Kind, Piece, Version, damaged
from pobi.containers.fatbin import read_fatbins

MAGIC = b"\x7fELF"

# the ABI version, the machine and the flags of a 64-bit file
_HEADER = struct.Struct("<8xB9xH28xI12x")
_CUDA_MACHINE = 190
_FATBIN_SECTION = ".nv_fatbin"
_RELOCATABLE_SECTION = "__nv_relfatbin"


def read_elf(data: memoryview, origin: str) -> Iterator[DeviceCode]:
    if len(data) < _HEADER.size:
        raise damaged(origin, "it ends inside its ELF header")
    abi_version, machine, flags = _HEADER.unpack_from(data)
    if machine == _CUDA_MACHINE:
        architecture = (flags >> 8 if abi_version >= 8 else flags) & 0xFF
        yield DeviceCode(origin, (Piece((Version(Kind.MACHINE_CODE, architecture, data),)),))
        return
    relocatable: list[Piece] = []
    for name, contents in _fatbin_sections(data, origin):
        if name == _RELOCATABLE_SECTION:
            relocatable += read_fatbins(contents, origin)
        else:
            yield from (DeviceCode(origin, (piece,)) for piece in read_fatbins(contents, origin))
    # The device linker's output is machine code alone. The PTX stays with its inputs.
    if relocatable:
        yield DeviceCode(origin, tuple(relocatable))


def _fatbin_sections(data: memoryview, origin: str) -> list[tuple[str, memoryview]]:
    # Imported on demand: it is slow to load, and running programs seldom hand the worker an ELF file.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        places = [
            (section.name, section["sh_offset"], section["sh_size"])
            for section in ELFFile(io.BufferedReader(_MemoryFile(data))).iter_sections("SHT_PROGBITS")
            if section.name in (_FATBIN_SECTION, _RELOCATABLE_SECTION)
        ]
    except (ELFError, OverflowError, ValueError, OSError):
        raise damaged(origin, "its table of sections cannot be read") from None
    for name, offset, size in places:
        if offset + size > len(data):
            raise damaged(origin, f"it ends inside its {name} section")
    return [(name, data[offset : offset + size]) for name, offset, size in places]


class _MemoryFile(io.RawIOBase):
    """Reads from a view. BytesIO would first copy it, and libraries reach gigabytes."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._data))[whence]
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        chunk = self._data[self._position : self._position + len(buffer)]
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)
