"""Sorts a trace's launches into *targets*: those of a kernel that are so alike that one winner serves all."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from pobi.assist.tuning.conditions import POINTER_SIZE, Conditions, Memory, describe_pointers, masked, word_at
from pobi.capture.elements import module_code
from pobi.capture.listing import launch_shape
from pobi.capture.memory import relocation_of
from pobi.capture.records import Launch, Module, Process
from pobi.capture.verify.cases import Case
from pobi.capture.verify.reference import Recording, Reference
from pobi.decompiler.demangling import short_name
from pobi.jit.cache import digest

_MOST_RECORDINGS = 32  # that a version is verified on, if all differ in their integers or variables
_LEAST_RECORDINGS = 8  # if there are so many
_WIDEST_ACCESS = 32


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
    def _first(self) -> Reference:
        return Reference(self._recordings[:1])

    @cached_property
    def sample(self) -> Case:
        """The launch that is timed."""
        return self._first.case(self._recordings[0])

    @cached_property
    def reference(self) -> Reference:
        """With the launches that a version is verified on."""
        alike = [each for each in self._recordings if self._is_like_sample(each)]
        distinct: dict[Hashable, int] = {}
        for place, each in enumerate(alike):
            distinct.setdefault((masked(each.launch.parameters, self._strict_mask), _variables(each)), place)
        spread = range(0, len(alike), math.ceil(len(alike) / _LEAST_RECORDINGS))
        places = list(dict.fromkeys([*distinct.values(), *spread]))[:_MOST_RECORDINGS]
        return self._first.with_recordings([alike[place] for place in sorted(places)])

    @cached_property
    def scalars(self) -> dict[int, bytes]:
        """The integers and null pointers that are the same in every launch, by their offsets."""
        scalars = {}
        for offset, size in self._integers.items():
            seen = {launch.parameters[offset : offset + size] for launch in self.launches}
            if len(seen) == 1:
                scalars[offset] = seen.pop()
        return scalars

    @cached_property
    def conditions(self) -> Conditions:
        """For the original's own code, which is right for whatever was not built into it."""
        mask = self._mask({offset: len(data) for offset, data in self.scalars.items()})
        return Conditions(self.sample.geometry, mask, (masked(self.sample.parameters, mask),), ())

    @cached_property
    def strict_conditions(self) -> Conditions:
        """For a model's code, which is known to be right only for such arguments as it was verified with."""
        known = (masked(each.launch.parameters, self._strict_mask) for each in self.reference.recordings)
        pointers = describe_pointers(self.sample.parameters, self._pointer_offsets, self.sample.regions)
        return Conditions(self.sample.geometry, self._strict_mask, tuple(dict.fromkeys(known)), pointers)

    def alignment(self, offset: int) -> int:
        """Of the pointer there, in every launch."""
        return math.gcd(_WIDEST_ACCESS, *(word_at(launch.parameters, offset) for launch in self.launches))

    @cached_property
    def _integers(self) -> dict[int, int]:
        """The sizes of the arguments that are neither floats nor lead to memory, by their offsets."""
        usage = self._first.usage
        values = usage.indexed_parameters() | usage.parameter_values
        sizes = {at: value.type.size for at, value in values.items() if not usage.types[value].is_float}
        # A rewritten kernel may come to use an argument that the original ignores.
        declared = (each for each in usage.program.interface.parameters if each.offset not in values)
        sizes |= {each.offset: each.size for each in declared if each.type_name[:1] in ("u", "s", "b")}
        return {at: size for at, size in sizes.items() if at - at % POINTER_SIZE not in self._pointer_offsets}

    def _mask(self, sizes: dict[int, int]) -> bytes:
        mask = bytearray(len(self.sample.parameters))
        for offset, size in sizes.items():
            mask[offset : offset + size] = b"\xff" * size
        return bytes(mask)

    @cached_property
    def _strict_mask(self) -> bytes:
        mask = bytearray(self._mask(self._integers))
        for offset in self._pointer_offsets:
            mask[offset] = self.alignment(offset) - 1
        return bytes(mask)

    @cached_property
    def _pointer_offsets(self) -> list[int]:
        finder = relocation_of(self.sample.regions, [region.base for region in self.sample.regions])
        return list(map(int, finder.find(np.frombuffer(self.sample.parameters, np.uint8))))

    def _is_like_sample(self, recording: Recording) -> bool:
        def pointers(each: Recording) -> object:
            memory: Sequence[Memory] = each.run.before
            return describe_pointers(each.launch.parameters, self._pointer_offsets, memory)

        return pointers(recording) == pointers(self._recordings[0])


def _variables(recording: Recording) -> Hashable:
    """The same for two launches whose variables hold the same, since a trace stores each page once."""
    addresses = [variable.address for variable in recording.launch.kernel.module.variables]
    holders = (
        each for each in recording.run.before if any(0 <= at - each.base < each.size for at in addresses)
    )
    return tuple(each.pages for each in holders)


def find_targets(processes: Sequence[Process]) -> list[Target]:
    """Those for which the trace has the code, and the memory of a whole launch."""
    launches: dict[tuple[bytes, Hashable], list[Launch]] = defaultdict(list)
    recordings: dict[tuple[bytes, Hashable], list[Recording]] = defaultdict(list)
    digests: dict[Module, bytes] = {}
    for process in processes:
        for launch in process.launches:
            module = launch.kernel.module
            if not module.size or launch.is_cooperative:
                continue
            digests[module] = digests.get(module) or digest(module_code(process, module))
            key = digests[module], (launch.kernel.name, launch_shape(launch), _nulls(launch))
            launches[key].append(launch)
            runs = process.runs.get(launch.number, [])
            recordings[key] += [Recording(process, launch, run) for run in runs if not run.flaw]
    return [Target(key[0], launches[key], found) for key, found in recordings.items() if found]


def _nulls(launch: Launch) -> tuple[int, ...]:
    """The places that could hold a null pointer. With another set of them, a kernel does other work."""
    offsets = range(0, len(launch.parameters) - POINTER_SIZE + 1, POINTER_SIZE)
    return tuple(offset for offset in offsets if not word_at(launch.parameters, offset))
