"""Finds the libraries that a file needs, in the order that ld.so(8) describes."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from pobi.binaries.elf_file import ElfFile, is_host_elf

_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
_DEFAULT_FOLDERS = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
_DEEPEST_INCLUDE = 4
_HEADER_SIZE = 64


def inherited_folders(file: ElfFile, from_loader: Sequence[str]) -> tuple[str, ...]:
    """An RPATH also serves the libraries that a file brings in. A RUNPATH does not, and cancels it."""
    own = [] if "runpath" in file.tags else _folders(file, "rpath")
    return tuple(dict.fromkeys([*own, *from_loader]))


def find_library(name: str, file: ElfFile, inherited: Sequence[str]) -> str | None:
    if "/" in name:
        candidates = [_expand(name, file)]
    else:
        folders = [
            *([] if "runpath" in file.tags else inherited),
            *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")),
            *_folders(file, "runpath"),
            *_system_folders(),
        ]
        candidates = [os.path.join(folder, name) for folder in folders]
    return next(filter(_is_loadable, candidates), None)


def _folders(file: ElfFile, tag: str) -> list[str]:
    return [_expand(folder, file) for folder in file.tags.get(tag, "").split(":") if folder]


def _expand(path: str, file: ElfFile) -> str:
    # The kernel resolves the links to a program. A library's origin is wherever it was found.
    origin = os.path.realpath(file.origin) if file.section(".interp") else os.path.abspath(file.origin)
    return _ORIGIN.sub(lambda _: os.path.dirname(origin), path)


def _is_loadable(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return is_host_elf(file.read(_HEADER_SIZE))
    except OSError:
        return False


@cache
def _system_folders() -> list[str]:
    return [*_configured_folders("/etc/ld.so.conf", 0), *_DEFAULT_FOLDERS]


def _configured_folders(path: str, depth: int) -> Iterator[str]:
    try:
        with open(path, errors="surrogateescape") as file:
            lines = [line.partition("#")[0].strip() for line in file]
    except OSError:
        return
    for line in lines:
        if line.startswith("/"):
            yield line
        elif line.startswith("include") and depth < _DEEPEST_INCLUDE:
            pattern = os.path.join(os.path.dirname(path), line.removeprefix("include").strip())
            for included in sorted(glob.glob(pattern)):
                yield from _configured_folders(included, depth + 1)
