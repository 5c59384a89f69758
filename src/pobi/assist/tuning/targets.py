"""Sorts a trace's launches into *targets*: those of a kernel that are so alike that one winner serves all."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pobi.capture.device import Geometry
from pobi.capture.elements import module_code
from pobi.capture.listing import launch_shape
from pobi.capture.memory import relocation_of
from pobi.capture.records import Launch, Module, Process
from pobi.capture.verify.cases import Case
from pobi.capture.verify.reference import Recording, Reference
from pobi.decompiler.demangling import short_name
from pobi.jit.cache import digest

_MOST_RECORDINGS = 8  # that a version is verified on
_WIDEST_ACCESS = 32
_POINTER_SIZE = 8


@dataclass(frozen=True)
class Conditions:
    """What a launch must be like. `Winner::covers` in `native/core/winners.cpp` makes the same test."""

    geometry: Geometry
    mask: bytes  # the parameters' bits that are fixed
    fixed: bytes
    pointers: tuple[tuple[int, int], ...]  # each one's offset, and the position of the first that equals it

    def covers(self, geometry: Geometry, parameters: bytes) -> bool:
        addresses = [_word(parameters, offset) for offset, _ in self.pointers]
        return (
            geometry[:4] == self.geometry[:4]
            and _masked(parameters, self.mask) == self.fixed
            and all(addresses)
            and list(map(addresses.index, addresses)) == [first for _, first in self.pointers]
        )

    def admits(self, case: Case) -> bool:
        return self.covers(case.geometry, case.parameters)


class Target:
    def __init__(self, module_digest: bytes, launches: list[Launch], recordings: list[Recording]) -> None:
        """Nothing is read or analysed until it is needed, since most of a trace's targets never are."""
        self.module_digest, self.kernel = module_digest, launches[0].kernel.name
        self.title = short_name(self.kernel) + launch_shape(launches[0])
        self.launches, self._recordings = launches, recordings

    @property
    def threads(self) -> int:
        return len(self.launches) * math.prod(self.launches[0].grid + self.launches[0].block)

    @cached_property
    def reference(self) -> Reference:
        covered = [each for each in self._recordings if self._covers(each.launch)]
        self._whole.recordings = covered[:: math.ceil(len(covered) / _MOST_RECORDINGS)]
        return self._whole

    @cached_property
    def _whole(self) -> Reference:
        return Reference(self._recordings)

    @cached_property
    def sample(self) -> Case:
        """The launch that is timed."""
        return self._whole.case(self._recordings[0])

    @cached_property
    def scalars(self) -> dict[int, bytes]:
        """The integers and null pointers that are the same in every launch, by their offsets."""
        usage, pointers = self._whole.usage, self._pointer_offsets
        values = usage.indexed_parameters() | usage.parameter_values
        sizes = {at: value.type.size for at, value in values.items() if not usage.types[value].is_float}
        # A rewritten kernel may come to use an argument that the original ignores.
        declared = (each for each in usage.program.interface.parameters if each.offset not in values)
        sizes |= {each.offset: each.size for each in declared if each.type_name[:1] in ("u", "s", "b")}
        scalars = {}
        for offset, size in sizes.items():
            seen = {launch.parameters[offset : offset + size] for launch in self.launches}
            if len(seen) == 1 and offset - offset % _POINTER_SIZE not in pointers:
                scalars[offset] = seen.pop()
        return scalars

    @cached_property
    def conditions(self) -> Conditions:
        parameters, offsets = self.sample.parameters, self._pointer_offsets
        mask = bytearray(len(parameters))
        for offset, data in self.scalars.items():
            mask[offset : offset + len(data)] = b"\xff" * len(data)
        for offset in offsets:
            mask[offset] = self.alignment(offset) - 1
        addresses = [_word(parameters, offset) for offset in offsets]
        pointers = tuple(zip(offsets, map(addresses.index, addresses), strict=True))
        return Conditions(self.sample.geometry, bytes(mask), _masked(parameters, bytes(mask)), pointers)

    def alignment(self, offset: int) -> int:
        """Of the pointer there, in every launch."""
        return math.gcd(_WIDEST_ACCESS, *(_word(launch.parameters, offset) for launch in self.launches))

    @cached_property
    def _pointer_offsets(self) -> list[int]:
        finder = relocation_of(self.sample.regions, [region.base for region in self.sample.regions])
        return list(map(int, finder.find(np.frombuffer(self.sample.parameters, np.uint8))))

    def _covers(self, launch: Launch) -> bool:
        return self.conditions.covers(Geometry.of(launch), launch.parameters)


def find_targets(processes: Sequence[Process]) -> list[Target]:
    """Those for which the trace has the code, and the memory of a whole launch."""
    launches: dict[tuple[bytes, str, str], list[Launch]] = defaultdict(list)
    recordings: dict[tuple[bytes, str, str], list[Recording]] = defaultdict(list)
    digests: dict[Module, bytes] = {}
    for process in processes:
        for launch in (
            each for each in process.launches if each.kernel.module.size and not each.is_cooperative
        ):
            module = launch.kernel.module
            digests[module] = digests.get(module) or digest(module_code(process, module))
            key = digests[module], launch.kernel.name, launch_shape(launch)
            launches[key].append(launch)
            runs = process.runs.get(launch.number, [])
            recordings[key] += [Recording(process, launch, run) for run in runs if not run.flaw]
    return [Target(key[0], launches[key], found) for key, found in recordings.items() if found]


def _word(parameters: bytes, offset: int) -> int:
    return int.from_bytes(parameters[offset : offset + _POINTER_SIZE], "little")


def _masked(parameters: bytes, mask: bytes) -> bytes:
    return bytes(byte & bits for byte, bits in zip(parameters, mask, strict=False))
