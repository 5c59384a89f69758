"""Checks one module's PTX: every function that a kernel can reach."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pobi.binaries.processes import ModuleAddress
from pobi.check.report import Example, Kind, Problem
from pobi.check.screen import Fault, Screen, Uses, judge_whole
from pobi.containers import DeviceCode
from pobi.errors import InvalidImageError, InvalidPtxError, UnsupportedError
from pobi.jit.tasks import LARGEST_CHECKED_TEXT
from pobi.ptx.index import build_index
from pobi.ptx.linker import Linker
from pobi.ptx.scanner import scan
from pobi.ptx.source import read_source
from pobi.ptx.syntax import FunctionDeclaration

_CALLEE = re.compile(r"call\b(?:\.uni)?\s*(?:\([^()]*\)\s*,\s*)?([A-Za-z_$%][\w$]*)")
_FEATURE_REMEDY = "Build without this feature, perhaps for an older -arch. Other kernels still run."
_SYMBOL_REMEDY = "Link the code that defines it, or build without the feature. Other kernels still run."
_PTX_REMEDY = "Correct the PTX, or build it again. If ptxas accepts it, this is a bug in pobi."

Function = FunctionDeclaration


class Job(NamedTuple):
    module: ModuleAddress
    capability: int
    exhaustive: bool
    unlinked: bool  # other objects may yet define what it lacks
    is_machine_code: bool = False


@dataclass
class Result:
    kernels: int = 0
    kernels_refused: int = 0
    problems: list[Problem] = field(default_factory=list)
    left_to_linker: set[str] = field(default_factory=set)


def check_module(job: Job, screen: Screen) -> Result:
    path = job.module.path
    try:
        code = job.module.read()
        linker = _link(code, job.capability)
    except InvalidImageError as error:
        return Result(problems=[unreadable(path, str(error))])
    except (InvalidPtxError, UnsupportedError) as error:
        return Result(problems=[_bad_ptx(job, error)])
    # A program's loading of such text fails for a mistake anywhere in it.
    is_checked_at_load = (
        code.pieces[0].plain_text and len(linker.units[0].source.text) <= LARGEST_CHECKED_TEXT
    )
    return _ModuleCheck(job, linker, None if job.exhaustive or is_checked_at_load else screen).run()


def unreadable(path: str, message: str) -> Problem:
    return Problem(Kind.UNREADABLE, path, message, "Restore the file, or leave it out of the check.", [path])


def _link(code: DeviceCode, capability: int) -> Linker:
    sources = code.sources(capability)
    labels = [f"PTX part {number}," for number in range(1, len(sources) + 1)] if sources[1:] else ["PTX"]
    linker = Linker([scan(read_source(source, label)) for source, label in zip(sources, labels, strict=True)])
    build_index(linker)
    return linker


def _bad_ptx(job: Job, error: Exception) -> Problem:
    path, number = job.module
    return Problem(Kind.BAD_PTX, f"{path}, module {number}", str(error), _PTX_REMEDY, [path])


class _ModuleCheck:
    def __init__(self, job: Job, linker: Linker, screen: Screen | None) -> None:
        self._job = job
        self._linker = linker
        self._screen = screen
        self._functions = [symbol for symbol in linker.symbols if isinstance(symbol, Function)]
        self._callers = _find_callers(linker, self._functions)
        self._problems: dict[Fault, Problem] = {}
        self._stopped: dict[Fault, set[Function]] = defaultdict(set)
        self._result = Result(kernels=sum(function.is_kernel for function in self._functions))

    def run(self) -> Result:
        malformed: set[Function] = set()
        for function in self._functions:
            try:
                self._check(function)
            except (InvalidPtxError, UnsupportedError) as error:
                if not self._result.problems:  # one mistake often brings many
                    self._result.problems.append(_bad_ptx(self._job, error))
                malformed.update(self._kernels_reaching(function))
                self._result.problems[0].kernels = len(malformed)
        for fault, problem in self._problems.items():
            problem.kernels = len(self._stopped[fault])
            self._result.problems.append(problem)
        self._result.kernels_refused = len(malformed.union(*self._stopped.values()))
        return self._result

    def _check(self, function: Function) -> None:
        judge = self._screen.judge if self._screen else judge_whole
        found = judge(self._linker, function)
        kernels = list(self._kernels_reaching(function)) if found else []
        if not kernels and not self._job.unlinked:
            return
        for uses in found:
            if uses.fault.kind is Kind.EXTERNAL_SYMBOL and self._job.unlinked:
                self._result.left_to_linker.add(uses.fault.subject)
            else:
                self._add(uses, function, kernels)

    def _add(self, uses: Uses, function: Function, kernels: list[Function]) -> None:
        fault = uses.fault
        if fault not in self._problems:
            path, number = self._job.module
            example = Example(
                path, number, kernels[0].name if kernels else "", function.name, uses.first_line
            )
            remedy = _SYMBOL_REMEDY if fault.kind is Kind.EXTERNAL_SYMBOL else _FEATURE_REMEDY
            self._problems[fault] = Problem(*fault, remedy, [path], count=0, example=example)
        self._problems[fault].count += uses.total
        self._stopped[fault].update(kernels)

    def _kernels_reaching(self, function: Function) -> Iterator[Function]:
        queue, seen = [function], {function}
        for reached in queue:
            if reached.is_kernel:
                yield reached
            callers = [caller for caller in self._callers[reached] if caller not in seen]
            seen.update(callers)
            queue += callers


def _find_callers(linker: Linker, functions: list[Function]) -> dict[Function, list[Function]]:
    """A call through a pointer counts as a call of every function whose address is taken."""
    callers: dict[Function, list[Function]] = defaultdict(list)
    if all(function.is_kernel for function in functions):
        return callers
    for function in functions:
        assert function.span is not None
        names = _CALLEE.findall(function.source.text, function.span.start, function.span.end)
        symbols = {linker.resolve(function.source, name) for name in names}
        for callee in symbols.union(linker.address_taken if None in symbols else ()):
            if isinstance(callee, Function) and not callee.is_kernel:
                callers[callee].append(function)
    return callers
