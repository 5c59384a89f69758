"""Chooses what to compile of each kernel."""

import fnmatch
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pobi.errors import PobiError
from pobi.ir.interface import Dim3
from pobi.jit import cache, history
from pobi.jit.history import Use
from pobi.precompile.client import Kernel

_MOST_THREADS = 1024
# A run specialises a kernel four times at most, but runs differ, and so may programs that share a name.
_MOST_RECORDED_SHAPES = 16
_LARGEST_RECORD = 64 * history.SIZE_LIMIT


@dataclass(frozen=True)
class Wishes:
    kernels: Sequence[str] = ()  # none means all
    blocks: Sequence[Dim3] = ()
    any_shape: bool = False
    recorded: Mapping[str, Sequence[Use]] = field(default_factory=dict)

    def patterns_matching(self, kernel: Kernel) -> list[str]:
        return [pattern for pattern in self.kernels if _matches(pattern, kernel.name)]

    def offered_shapes(self, kernel: Kernel) -> list[Dim3]:
        if kernel.required_block:
            return [kernel.required_block]
        recorded = [use for use in self._recorded(kernel) if isinstance(use, tuple)]
        return list(dict.fromkeys([*self.blocks, *recorded[-_MOST_RECORDED_SHAPES:]]))

    def uses(self, kernel: Kernel) -> list[Use]:
        limit = min(kernel.max_threads or _MOST_THREADS, _MOST_THREADS)
        uses: list[Use] = [shape for shape in self.offered_shapes(kernel) if math.prod(shape) <= limit]
        if not kernel.required_block and (self.any_shape or "any" in self._recorded(kernel)):
            uses.append("any")
        return ["attributes", *uses] if uses or "attributes" in self._recorded(kernel) else []

    def _recorded(self, kernel: Kernel) -> Sequence[Use]:
        return self.recorded.get(history.kernel_key(kernel.name), ())


def _matches(pattern: str, name: str) -> bool:
    """A pattern is a name in the PTX or in the C++ source, or a glob for either."""
    # A mangled name holds each identifier after its length, as in _Z5saxpyifPfS_.
    is_glob = any(character in pattern for character in "*?[")
    mangled = f"_Z*[0-9]{pattern}*" if is_glob else f"*{len(pattern)}{pattern}*"
    return fnmatch.fnmatchcase(name, pattern) or fnmatch.fnmatchcase(name, mangled)


def read_history(copies: Sequence[Path]) -> dict[str, list[Use]]:
    """The cache's own record, and copies of others."""
    own = cache.location() / history.FILE_NAME
    texts = [_read(own)] if own.is_file() else []
    for path in copies:
        texts.append(_read(path))
        if not history.parse(texts[-1]):
            raise PobiError(
                f"{path} holds no block shapes that this pobi reads. "
                f"Give a copy of {history.FILE_NAME}, from the folder that `pobi cache path` prints."
            )
    return history.parse("\n".join(texts))


def _read(path: Path) -> str:
    with path.open("rb") as file:
        contents = file.read(_LARGEST_RECORD + 1)
    if len(contents) > _LARGEST_RECORD:
        raise PobiError(f"{path} is over {_LARGEST_RECORD >> 20} MiB, so it is no record of block shapes.")
    # The record is ASCII. This drops a byte order mark, and the zeros of wider encodings.
    return contents.decode("ascii", "ignore").replace("\0", "")
