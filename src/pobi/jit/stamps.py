"""Files' sizes and times, by which the libraries tell whether a cached result still holds.

`files_are_unchanged` in `native/jit/identity.cpp` checks them.
"""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pobi.jit import wire

_ABSENT = -1


class Stamp(NamedTuple):
    path: str
    size: int = _ABSENT
    modified: int = 0  # in nanoseconds


def take(paths: Iterable[str]) -> list[Stamp]:
    """The stamp of a file that does not exist holds for as long as that stays so."""
    return [_stamp(path) for path in paths]


def encode(stamps: Sequence[Stamp]) -> bytes:
    records = [wire.text(path) + wire.u64(size) + wire.u64(modified) for path, size, modified in stamps]
    return wire.u32(len(records)) + b"".join(records)


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return Stamp(path)
    return Stamp(path, status.st_size, status.st_mtime_ns)
