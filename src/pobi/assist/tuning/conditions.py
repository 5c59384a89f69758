"""What a launch must be like for a winner. `native/core/winners.cpp` makes the same test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pobi.capture.device import Geometry
from pobi.capture.verify.cases import Case

POINTER_SIZE = 8


class Memory(Protocol):
    @property
    def base(self) -> int: ...

    @property
    def size(self) -> int: ...


class Pointer(NamedTuple):
    """Arrays in one allocation may overlap, so they must lie just as they did."""

    offset: int
    first: int  # the position of the first pointer into its allocation
    distance: int  # from that


@dataclass(frozen=True)
class Conditions:
    geometry: Geometry
    mask: bytes  # the parameters' bits that are fixed
    choices: tuple[bytes, ...]  # for those bits
    pointers: tuple[Pointer, ...]  # none may be null

    def admits(self, case: Case) -> bool:
        offsets = [pointer.offset for pointer in self.pointers]
        return (
            case.geometry[:4] == self.geometry[:4]
            and masked(case.parameters, self.mask) in self.choices
            and describe_pointers(case.parameters, offsets, case.regions) == self.pointers
        )


def describe_pointers(
    parameters: bytes, offsets: Sequence[int], memory: Sequence[Memory]
) -> tuple[Pointer, ...]:
    addresses = [word_at(parameters, offset) for offset in offsets]
    bases = [next((each.base for each in memory if 0 <= at - each.base < each.size), at) for at in addresses]
    firsts = list(map(bases.index, bases))
    distances = [address - addresses[first] for address, first in zip(addresses, firsts, strict=True)]
    return tuple(map(Pointer, offsets, firsts, distances))


def word_at(parameters: bytes, offset: int) -> int:
    return int.from_bytes(parameters[offset : offset + POINTER_SIZE], "little")


def masked(parameters: bytes, mask: bytes) -> bytes:
    return bytes(byte & bits for byte, bits in zip(parameters, mask, strict=False))
