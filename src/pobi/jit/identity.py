"""The compiler's version, for cache keys: a hash of its source and of llvmlite's version.

A warm run must learn it without starting Python. So the worker caches it together with the sizes and
times of the files that it came from, and the libraries trust it for as long as those stay the same.
"""

import os
import site
from collections.abc import Iterator
from pathlib import Path

import llvmlite

from pobi.jit import stamps, wire
from pobi.jit.cache import digest

_PACKAGE = Path(__file__).parents[1]
# Listing what is left out means that a new part of the compiler cannot be forgotten.
_NOT_THE_COMPILER = {
    *("api", "assist", "binaries", "check", "cli", "coverage", "launcher", "precompile", "python_api"),
    *("stand_ins", "toolkit_home", "__pycache__"),
}


class Identity:
    def __init__(self) -> None:
        sources = sorted(_sources())
        self._source_stamps = stamps.take([*sources, *_llvmlite_files()])
        # Installing another pobi or llvmlite in front of these ones changes a site folder.
        self._site_stamps = stamps.take([*site.getsitepackages(), site.getusersitepackages()])
        contents = [wire.text(path.removeprefix(str(_PACKAGE))) + _read(path) for path in sources]
        self.version = digest(b"".join([wire.text(llvmlite.__version__), _llvmlite_build(), *contents]))

    def encode(self) -> bytes:
        return wire.blob(self.version) + stamps.encode(self._source_stamps + self._site_stamps)

    def is_current(self) -> bool:
        """After an edit or an upgrade, a running worker may have loaded a mixture of old and new."""
        return stamps.take(stamp.path for stamp in self._source_stamps) == self._source_stamps


def _sources() -> Iterator[str]:
    for folder, subfolders, names in os.walk(_PACKAGE):
        left_out = _NOT_THE_COMPILER if folder == str(_PACKAGE) else {"__pycache__"}
        subfolders[:] = [name for name in subfolders if name not in left_out]
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def _llvmlite_libraries() -> list[Path]:
    return sorted(Path(llvmlite.__file__).parent.glob("binding/*.so"))


def _llvmlite_files() -> list[str]:
    return [llvmlite.__file__, *map(str, _llvmlite_libraries())]


def _llvmlite_build() -> bytes:
    """One version can be built on different LLVMs. The library is too big to hash, but its size tells."""
    return b"".join(wire.u64(library.stat().st_size) for library in _llvmlite_libraries())


def _read(path: str) -> bytes:
    try:
        return wire.blob(Path(path).read_bytes())
    except OSError:  # such as the dangling link that an editor leaves as a lock
        return b""
