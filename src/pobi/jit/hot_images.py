"""Compiles a kernel for the arguments of one launch. `native/devices/cpu/hot_versions.cpp` asks for it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from pobi.ir.nodes import Program
from pobi.ir.passes import fix_arguments
from pobi.jit import wire
from pobi.jit.protocol import Job, Word
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions

# The extents of the grid count as parameters that lie here.
_GRID_OFFSETS = (0x8000, 0x8004, 0x8008)
_WORD_SIZE, _WHOLE = 4, 0xFFFFFFFF


def compile_hot_image(program: Program, options: CpuOptions, job: Job) -> bytes:
    """The image comes after the block and the words that a launch must have to use it."""
    extents = {
        word.offset: word for word in job.words if word.offset in _GRID_OFFSETS and word.mask == _WHOLE
    }
    x, y, z = (extents[offset].bits if offset in extents else 0 for offset in _GRID_OFFSETS)
    needed = [*_as_words(fix_arguments.run(program, _as_bytes(job.words))), *extents.values()]
    image = compile_kernel(program, replace(options, grid=(x, y, z))).image
    return wire.u32(*job.block, len(needed), *chain(*needed)) + wire.blob(image)


def _as_bytes(words: Iterable[Word]) -> dict[int, int]:
    places = ((word, place) for word in words for place in range(_WORD_SIZE) if word.mask >> 8 * place & 1)
    return {word.offset + place: word.bits >> 8 * place & 0xFF for word, place in places}


def _as_words(known: dict[int, int]) -> list[Word]:
    words: dict[int, Word] = {}
    for offset, byte in sorted(known.items()):
        start, shift = offset - offset % _WORD_SIZE, 8 * (offset % _WORD_SIZE)
        _, mask, bits = words.get(start, Word(start, 0, 0))
        words[start] = Word(start, mask | 0xFF << shift, bits | byte << shift)
    return list(words.values())
