"""Builds the program for `pobi run app.cu`, and keeps it in the cache.

An entry is a line of JSON, which maps each file that the build read to its hash, and then the executable.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from pobi.home import home
from pobi.jit import cache
from pobi.toolkit import clang
from pobi.toolkit.nvcc import read_command_line
from pobi.toolkit.nvcc.build import build
from pobi.toolkit.nvcc.request import Request, native_architecture

FORMAT_VERSION = 1

_DEFAULT_OPTIONS = ("-O2", "--extended-lambda", "--expt-relaxed-constexpr")
_LIBRARY_NAMES = "cuda nvrtc nvJitLink cublas cublasLt cudnn cufft curand cusolver cusparse nccl"
_LIBRARIES = ("-Xlinker=--as-needed", *(f"-l{name}" for name in _LIBRARY_NAMES.split()))
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_CLOCK_TICK = 0.02  # seconds; the kernel stamps files with a clock that may lag by this much


def executable_for(source: str, options: Sequence[str], capability: str) -> bytes:
    """`options` are nvcc's, and may name more inputs. Raises what `build` does."""
    architecture = f"-arch={native_architecture(capability)}"
    words = [*_DEFAULT_OPTIONS, architecture, clang.file_argument(Path(source)), *options, *_LIBRARIES]
    key = _key(Request(read_command_line(words)))
    if entry := cache.read(key):
        manifest, _, executable = entry.partition(b"\n")
        if all(_hash(name) == known for name, known in json.loads(manifest).items()):
            return executable

    start = time.time() - _CLOCK_TICK
    executable, files = _build(words)
    hashes = {name: _hash(name) for name in files}
    # The hash of a file that was saved during the build may not be that of the text that was compiled.
    if not any(known is None or start < os.stat(name).st_ctime for name, known in hashes.items()):
        cache.Writer(cache.location()).store(key, json.dumps(hashes).encode() + b"\n" + executable)
    return executable


def _build(words: Sequence[str]) -> tuple[bytes, list[str]]:
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        output = Path(folder, "program")
        request = Request(read_command_line([*words, "-o", str(output)]))
        files = build(request)
        return output.read_bytes(), [*files, *(str(each.path) for each in request.inputs)]


def _key(request: Request) -> bytes:
    """Covers all that a build depends on, except the contents of the files that it reads."""
    tools = [shutil.which(request.host_compiler) or "", clang.executable()[0]]
    tools += map(str, sorted(Path(__file__).parent.rglob("*.py")))
    stamps = [(name, os.stat(name).st_size, os.stat(name).st_mtime_ns) for name in tools]
    settings = [os.getcwd(), str(home()), *(os.environ.get(name) for name in _SEARCH_PATHS)]
    return cache.digest(
        json.dumps(["program", FORMAT_VERSION, request.line.arguments, settings, stamps]).encode()
    )


def _hash(name: str) -> str | None:
    try:
        return cache.digest(Path(name).read_bytes()).hex()
    except OSError:
        return None
