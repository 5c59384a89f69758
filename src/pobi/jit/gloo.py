"""Builds the library through which NCCL uses Gloo. `native/jit/gloo.cpp` asks for it.

It is built at its first use and not with pobi, so that Gloo may be installed or upgraded at any time.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from pobi.errors import PobiError
from pobi.home import home
from pobi.jit import stamps, wire
from pobi.jit.protocol import Result

_INSTALL = (
    "Install `libgloo-dev` on Debian or Ubuntu, or build github.com/pytorch/gloo with CMake's "
    "-DBUILD_SHARED_LIBS=ON and set POBI_GLOO to the prefix that it is installed in"
)
_LIBRARY = "libgloo.so"
_SYSTEM_PREFIXES = ("/usr/local", "/usr")
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/x86_64-linux-gnu")
_FLAGS = (
    "-std=c++17",
    "-O1",
    "-s",
    "-shared",
    "-fPIC",
    "-fvisibility=hidden",
    "-Wl,--no-undefined",
    "-pthread",
)


class Gloo(NamedTuple):
    include: Path
    library: Path


def find(prefix: str) -> Gloo:
    """`prefix` is POBI_GLOO. Where it is empty, the system's folders are searched."""
    for root in map(Path, [prefix] if prefix else _SYSTEM_PREFIXES):
        libraries = [path for folder in _LIBRARY_FOLDERS if (path := root / folder / _LIBRARY).is_file()]
        if libraries and (root / "include/gloo/context.h").is_file():
            return Gloo(root.absolute() / "include", libraries[0].absolute())
    if prefix:
        raise PobiError(f"POBI_GLOO is {prefix!r}, which lacks include/gloo or lib/{_LIBRARY}. {_INSTALL}")
    raise PobiError(f"more than one rank needs Gloo, which is not installed. {_INSTALL}")


def build(gloo: Gloo) -> bytes:
    """It is the system's compiler that shares a C++ library with the system's Gloo."""
    compiler = shutil.which("c++") or shutil.which("g++") or shutil.which("c++", path=os.defpath)
    if compiler is None:
        raise PobiError("using Gloo needs a C++ compiler once, and there is no c++ on the PATH. Install g++")
    # GCC's own headers break if the system's folder is named again.
    include = [] if gloo.include == Path("/usr/include") else ["-isystem", str(gloo.include)]
    run_path = ["-Xlinker", "-rpath", "-Xlinker", str(gloo.library.parent)]
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        output = Path(folder, "bridge.so")
        files = [str(_source()), str(gloo.library), "-o", str(output)]
        command = [compiler, *_FLAGS, *include, *files, *run_path]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if result.returncode == 0:
            return output.read_bytes()
    lines = result.stderr.splitlines()
    cause = next((line for line in lines if "error" in line or "undefined" in line), f"{compiler} failed")
    raise PobiError(f"cannot build against {gloo.library}: {cause}. {_INSTALL}")


def answer_bridge_request(question: memoryview) -> Result:
    gloo = find(wire.Reader(question).text())
    watched = stamps.take(map(str, [gloo.library, _source(), _source().with_suffix(".h")]))
    return Result(wire.blob(build(gloo)) + stamps.encode(watched))


def _source() -> Path:
    return home() / "include/pobi/gloo/bridge.cpp"
