"""Build test programs and run them on pobi."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pobi.home import home
from tests.support import nvidia, sanitizers

POBI = (sys.executable, "-m", "pobi")
TIME_LIMIT = 300  # seconds; it only turns a hang into a failure

_built = set()


def run(*command, env=None, **options):
    """Run a command to its end and capture its output as text. `env` adds to the environment."""
    options = {"capture_output": True, "text": True, "timeout": TIME_LIMIT, **options}
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    if command[0] in _built:
        command = (*sanitizers.prefix(), *command)
    return subprocess.run([os.fspath(word) for word in command], env=environment, **options)


def pobi(*arguments, **options):
    """Run the `pobi` command."""
    return run(*POBI, *arguments, **options)


def run_on_pobi(program, *arguments, flags=(), **options):
    """Run `pobi run FLAGS -- PROGRAM ARGUMENTS`."""
    if nvidia.active:
        # Loading a kernel late waits for those that run, which some programs hold up on purpose.
        return run("env", "CUDA_MODULE_LOADING=EAGER", program, *arguments, **options)
    return pobi("run", *flags, "--", *sanitizers.prefix(), program, *arguments, **options)


def says(result, pattern):
    """Whether standard error has just these messages. NVIDIA's libraries print none of pobi's."""
    return nvidia.active or re.fullmatch(pattern, result.stderr)


def _build(*command):
    result = run(*command)
    assert result.returncode == 0, f"{' '.join(result.args)}\n{result.stdout}{result.stderr}"
    _built.add(command[-1])


def _source_files(sources, output, suffix):
    """`sources` is a path, a list of paths, or source text, which is saved beside `output`."""
    if isinstance(sources, str):
        path = output.with_name(output.name + suffix)
        path.write_text(sources)
        return [path]
    return [sources] if isinstance(sources, Path) else list(sources)


def require_nvcc():
    """The path of NVIDIA's compiler. Skips the test where there is none."""
    path = shutil.which("nvcc")
    if path is None or "toolkit_home" in Path(path).resolve().parts:
        pytest.skip("NVIDIA's nvcc is not installed")
    return path


def _build_cuda(compiler, sources, output, flags):
    if not any(str(flag).startswith(("-arch", "-gencode")) for flag in flags):
        flags = ("-arch=sm_80", *flags)
    if not any(str(flag).startswith("-std") for flag in flags):
        flags = ("-std=c++17", *flags)
    _build(*compiler, *_source_files(sources, output, ".cu"), *flags, "-o", output)
    return output


def pobi_nvcc(sources, output, *flags):
    """Build with `pobi nvcc`, for sm_80 unless `flags` choose, and return `output`."""
    return _build_cuda((require_nvcc(),) if nvidia.active else (*POBI, "nvcc"), sources, output, flags)


def nvcc(sources, output, *flags):
    """The same with NVIDIA's compiler, for tests of what it alone makes. Others use `build_cuda`."""
    return _build_cuda((require_nvcc(),), sources, output, flags)


def cxx(sources, output, *flags):
    """Build host code with the C++ compiler, and return `output`."""
    compiler = os.environ.get("CXX", "c++")
    if sanitizers.active:
        flags = (f"-fsanitize={sanitizers.active}", *flags)
    _build(compiler, "-std=c++17", *_source_files(sources, output, ".cpp"), *flags, "-o", output)
    return output


def link_flags(*libraries):
    """Flags for `cxx` that link pobi's own libraries, such as "cuda", so that no launcher is needed."""
    folder = home() / "lib64"
    search = [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    if nvidia.active:  # a toolkit may have no libcuda to link with, and ours has the same soname
        search = [f"-L{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/lib64", f"-L{folder}"]
    return [*search, *(f"-l{name}" for name in libraries)]
