"""Checks a CUDA runtime that is linked into a file, which `native/loader/static_runtime.cpp` would divert."""

from collections.abc import Iterator

from pobi.binaries.binary import WRAPPER_SECTION
from pobi.binaries.elf_file import Definition, ElfFile
from pobi.check import provided
from pobi.check.linkage import missing_call, missing_library
from pobi.check.references import find_referenced
from pobi.check.report import Kind, Problem, Report

_MARKER = "__cudaRegisterFatBinary"
_INTERNAL_PREFIXES = ("libcudart_static_", "__cudart")
_REMOVED_IN_CUDA_12 = "cudaBindTexture"
# The text of one of the runtime's errors. It shows a stripped runtime in a file that has no kernels.
_RUNTIME_MESSAGE = b"CUDA driver version is insufficient for CUDA runtime version\0"


def check_static_runtime(file: ElfFile, report: Report) -> bool:
    """Returns whether the file has one."""
    if file.is_object or file.imports_name(_MARKER) or not file.is_loadable:
        return False
    functions = file.functions(if_named=_MARKER)
    if not functions and not _has_stripped_runtime(file):
        return False
    for problem in _problems(file, functions, report):
        report.add(problem)
    return True


def _has_stripped_runtime(file: ElfFile) -> bool:
    if file.section(WRAPPER_SECTION):
        return True
    constants = file.section(".rodata")
    opens_driver = constants and file.imports_name("dlopen") and file.holds(constants, b"libcuda.so.1\0")
    return bool(constants and opens_driver and file.holds(constants, _RUNTIME_MESSAGE))


def _problems(file: ElfFile, functions: list[Definition], report: Report) -> Iterator[Problem]:
    path = file.origin
    if not file.needed:
        reason = "it is fully static, so the dynamic loader cannot put it on pobi"
        yield Problem(Kind.LINKAGE, path, reason, "Link it dynamically with glibc.", [path])
    elif not functions:
        reason = "NVIDIA's runtime is linked in and its symbols are stripped, so pobi cannot replace it"
        remedy = "Link it again with `nvcc -cudart shared`, or do not strip it."
        yield Problem(Kind.LINKAGE, path, reason, remedy, [path])
    elif any(function.name == _REMOVED_IN_CUDA_12 for function in functions):
        yield missing_library("the static runtime of CUDA 11 or earlier", "cudart", path)
    elif file.is_x86_64:
        yield from _missing_calls(file, functions)
    else:
        report.notes.append(f"{path} is not for x86-64, so its calls to its static runtime were not checked.")


def _missing_calls(file: ElfFile, functions: list[Definition]) -> Iterator[Problem]:
    """The linker keeps every entry point, used or not, so only references tell which are called."""
    runtime = max(
        reversed(provided.versions_of("cudart")),
        key=lambda library: sum(function.name in library.calls for function in functions),
    )
    code = _runtime_code(functions, runtime)
    lacking = [
        function
        for function in functions
        if function.address in code and runtime.owns(function.name) and not runtime.calls.get(function.name)
    ]
    used = find_referenced(file, [function.address for function in lacking], ignored=code)
    for function in lacking:
        if function.address in used:
            yield missing_call(function.name, runtime, file.origin)


def _runtime_code(functions: list[Definition], runtime: provided.Library) -> range:
    """The runtime is one object, so its entry points lie together, with its internals on either side."""
    ordered = sorted(functions, key=lambda function: function.address)
    entries = [position for position, function in enumerate(ordered) if function.name in runtime.calls]
    first, last = entries[0], entries[-1]
    while first > 0 and ordered[first - 1].name.startswith(_INTERNAL_PREFIXES):
        first -= 1
    while last + 1 < len(ordered) and ordered[last + 1].name.startswith(_INTERNAL_PREFIXES):
        last += 1
    return range(ordered[first].address, ordered[last].address + ordered[last].size)
