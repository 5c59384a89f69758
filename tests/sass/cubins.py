"""Cubins that are assembled by hand, for machines without NVIDIA's tools."""

import struct

from tests.containers.images import elf_header

NONE = 255  # the register that reads as zero
_SYMBOLS, _STRINGS, _CODE, _INFORMATION = 2, 3, 1, 0x70000000


def word(opcode, fields):
    """`fields` maps the first bit of each to its value. There is no guard."""
    return sum((value << first for first, value in fields.items()), opcode | 7 << 12).to_bytes(16, "little")


EXIT = word(0x94D, {87: 7})
# out[threadIdx.x] = threadIdx.x * threadIdx.x + 5
SQUARES = [
    word(0x919, {16: 0, 72: 0x21}),
    word(0x802, {16: 2, 32: 4, 72: 15}),
    word(0x625, {16: 2, 24: 0, 64: 2, 38: 0x160, 73: 1, 81: 7, 87: 15}),
    word(0x424, {16: 5, 24: 0, 64: 0, 32: 5, 73: 1, 81: 7, 87: 15}),
    word(0x386, {24: 2, 32: 5, 72: 1, 73: 4}),
    EXIT,
]
UNKNOWN = word(0x7FF, {})


def cubin(architecture=80, **kernels):
    """Each kernel is a list of instructions, and takes one pointer."""
    parameter = struct.pack("<BBH4xHHI", 4, 0x17, 12, 0, 0, 8 << 18)
    sections, names, symbols = [], b"\0", bytes(24)
    for name, code in kernels.items():
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0x10, 4 + len(sections), 0, 16 * len(code))
        names += name.encode() + b"\0"
        sections += [(f".text.{name}", _CODE, b"".join(code)), (f".nv.info.{name}", _INFORMATION, parameter)]
    return _elf([(".strtab", _STRINGS, names), (".symtab", _SYMBOLS, symbols), *sections], architecture)


def _elf(sections, architecture):
    titles = b"\0.shstrtab\0" + b"".join(title.encode() + b"\0" for title, _, _ in sections)
    body, table, title_offset = b"", bytes(64), 1
    for title, kind, contents in [(".shstrtab", _STRINGS, titles), *sections]:
        place = 64 + len(body), len(contents)
        table += struct.pack("<II16xQQI4xQ8x", title_offset, kind, *place, 2 * (kind == _SYMBOLS), 1)
        body, title_offset = body + contents, title_offset + len(title) + 1
    header = bytearray(elf_header(190, 8, architecture << 8, 64 + len(body), len(sections) + 2))
    header[16] = 2  # it is linked
    return bytes(header) + body + table
