"""A recorded kernel as the standard for others: its launches as cases, and how to compare their results."""

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pobi.capture.compare import Comparison, compare_memory
from pobi.capture.device import Geometry
from pobi.capture.elements import kernel_layout, module_code, read_module
from pobi.capture.listing import launch_shape
from pobi.capture.memory import Bytes, Region, load_regions
from pobi.capture.records import Launch, Process, Run
from pobi.capture.replay import results_of
from pobi.capture.verify.candidate import CandidateKernel, services_of
from pobi.capture.verify.cases import Case, CaseMaker
from pobi.decompiler.usage import Usage
from pobi.ir.types import Service

_MOST_VARIED = 3  # launches of different shapes that fresh cases are made from


class Recording(NamedTuple):
    process: Process
    launch: Launch
    run: Run

    def results(self, case: Case) -> list[Bytes]:
        return results_of(self.process, self.run, case.regions, self.launch.kernel.module)


def find_recordings(processes: Sequence[Process]) -> dict[str, list[Recording]]:
    """By the kernel's symbol. A kernel with no whole launch has an empty list."""
    recordings: dict[str, list[Recording]] = defaultdict(list)
    for process in processes:
        for launch in process.launches:
            runs = (run for run in process.runs.get(launch.number, []) if not run.flaw)
            recordings[launch.kernel.name] += [Recording(process, launch, run) for run in runs]
    return recordings


def by_module(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Kernels of one name are different kernels where their modules' code differs."""
    owners = {each.launch.kernel.module: each.process for each in recordings}
    codes = {module: module_code(process, module) for module, process in owners.items()}
    groups = defaultdict(list)
    for each in recordings:
        groups[codes[each.launch.kernel.module]].append(each)
    return list(groups.values())


class Reference:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        process, launch, _ = recordings[0]
        self.name, self.capability = launch.kernel.name, launch.kernel.module.capability
        self.notes: list[str] = []
        self.code = module_code(process, launch.kernel.module)
        self.recordings, *others = by_module(recordings)
        if others:
            self.notes.append(
                "Other modules have a kernel of this name. Only the first one's launches were used."
            )
        self.module = read_module(self.code, self.capability)
        program = self.module.translate(self.name)
        self._services = services_of(program)
        self.usage = Usage(program)
        self.variables = {variable.name: variable for variable in self.module.index.variables}

    def with_recordings(self, recordings: Sequence[Recording]) -> "Reference":
        """For other launches of the same code."""
        twin = copy.copy(self)
        twin.recordings, twin.notes = list(recordings), []
        return twin

    @property
    def reads_memory(self) -> bool:
        return any(target.is_read and target.variable is None for target in self.usage.targets)

    def refusal(self, replacement: CandidateKernel) -> str:
        """Why it cannot take this kernel's place, as far as that shows without a run."""
        wanted = [(each.offset, each.size) for each in self.usage.program.interface.parameters]
        if replacement.parameters != wanted:
            sizes = [[size for _, size in each] for each in (replacement.parameters, wanted)]
            return f"its parameters have {sizes[0]} bytes, and must be laid out as the original's {sizes[1]}"
        if extra := set(replacement.services) - {*self._services, Service.ASSERT}:
            return f"it calls {' and '.join(sorted(extra))}, which the original does not"
        return replacement.refusal

    def case(self, recording: Recording) -> Case:
        process, launch, run = recording
        regions = load_regions(process, run.before, launch.kernel.module)
        title = f"the recorded launch in call {launch.call}, {launch_shape(launch)}"
        return Case(title, Geometry.of(launch), launch.parameters, regions, self._tables(regions))

    def fresh_cases(self, seed: int, finite: bool, same_scalars: bool) -> Iterator[Case]:
        shapes = {launch_shape(each.launch): each for each in reversed(self.recordings)}
        for recording in list(reversed(shapes.values()))[:_MOST_VARIED]:
            recorded = self.case(recording)
            layout = kernel_layout(self.usage, recorded.parameters, recorded.regions)
            maker = CaseMaker(recorded, self.usage, layout, seed)
            if count := maker.count_unknown_buffers():
                self.notes.append(f"{count} buffer(s) kept their recorded data, since their type is unknown.")
            cases = maker.data_cases(finite)
            for case in cases if same_scalars else itertools.chain(cases, maker.scalar_cases()):
                yield replace(case, title=f"{case.title}, after call {recording.launch.call}")

    def all_cases(self, seed: int) -> Iterator[Case]:
        yield from map(self.case, self.recordings)
        yield from self.fresh_cases(seed, finite=False, same_scalars=False)

    def compare(
        self, case: Case, expected: list[Bytes], got: list[Bytes], tolerance: float | None
    ) -> Comparison:
        layout = kernel_layout(self.usage, case.parameters, case.regions)
        return compare_memory(case.regions, expected, got, layout, tolerance, case.has_new_floats)

    def _tables(self, regions: list[Region]) -> frozenset[str]:
        """Variables that still hold their initialiser. A candidate may have those numbers in its code."""
        tables = set()
        for region in regions:
            variable = self.variables.get(region.variable)
            if variable and variable.initializer and region.data.tobytes().startswith(variable.initializer):
                tables.add(variable.name)
        return frozenset(tables)
