"""Finds which of some addresses a linked x86-64 file refers to, without decoding its instructions.

Every run of bytes that would lead to one of the addresses counts, wherever the instructions really start.
So no direct call, jump or pointer is missed, and a false match needs five bytes to agree by chance.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pobi.binaries.elf_file import ElfFile, Section, SectionType

_CHUNK = 1 << 22
_FIELD = 4  # the bytes in a displacement
_DATA_TYPES = (SectionType.PROGBITS, SectionType.RELA)
_NO_POINTERS = (".nv_fatbin", "__nv_relfatbin", ".eh_frame", ".eh_frame_hdr", ".gcc_except_table")

# The byte before a displacement from the next instruction: call, jump, a conditional jump's second, or a
# ModRM byte that says "relative to rip".
_BEFORE_RELATIVE = np.zeros(256, bool)
_BEFORE_RELATIVE[[0xE8, 0xE9, *range(0x80, 0x90), *range(0x05, 0x40, 8)]] = True


def find_referenced(file: ElfFile, addresses: Sequence[int], ignored: range) -> set[int]:
    """What the code at the `ignored` addresses refers to does not count."""
    wanted = np.array(addresses, np.int64)
    found: set[int] = set()
    for section in file.sections:
        if not section.is_loaded:
            continue
        for targets in _code_targets(file, section, ignored) if section.is_code else _pointers(file, section):
            found.update(targets[np.isin(targets, wanted)].tolist())
    return found


def _code_targets(file: ElfFile, section: Section, ignored: range) -> Iterator[NDArray[np.int64]]:
    code = np.frombuffer(file.view(section), np.uint8)
    for start in range(0, len(code) - _FIELD, _CHUNK):
        chunk = code[start : start + _CHUNK + _FIELD]
        # The number that starts at every byte but the first, and the address after it.
        fields = np.ndarray(len(chunk) - _FIELD, "<i4", chunk.data, offset=1, strides=(1,)).astype(np.int64)
        ends = np.arange(len(fields)) + (section.address + start + 1 + _FIELD)
        counts = (ends <= ignored.start) | (ends > ignored.stop)
        yield (ends + fields)[counts & _BEFORE_RELATIVE[chunk[:-_FIELD]]]
        if file.has_fixed_addresses:
            yield fields[counts]


def _pointers(file: ElfFile, section: Section) -> Iterator[NDArray[np.int64]]:
    """A pointer's value is in its place or in its relocation. Code that can move has none in constants."""
    is_constant = section.name.startswith(".rodata") and not file.has_fixed_addresses
    if section.type in _DATA_TYPES and section.name not in _NO_POINTERS and not is_constant:
        view = file.view(section)
        words = np.frombuffer(view, np.int64, len(view) // 8)
        for start in range(0, len(words), _CHUNK):
            yield words[start : start + _CHUNK]
