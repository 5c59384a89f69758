"""Links LLVM's object file into one flat, position-independent piece of code."""

import io
import struct
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64

from pobi.ir.layout import align_up

_RELATIVE = {ENUM_RELOC_TYPE_x64[name] for name in ("R_X86_64_PC32", "R_X86_64_PLT32")}
_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")
# jmp *2(%rip), two bytes of padding, and the address that the loader fills in
_IMPORT_STUB = b"\xff\x25\x02\x00\x00\x00\xcc\xcc" + bytes(8)


@dataclass(frozen=True)
class LinkedCode:
    code: bytes
    entry_offset: int
    imports: dict[str, int]  # where each imported function's address goes


def link(object_code: bytes, entry: str) -> LinkedCode:
    elf = ELFFile(io.BytesIO(object_code))
    sections = list(elf.iter_sections())
    code = bytearray()

    def append(data: bytes, align: int) -> int:
        code.extend(bytes(align_up(len(code), max(align, 1)) - len(code)) + data)
        return len(code) - len(data)

    starts = {
        number: append(section.data(), section["sh_addralign"])
        for number, section in enumerate(sections)
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
    }

    # Kernels have thousands of symbols and relocations, so their fixed-size records are read in bulk.
    symbols = next(section for section in sections if section["sh_type"] == "SHT_SYMTAB")
    names = sections[symbols["sh_link"]].data()
    addresses, imports, entry_offset = [], {}, 0
    for name_start, _, _, section_number, value, _ in _SYMBOL.iter_unpack(symbols.data()):
        name = names[name_start : names.index(0, name_start)].decode()
        if name and section_number == 0:
            addresses.append(append(_IMPORT_STUB, len(_IMPORT_STUB)))
            imports[name] = len(code) - 8
        else:
            addresses.append(starts.get(section_number, 0) + value)
        if name == entry:
            entry_offset = addresses[-1]

    for section in sections:
        if section["sh_type"] == "SHT_RELA" and section["sh_info"] in starts:
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(section.data()):
                assert kind in _RELATIVE, f"unexpected relocation type {kind}"
                place = starts[section["sh_info"]] + offset
                struct.pack_into("<i", code, place, addresses[symbol] + addend - place)
    return LinkedCode(bytes(code), entry_offset, imports)
