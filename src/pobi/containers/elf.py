"""ELF files: cubins, and the host's executables, libraries and objects, whose sections hold fatbins."""

import re
import struct
from collections.abc import Iterator

from pobi.containers.code import DeviceCode, Piece, damaged
from pobi.containers.cubin import read_cubin
from pobi.containers.fatbin import read_fatbins
from pobi.containers.sections import find_sections
from pobi.errors import InvalidImageError

MAGIC = b"\x7fELF"

# the ABI, its version, the machine and the flags of a 64-bit file
_HEADER = struct.Struct("<7xBB9xH28xI12x")
_CUDA_MACHINE, _NEWER_ABI = 190, 0x41
_64_BIT_LITTLE_ENDIAN = b"\x02\x01"
_RELOCATABLE_SECTION = b"__nv_relfatbin"
_FATBIN_SECTIONS = re.compile(rb"\.nv_fatbin|" + _RELOCATABLE_SECTION)


def cubin_architecture(data: memoryview, origin: str) -> int | None:
    """None for a file of the host's."""
    if len(data) < _HEADER.size:
        raise damaged(origin, "it ends inside its ELF header")
    if data[4:6] != _64_BIT_LITTLE_ENDIAN:
        raise InvalidImageError(
            f"{origin} is not a 64-bit little-endian ELF file. Rebuild it for this machine."
        )
    abi, abi_version, machine, flags = _HEADER.unpack_from(data)
    if machine != _CUDA_MACHINE:
        return None
    return int(flags >> 8 if abi == _NEWER_ABI or abi_version >= 8 else flags) & 0xFF


def read_elf(data: memoryview, origin: str) -> Iterator[DeviceCode]:
    if (architecture := cubin_architecture(data, origin)) is not None:
        yield read_cubin(data, architecture, origin)
        return
    relocatable: list[Piece] = []
    for name, contents in find_sections(data, _FATBIN_SECTIONS, origin):
        if name == _RELOCATABLE_SECTION:
            relocatable += read_fatbins(contents, origin)
        else:
            yield from (DeviceCode(origin, (piece,)) for piece in read_fatbins(contents, origin))
    # The device linker's output is machine code alone. The PTX stays with its inputs.
    if relocatable:
        yield DeviceCode(origin, tuple(relocatable), is_relocatable=True)
