"""Indexes every module and then compiles the chosen kernels, in processes that each have a compile worker."""

import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pobi.binaries.processes import ModuleAddress, Processes, Progress
from pobi.binaries.search import Search
from pobi.errors import PobiError
from pobi.front_end import is_readable
from pobi.jit import cache, history
from pobi.jit.history import Use
from pobi.precompile.client import Kernel, NativeModule
from pobi.precompile.plan import Wishes

NO_SHAPE = "no block shape is known"
TOO_LARGE = "every known shape has more threads than the kernel allows"
NOT_CHOSEN = "no --kernel matches"

# Each batch opens its module again, and the bar moves between batches.
_KERNELS_IN_BATCH = 4


@dataclass
class Summary:
    modules: int = 0  # those that were indexed
    kernels: int = 0  # those with code in the cache
    variants: int = 0
    without_ptx: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # modules, by file
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # kernels, by reason
    failures: list[str] = field(default_factory=list)


class _Batch(NamedTuple):
    module: ModuleAddress
    capability: int
    uses: dict[str, list[Use]]  # by kernel


def precompile(
    paths: Sequence[str], wishes: Wishes, capability: int, process_count: int, progress: Progress
) -> Summary:
    search = Search(paths)
    _require_cache()
    summary = Summary()
    modules = _find_modules(search, summary, progress)
    with Processes(process_count, _become_client) as processes:
        kernels: dict[ModuleAddress, list[Kernel]] = {}
        indexes = processes.map(_index, [_Batch(module, capability, {}) for module in modules])
        progress("Indexing modules", 0, len(modules))
        for done, (module, index) in enumerate(zip(modules, indexes, strict=True), 1):
            if isinstance(index, str):
                summary.failures.append(index)
            else:
                kernels[module] = index
            progress("Indexing modules", done, len(modules))
        summary.modules = len(kernels)
        _require_matches(wishes, [kernel for listed in kernels.values() for kernel in listed])
        batches = [
            _Batch(module, capability, uses)
            for module, listed in kernels.items()
            for uses in _choose(listed, wishes, summary)
        ]
        _compile_all(processes, batches, summary, progress)
    return summary


def _require_cache() -> None:
    if cache.size_limit() == 0:
        raise PobiError("POBI_CACHE_SIZE is 0, so nothing can be stored. Unset it.")
    try:
        writable = os.access(cache.Writer(cache.location()).private_folder(), os.W_OK)
    except OSError:
        writable = False
    if not writable:
        raise PobiError(f"cannot write in {cache.location()}. Set POBI_CACHE_DIR to a folder of your own.")


def _find_modules(search: Search, summary: Summary, progress: Progress) -> list[ModuleAddress]:
    modules = []
    for count, binary in enumerate(search, 1):
        progress("Reading files", count, None)
        try:
            found = binary.modules()
        except PobiError as error:
            summary.failures.append(str(error))
            continue
        for number, module in enumerate(found, 1):
            if is_readable(module):
                modules.append(ModuleAddress(binary.path, number))
            else:
                summary.without_ptx[binary.path] += 1
    summary.failures += search.unreadable.values()
    if not (modules or summary.failures or summary.without_ptx):
        raise PobiError(
            "found no GPU code. If the program loads plug-ins or Python packages, name their folder."
        )
    return modules


def _require_matches(wishes: Wishes, kernels: list[Kernel]) -> None:
    matched = {pattern for kernel in kernels for pattern in wishes.patterns_matching(kernel)}
    for pattern in wishes.kernels:
        if kernels and pattern not in matched:
            raise PobiError(f"no kernel matches {pattern!r}. `pobi compile FILE --list` shows their names.")


def _choose(kernels: list[Kernel], wishes: Wishes, summary: Summary) -> Iterator[dict[str, list[Use]]]:
    """A module's work, in batches."""
    chosen = []
    for kernel in kernels:
        if wishes.kernels and not wishes.patterns_matching(kernel):
            summary.skipped[NOT_CHOSEN].append(kernel.name)
            continue
        uses = wishes.uses(kernel)
        if not _variants(uses):
            summary.skipped[TOO_LARGE if wishes.offered_shapes(kernel) else NO_SHAPE].append(kernel.name)
        if uses:
            chosen.append((kernel.name, uses))
    for start in range(0, len(chosen), _KERNELS_IN_BATCH):
        yield dict(chosen[start : start + _KERNELS_IN_BATCH])


def _variants(uses: list[Use]) -> int:
    return sum(use != "attributes" for use in uses)


def _compile_all(processes: Processes, batches: list[_Batch], summary: Summary, progress: Progress) -> None:
    done, total = 0, sum(len(batch.uses) for batch in batches)
    progress("Compiling kernels", done, total)
    for batch, failures in zip(batches, processes.map(_compile, batches), strict=True):
        summary.failures += failures.values()
        counts = [_variants(uses) for kernel, uses in batch.uses.items() if kernel not in failures]
        summary.kernels += sum(count > 0 for count in counts)
        summary.variants += sum(counts)
        done += len(batch.uses)
        progress("Compiling kernels", done, total)


# The rest runs in the processes.


def _become_client() -> None:
    # The interpreter's path is part of a key, so it must be the one that `pobi run` would name.
    os.environ["POBI_PYTHON"] = os.environ.get("POBI_PYTHON") or sys.executable
    os.environ[history.SWITCH] = "0"  # these are no launches
    # The client shows its own progress on a terminal, which would break up the bar.
    with contextlib.suppress(OSError):
        if os.isatty(2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _index(batch: _Batch) -> list[Kernel] | str:
    """The module's kernels, or else a message."""
    try:
        with NativeModule(batch.module.read(), batch.capability) as module:
            return module.kernels
    except PobiError as error:
        return str(error)


def _compile(batch: _Batch) -> dict[str, str]:
    """A message for each kernel that failed."""
    failures = {}
    with NativeModule(batch.module.read(), batch.capability) as module:
        for kernel, uses in batch.uses.items():
            try:
                for use in uses:
                    module.store(kernel, use)
            except PobiError as error:
                failures[kernel] = str(error)
    return failures
