"""The record of what runs have asked the compiler for, from which `pobi precompile` learns block shapes.

The worker adds a line as it compiles, so a run that finds its kernels cached never touches the record.
A line is `v1 KERNEL USE`: a hash of the kernel's name, then a shape such as `16,16,1`, or `any` or
`attributes`. Nothing in it depends on the compiler or on the kernel's code, so it outlives both.
"""

import contextlib
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

from pobi.ir.interface import Dim3
from pobi.jit import cache
from pobi.jit.protocol import Job, Task

FILE_NAME = "shapes.txt"
SWITCH = "POBI_RECORD_SHAPES"
SIZE_LIMIT = 1 << 20  # past it, the older half goes

Use = Dim3 | Literal["any", "attributes"]

_LINE = re.compile(r"v1 ([0-9a-f]{16}) (?:(any)|(attributes)|([1-9]\d{0,3}),([1-9]\d{0,3}),([1-9]\d{0,3}))")


def kernel_key(name: str) -> str:
    return cache.digest(name.encode(errors="surrogateescape"))[:8].hex()


def note(cache_root: Path, job: Job) -> None:
    """Like the cache, the record only saves time, so a failure to write it is no error."""
    if (
        not job.kernel
        or job.task is Task.HOT_IMAGE
        or os.environ.get(SWITCH) == "0"
        or cache.size_limit() == 0
    ):
        return
    if job.task is Task.ATTRIBUTES:
        use = "attributes"
    else:
        use = ",".join(map(str, job.block)) if any(job.block) else "any"
    path = cache_root / FILE_NAME
    with contextlib.suppress(OSError):
        # One small write to a file that is open for appending cannot mix with another process's.
        descriptor = os.open(
            path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600
        )
        with open(descriptor, "ab", buffering=0) as file:
            file.write(f"v1 {kernel_key(job.kernel)} {use}\n".encode())
            is_full = file.tell() > SIZE_LIMIT
        if is_full:
            _shrink(path)


def parse(text: str) -> dict[str, list[Use]]:
    """Each kernel's uses, by its key, oldest first. Other versions' lines are passed over."""
    uses: dict[str, list[Use]] = defaultdict(list)
    for line in _without_repeats([" ".join(line.split()) for line in text.splitlines()]):
        if match := _LINE.fullmatch(line):
            key, is_any, is_attributes, x, y, z = match.groups()
            uses[key].append("any" if is_any else "attributes" if is_attributes else (int(x), int(y), int(z)))
    return dict(uses)


def _without_repeats(lines: list[str]) -> list[str]:
    """Keeps the last of each."""
    return list(dict.fromkeys(reversed(lines)))[::-1]


def _shrink(path: Path) -> None:
    lines = _without_repeats(path.read_text("latin-1").splitlines(keepends=True))
    size = sum(map(len, lines))
    first = 0
    while size > SIZE_LIMIT // 2:
        size -= len(lines[first])
        first += 1
    cache.write_atomically(path, "".join(lines[first:]).encode("latin-1"))
