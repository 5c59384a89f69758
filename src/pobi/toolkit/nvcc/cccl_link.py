"""Gives the home its `include/cccl`, where CUDA 13 keeps Thrust, CUB and libcu++ and build systems look.

They belong to another package, and a wheel cannot hold a link, so the compiler makes one when it first runs.
"""

import contextlib
import os

from pobi.toolkit import clang


def ensure() -> None:
    own_headers, cccl = clang.include_folders()
    link = own_headers / "cccl"
    if link.exists():
        return
    # The home may be read-only, or a parallel compile may get there first. No compile needs the link.
    with contextlib.suppress(OSError):
        if link.is_symlink():  # the package has moved
            link.unlink()
        link.symlink_to(os.path.relpath(cccl.resolve(), own_headers.resolve()))
