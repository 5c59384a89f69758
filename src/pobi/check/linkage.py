"""Checks the libraries that a file needs and the calls that it imports."""

import os
from collections.abc import Iterator

from pobi.binaries import nvidia
from pobi.binaries.elf_file import ElfFile, Import
from pobi.check import provided
from pobi.check.report import Kind, Problem
from pobi.errors import PobiError
from pobi.jit import gloo

_CALL_REMEDY = "Build or configure the program without the feature that makes the call."
_NOT_IMPLEMENTED = "returns a not-supported error if it is called"
_ABSENT = "is not exported by pobi, so the file may not even load"


def check_imports(file: ElfFile) -> Iterator[Problem]:
    if file.is_object:
        yield from _check_object(file)
        return
    yield from _check_unclaimed(file)
    for needed in file.needed:
        wanted = nvidia.identify(needed)
        if wanted is None or not wanted.needs_gpu:
            continue
        library = provided.replacement_for(wanted)
        if library is None:
            yield missing_library(needed, wanted.family, file.origin)
        elif wanted.renamed and wanted.family != "cudart":  # the auditor knows a runtime by its symbols
            yield _renamed_library(needed, library, file.origin)
        else:
            for call in _imports_from(file, needed, library):
                if not library.calls.get(call.name) and (call.name in library.calls or not call.weak):
                    yield missing_call(call.name, library, file.origin)


def uses_cuda(file: ElfFile) -> bool:
    if file.is_object:
        return any(_homes(call.name) or nvidia.family_of_call(call.name) for call in file.imports)
    return any(map(nvidia.identify, file.needed)) or any(_homes(call.name) for call in file.imports)


def missing_gloo(file: ElfFile) -> list[str]:
    """A note and no problem, because many programs that link NCCL never use a second rank."""
    try:
        if any(call.name.startswith("ncclCommInit") for call in file.imports):
            gloo.find(os.environ.get("POBI_GLOO", ""))
    except PobiError as error:
        return [f"{file.origin} uses NCCL, and {error}."]
    return []


def missing_library(name: str, family: str, path: str) -> Problem:
    if versions := provided.versions_of(family):
        reason = f"pobi has only {' and '.join(each.soname for each in versions)}"
        remedy = "Use a build for a version that pobi has: CUDA 12 or 13."
    else:
        reason = "pobi has no replacement for it, and NVIDIA's needs an NVIDIA GPU"
        remedy = "Build the program without the library, or use only the parts that never call it."
    return Problem(Kind.LIBRARY, name, reason, remedy, [path])


def missing_call(name: str, library: provided.Library, path: str) -> Problem:
    reason = _NOT_IMPLEMENTED if name in library.calls else _ABSENT
    return Problem(Kind.CALL, name, reason, _CALL_REMEDY, [path])


def _renamed_library(name: str, library: provided.Library, path: str) -> Problem:
    reason = "it is a renamed copy of NVIDIA's, which pobi does not replace"
    return Problem(
        Kind.LIBRARY, name, reason, f"Use a build that links {library.soname} by that name.", [path]
    )


def _imports_from(file: ElfFile, needed: str, library: provided.Library) -> Iterator[Import]:
    # Where the library has symbol versions, a name with none is some other library's, however it looks.
    is_versioned = any(call.library == needed for call in file.imports)
    for call in file.imports:
        if call.library == needed or (not call.library and not is_versioned and library.owns(call.name)):
            yield call


def _check_unclaimed(file: ElfFile) -> Iterator[Problem]:
    """A plug-in may leave it to its host to load the library."""
    families = {library.family for library in map(nvidia.identify, file.needed) if library}
    for call in file.imports:
        homes = [] if call.library else _homes(call.name)
        if homes and homes[-1].family not in families and not any(each.calls[call.name] for each in homes):
            yield missing_call(call.name, homes[-1], file.origin)


def _check_object(file: ElfFile) -> Iterator[Problem]:
    """An object names no libraries, so only the names of its calls tell."""
    families = set()
    for call in file.imports:
        if homes := _homes(call.name):
            if not any(library.calls[call.name] for library in homes):
                yield missing_call(call.name, homes[-1], file.origin)
        elif (family := nvidia.family_of_call(call.name)) and not provided.versions_of(family):
            families.add(family)
    for family in sorted(families):
        yield missing_library(f"lib{family}", family, file.origin)


def _homes(name: str) -> list[provided.Library]:
    return [library for library in provided.libraries() if name in library.calls]
