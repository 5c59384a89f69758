"""The cache on disk. The worker writes and trims it; `native/jit/cache.cpp` reads it.

An entry is a file named by its key in hexadecimal: the magic, a checksum of key and payload, and the
payload. It appears under its name only when it is whole, so processes share the cache without locks.
"""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pobi.errors import PobiError

FORMAT_VERSION = 1
DEFAULT_SIZE_LIMIT = 1 << 30

_MAGIC = b"pobicach"
# POBI_CACHE_DIR may hold the user's own files, so nothing with another name is ever counted or removed.
_FOLDER_NAME = re.compile(r"v\d+")
_FILE_NAME = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]+\.tmp)?")
_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])I?)?B?", re.IGNORECASE)
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
# A full cache is trimmed to below its limit by this part of it, so that trimming is rare.
_SLACK = 1 / 8


class Usage(NamedTuple):
    entries: int
    size: int  # in bytes


class _File(NamedTuple):
    last_used: float
    size: int
    path: str


def location() -> Path:
    """The cache's folder, which need not exist. `native/jit/cache.cpp` follows the same rules."""
    if chosen := os.environ.get("POBI_CACHE_DIR"):
        return Path(chosen).absolute()
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():
        base = Path(os.path.expanduser("~")) / ".cache"
    return base / "pobi"


def size_limit() -> int:
    """The most bytes that the cache keeps."""
    text = os.environ.get("POBI_CACHE_SIZE", "").strip()
    if not text:
        return DEFAULT_SIZE_LIMIT
    match = _SIZE.fullmatch(text)
    if not match:
        raise PobiError(f"POBI_CACHE_SIZE is {text!r}, which is not a size. Write it like 500M or 2G.")
    return int(float(match[1]) * _UNITS[(match[2] or "").upper()])


def usage() -> Usage:
    sizes = [file.size for file in _files(location())]
    return Usage(len(sizes), sum(sizes))


def clear() -> Usage:
    """Remove every entry, and say what went. Programs that are running go on."""
    sizes = []
    for file in _files(location()):
        try:
            os.unlink(file.path)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise PobiError(f"cannot remove {file.path}: {error.strerror}.") from None
        sizes.append(file.size)
    return Usage(len(sizes), sum(sizes))


def digest(data: bytes) -> bytes:
    """The hash of keys and checksums, which `native/jit/digest.cpp` computes too."""
    return hashlib.blake2b(data, digest_size=32).digest()


def read(key: bytes) -> bytes | None:
    """An entry's payload, if it passes the checks that `native/jit/cache.cpp` makes."""
    try:
        with open(location() / f"v{FORMAT_VERSION}" / key.hex(), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid != os.geteuid() or status.st_mode & 0o022:
                return None
            header, payload = file.read(len(_MAGIC) + len(key)), file.read()
            with contextlib.suppress(OSError):
                os.utime(file.fileno())  # it has just been used
    except OSError:
        return None
    return payload if header == _MAGIC + digest(key + payload) else None


class Writer:
    """Adds entries, and keeps the cache within its limit by removing those least recently used."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._room = 0  # bytes that may be written before the folder is measured again

    def store(self, key: bytes, payload: bytes) -> None:
        """A full disk or a folder that is not ours costs speed and nothing else, so it is no error."""
        entry = _MAGIC + digest(key + payload) + payload
        limit = size_limit()
        if len(entry) > limit:
            return
        with contextlib.suppress(OSError):
            folder = self.private_folder()
            if len(entry) > self._room:
                self._make_room(len(entry), limit)
            self._room -= len(entry)
            write_atomically(folder / key.hex(), entry)

    def private_folder(self) -> Path:
        folder = self.root / f"v{FORMAT_VERSION}"
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_uid != os.geteuid():
            raise PermissionError(f"{folder} belongs to another user")
        return folder

    def _make_room(self, needed: int, limit: int) -> None:
        files = sorted(_files(self.root))
        free = limit - sum(file.size for file in files)
        slack = int(limit * _SLACK)
        if free < needed:
            for file in files:
                if free >= needed + slack:
                    break
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(file.path)
                free += file.size
        # Other processes write too, so look again after a while even if there is plenty of room.
        self._room = min(free, needed + slack)


def write_atomically(path: Path, contents: bytes) -> None:
    """There is no fsync: an entry that a power cut damages fails its checksum and is made again."""
    temporary = path.with_name(f"{path.name}.{os.getpid():x}{time.monotonic_ns():x}.tmp")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(contents)
        temporary.replace(path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise


def _files(root: Path) -> Iterator[_File]:
    """The entries of every format version, and the temporary files of writers that were killed."""
    for folder in _children(root, _FOLDER_NAME):
        for child in _children(folder.path, _FILE_NAME):
            with contextlib.suppress(FileNotFoundError):
                if child.is_file(follow_symlinks=False):
                    status = child.stat()
                    yield _File(status.st_mtime, status.st_size, child.path)


def _children(folder: Path | str, name: re.Pattern[str]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as children:
            return [child for child in children if name.fullmatch(child.name)]
    except OSError:
        return []
