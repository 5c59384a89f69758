"""A whole check: the host's side of each file first, and then its modules, perhaps in several processes."""

import filecmp
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from pobi.binaries.binary import Binary, code_size
from pobi.binaries.processes import ModuleAddress, Processes, Progress, forget_files
from pobi.binaries.search import Search
from pobi.check import gpu_code
from pobi.check.gpu_code import Job, Result, check_module
from pobi.check.linkage import check_imports, missing_gloo, uses_cuda
from pobi.check.machine_code import check_machine_code
from pobi.check.report import Kind, Problem, Report
from pobi.check.screen import Screen
from pobi.check.sources import Sources
from pobi.check.static_runtime import check_static_runtime
from pobi.containers import DEFAULT_CAPABILITY, DeviceCode
from pobi.containers.code import LIFTING_HINT, targets_of
from pobi.errors import PobiError
from pobi.front_end import is_lifting, is_readable

# Less PTX than this is checked before other processes would have started.
_WORTH_SHARING = {False: 32 << 20, True: 1 << 20}
_MOST_NAMES_SHOWN = 8
_ONLY_SOME_ARE_LIFTED = "pobi lifts only linked code for sm_80 to sm_89."
_PTX_REMEDY = "Build with `nvcc -arch=sm_80` (not -cubin), or add `-gencode arch=compute_80,code=compute_80`."


@dataclass(frozen=True)
class Settings:
    capability: int = DEFAULT_CAPABILITY
    exhaustive: bool = False
    processes: int = 1
    nvcc_options: Sequence[str] = ()  # for .cu files


def check(paths: Sequence[str], settings: Settings, progress: Progress = lambda *_: None) -> Report:
    survey = _Survey(settings, progress)
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        sources = Sources(folder, settings.nvcc_options, settings.capability)
        try:
            search = Search(sources.compile(paths, survey.report))
            survey.read_files(search)
            survey.note_sources(search.sources, paths)
            survey.check_modules()
        finally:
            forget_files()
    sources.restore_names(survey.report)
    return survey.report


class _Survey:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.report = Report(settings.exhaustive)
        self._settings = settings
        self._progress = progress
        self._sizes: dict[Job, int] = {}
        self._cuda_files: dict[int, list[str]] = defaultdict(list)  # by their sizes

    def read_files(self, search: Search) -> None:
        for binary in search:
            self.report.totals["files"] += 1
            self._progress("Reading files", self.report.totals["files"], None)
            try:
                self._read(binary)
            except PobiError as error:
                self.report.add(gpu_code.unreadable(binary.path, str(error)))
        for path, message in search.unreadable.items():
            self.report.add(gpu_code.unreadable(path, message))
        self._note("NVIDIA's own libraries were not examined", map(os.path.basename, search.nvidia_files))
        needed = (f"{name} (needed by {path})" for name, path in search.not_found.items())
        self._note("These libraries were not found, and so not checked", needed)

    def note_sources(self, in_folders: Iterable[str], named: Iterable[str]) -> None:
        compiled = set(map(os.path.realpath, named))
        left_out = [path for path in in_folders if os.path.realpath(path) not in compiled]
        self.report.sources_left_out = len(left_out)
        self._note("These sources were not checked, because they were not named", left_out)

    def check_modules(self) -> None:
        jobs, settings = list(self._sizes), self._settings
        size = self.report.totals["ptx_bytes"] = sum(self._sizes.values())
        if settings.processes > 1 and len(jobs) > 1 and size > _WORTH_SHARING[settings.exhaustive]:
            with Processes(settings.processes) as processes:
                self._collect(processes.map(_check_in_process, jobs))
        else:
            self._collect(map(partial(_check, screen=Screen()), jobs))

    def _read(self, binary: Binary) -> None:
        if self._is_copy(binary):
            return
        is_cuda = False
        for file in binary.elf_files():
            if not file.sections:
                self.report.notes.append(f"{binary.path} has no table of sections, so it was not checked.")
            for problem in check_imports(file):
                self.report.add(problem)
            self.report.notes += missing_gloo(file)
            is_cuda |= check_static_runtime(file, self.report) or uses_cuda(file)
        modules = binary.modules()
        for number, module in enumerate(modules, 1):
            self._add_module(binary, number, module)
        if is_cuda or modules:
            self.report.totals["files_using_cuda"] += 1
            self._cuda_files[len(binary.contents)].append(binary.path)

    def _is_copy(self, binary: Binary) -> bool:
        """Wheels cannot hold links, so they hold a library once under each of its names."""
        twins = self._cuda_files.get(len(binary.contents), [])
        return any(filecmp.cmp(binary.path, twin, shallow=False) for twin in twins)

    def _add_module(self, binary: Binary, number: int, module: DeviceCode) -> None:
        self.report.totals["modules"] += 1
        path, settings = binary.path, self._settings
        if is_readable(module):
            job = Job(
                ModuleAddress(path, number),
                settings.capability,
                settings.exhaustive,
                binary.is_unlinked,
                not module.has_ptx,
            )
            self._sizes[job] = code_size(module, settings.capability)
            return
        targets = targets_of(piece for piece in module.pieces if not piece.has_ptx)
        remedy = f"{_PTX_REMEDY} {_ONLY_SOME_ARE_LIFTED if is_lifting() else LIFTING_HINT}"
        self.report.add(
            Problem(Kind.NO_PTX, path, f"there is only NVIDIA's own code, for {targets}", remedy, [path])
        )

    def _collect(self, results: Iterable[Result]) -> None:
        done = 0
        left_to_linker: set[str] = set()
        self._progress("Checking PTX", done, self.report.totals["ptx_bytes"])
        for size, result in zip(self._sizes.values(), results, strict=True):
            self.report.totals.update(kernels=result.kernels, kernels_refused=result.kernels_refused)
            left_to_linker |= result.left_to_linker
            for problem in result.problems:
                self.report.add(problem)
            done += size
            self._progress("Checking PTX", done, self.report.totals["ptx_bytes"])
        self._note("Check the linked program for these device symbols, which pobi lacks", left_to_linker)

    def _note(self, subject: str, names: Iterable[str]) -> None:
        if ordered := sorted(set(names)):
            hidden = len(ordered) - _MOST_NAMES_SHOWN
            more = f" and {hidden} more" if hidden > 0 else ""
            self.report.notes.append(f"{subject}: {', '.join(ordered[:_MOST_NAMES_SHOWN])}{more}.")


def _check_in_process(job: Job) -> Result:
    return _check(job, _screen_of_process())


def _check(job: Job, screen: Screen) -> Result:
    return check_machine_code(job) if job.is_machine_code else check_module(job, screen)


@cache
def _screen_of_process() -> Screen:
    return Screen()
