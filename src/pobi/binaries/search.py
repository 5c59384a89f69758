"""Visits files and folders, and the libraries that they need, meeting each file once."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence

from pobi.binaries import nvidia
from pobi.binaries.binary import Binary
from pobi.binaries.dependencies import find_library, inherited_folders
from pobi.binaries.elf_file import ElfFile
from pobi.containers import archive, bundle, elf, fatbin
from pobi.errors import PobiError
from pobi.home import home

_MAGICS = (elf.MAGIC + b"\x02\x01", archive.MAGIC, fatbin.MAGIC, bundle.MAGIC)


class Search:
    """Iterate over it, and then read what it left out. A path that does not exist is an error at once."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.unreadable: dict[str, str] = {}  # each path's message
        self.nvidia_files: list[str] = []
        self.sources: list[str] = []  # the .cu files in folders
        self.not_found: dict[str, str] = {}  # for each library's name, a file that needs it
        self._paths = paths
        self._seen: set[tuple[int, int]] = set()
        self._loaded_names: set[str] = set()
        self._home = os.path.realpath(home()) + os.sep
        self._needed: deque[tuple[str, tuple[str, ...]]] = deque()
        for path in paths:
            _require_input(path)

    def __iter__(self) -> Iterator[Binary]:
        for path in self._paths:
            for file in self._files_in(path) if os.path.isdir(path) else [path]:
                self._needed.append((file, ()))
                while self._needed:
                    if binary := self._open(*self._needed.popleft()):
                        yield binary
        # The loader is content with a library that something else has loaded.
        self.not_found = {name: by for name, by in self.not_found.items() if name not in self._loaded_names}

    def _open(self, path: str, inherited: tuple[str, ...]) -> Binary | None:
        target = os.path.realpath(path)
        if not self._is_new(path) or target.startswith(self._home):
            return None
        if nvidia.identify(path) or nvidia.identify(target):
            self.nvidia_files.append(path)
            return None
        try:
            binary = Binary(path)
        except PobiError as error:
            self.unreadable[path] = str(error)
            return None
        if binary.elf:
            self._loaded_names.add(binary.elf.tags.get("soname", os.path.basename(path)))
            self._follow(binary.elf, inherited_folders(binary.elf, inherited))
        return binary

    def _follow(self, file: ElfFile, inherited: tuple[str, ...]) -> None:
        for name in file.needed:
            if nvidia.identify(name):
                continue
            if path := find_library(name, file, inherited):
                self._needed.append((_tidy(path), inherited))
            else:
                self.not_found.setdefault(name, file.origin)

    def _files_in(self, root: str) -> Iterator[str]:
        folders = [root]
        while folders:
            folder = folders.pop()
            if not self._is_new(folder):
                continue
            try:
                paths = sorted(os.path.join(folder, name) for name in os.listdir(folder))
            except OSError as error:
                self._note_unreadable(folder, error)
                continue
            self.sources += [path for path in paths if path.endswith(".cu") and os.path.isfile(path)]
            yield from filter(self._may_hold_code, paths)
            folders += [
                path for path in reversed(paths) if os.path.isdir(path) and not _leads_above(path, root)
            ]

    def _may_hold_code(self, path: str) -> bool:
        if not os.path.isfile(path):  # a folder, a pipe, or a link that leads nowhere
            return False
        if path.lower().endswith(".ptx"):
            return True
        try:
            with open(path, "rb", buffering=0) as file:
                return file.read(max(map(len, _MAGICS))).startswith(_MAGICS)
        except OSError as error:
            self._note_unreadable(path, error)
            return False

    def _is_new(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError as error:
            self._note_unreadable(path, error)
            return False
        identity = status.st_dev, status.st_ino
        is_new = identity not in self._seen
        self._seen.add(identity)
        return is_new

    def _note_unreadable(self, path: str, error: OSError) -> None:
        self.unreadable[path] = f"cannot read {path}: {error.strerror}."


def _require_input(path: str) -> None:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise PobiError(f"cannot read {path}: {error.strerror}.") from None
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise PobiError(f"{path} is neither a file nor a folder. Save its contents in a file.")


def _leads_above(path: str, root: str) -> bool:
    """A link to one of the root's own parents would bring in everything around it."""
    target = os.path.realpath(path)
    return os.path.commonpath([target, os.path.realpath(root)]) == target


def _tidy(path: str) -> str:
    """Without the `..` that $ORIGIN leaves. The name stays, even if it is a link."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
