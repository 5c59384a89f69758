"""Places the registers of matrix operations in memory, and tells a helper where they are.

A slot holds one register of all 32 lanes. A value keeps its slot from its first appearance in a matrix
operation to its last one in the same block, so a result reaches the next product without being copied.
Slots are then reused, which keeps them in the cache. No other warp runs in the middle of a block.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pobi.errors import UnsupportedError
from pobi.ir.types import WARP_SIZE, Type
from pobi.targets.llvm.writer import I64, Val, Writer, const

UNIT = 4 * WARP_SIZE  # A slot's number is its offset in these.
_NUMBER_BITS = 16
_NUMBERS_PER_WORD = 4


class Step(NamedTuple):
    """What one operation reads and writes. Equal keys stand for equal contents."""

    operands: Sequence[tuple[Hashable, Type]]
    results: Sequence[tuple[Hashable, Type]]


class Placement(NamedTuple):
    operands: list[int]
    results: list[int]
    to_fill: list[int]  # the positions of the operands that are not yet in their slots


def place(steps: Sequence[Step]) -> tuple[list[Placement], int]:
    """Slots for the operations of one block, and the bytes that they take. No result overlaps an operand."""
    last_step = {key: number for number, step in enumerate(steps) for key in (*step.operands, *step.results)}
    slots: dict[Hashable, int] = {}
    free: defaultdict[int, list[int]] = defaultdict(list)
    end = 0
    placements = []
    for number, step in enumerate(steps):
        keys = [*step.operands, *step.results]
        to_fill = []
        for position, key in enumerate(keys):
            if key in slots:
                continue
            units = key[1].bits // 32
            if free[units]:
                slots[key] = free[units].pop()
            else:
                slots[key], end = end, end + units
            if position < len(step.operands):
                to_fill.append(position)
        operands, results = ([slots[key] for key in side] for side in step)
        placements.append(Placement(operands, results, to_fill))
        for key in dict.fromkeys(keys):
            if last_step[key] == number:
                free[key[1].bits // 32].append(slots.pop(key))
    if end > 1 << _NUMBER_BITS:
        raise UnsupportedError(f"a thread keeps over {1 << _NUMBER_BITS} matrix registers; split the kernel")
    return placements, end * UNIT


def pack_numbers(numbers: Sequence[int]) -> list[Val]:
    """Slot numbers as a few constant arguments."""
    groups = [
        numbers[start : start + _NUMBERS_PER_WORD] for start in range(0, len(numbers), _NUMBERS_PER_WORD)
    ]
    words = [sum(number << _NUMBER_BITS * part for part, number in enumerate(group)) for group in groups]
    return [const(I64, word) for word in words]


def unpack_pointers(writer: Writer, area: Val, words: Sequence[Val], count: int) -> list[Val]:
    """Inside a helper, the slots that `pack_numbers` named."""
    pointers = []
    for position in range(count):
        word, part = divmod(position, _NUMBERS_PER_WORD)
        number = writer.op(
            "and", writer.op("lshr", words[word], _NUMBER_BITS * part), (1 << _NUMBER_BITS) - 1
        )
        pointers.append(writer.offset(area, number, UNIT))
    return pointers
