"""What test programs need when POBI_HOME holds libraries that were built with a compiler's sanitizer."""

import functools
import os
import subprocess

import pytest

# As for -fsanitize. `pytest --native-sanitizer` sets it.
active = None

_RUNTIMES = {"address,undefined": "libasan.so", "thread": "libtsan.so"}
KINDS = tuple(_RUNTIMES)


@functools.cache
def runtime(kind):
    """The sanitizer's library, which must be the first that a program loads, or None if it is missing."""
    command = [os.environ.get("CXX", "c++"), f"-print-file-name={_RUNTIMES[kind]}"]
    path = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return path if os.path.isabs(path) else None


def prefix():
    """Words to put before a program. Only it gets the library, and not the tools that build and start it."""
    return ["env", f"LD_PRELOAD={runtime(active)}"] if active else []


def require_unmapped_addresses():
    if active == "thread":
        pytest.skip("ThreadSanitizer maps or reserves the addresses at which wild pointers would fault")
