"""Compiles a replacement kernel, in another process. It may include headers, but not read other files."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pobi.capture.verify import opencl
from pobi.capture.verify.confinement import limit_resources
from pobi.containers import find_ptx
from pobi.containers.bundle import write_images
from pobi.devices.child import ChildError, answer, ask
from pobi.errors import PobiError
from pobi.ir.nodes import Program
from pobi.ir.ops import Op
from pobi.ptx import PtxModule
from pobi.toolkit import clang

SUFFIXES = (".cu", ".cl", ".ptx")

_SECONDS = 300
_MEMORY = 8 << 30
_LARGEST = 64 << 20
_SEARCH_LIST = re.compile(r"search starts here:\n(.*?)End of search list", re.DOTALL)
_DEPENDENCY = re.compile(r"(?:\\[ #]|[^\s\\]|\\(?!\n))+")


@dataclass(frozen=True)
class CandidateKernel:
    name: str
    parameters: list[tuple[int, int]]  # offsets and sizes
    services: list[str]  # printf and the like
    refusal: str  # why pobi cannot run it, if it cannot


@dataclass(frozen=True)
class Candidate:
    code: bytes  # as cuModuleLoadData takes it
    kernels: list[CandidateKernel]


def compile_candidate(path: Path, capability: int, hidden: Path, flags: Sequence[str] = ()) -> Candidate:
    """It may include what lies in its own folder or those that `flags` name, except for the `hidden` one."""
    if path.suffix.lower() not in SUFFIXES:
        raise PobiError(f"{path} is of no known kind. Give CUDA (.cu), OpenCL C (.cl) or PTX (.ptx).")
    if not os.path.isfile(path) or path.stat().st_size > _LARGEST:
        raise PobiError(f"{path} is not a file of up to {_LARGEST >> 20} MiB.")
    arguments = os.path.abspath(path), str(capability), os.path.realpath(hidden), *flags
    try:
        reply = json.loads(ask(__name__, *arguments, environment=os.environ, seconds=_SECONDS))
    except ChildError as error:
        raise PobiError(f"cannot compile {path}: {error}.") from None
    if "error" in reply:
        raise PobiError(reply["error"])
    kernels = [
        CandidateKernel(name, list(map(tuple, layout)), *rest) for name, layout, *rest in reply["kernels"]
    ]
    return Candidate(write_images(source.encode("latin-1") for source in reply["sources"]), kernels)


def services_of(program: Program) -> list[str]:
    instrs = (instr for function in program.functions.values() for instr in function.instructions())
    return sorted({instr.attrs.service.value for instr in instrs if instr.op is Op.SERVICE})


def main(path: str, capability: str, hidden: str, *flags: str) -> None:
    limit_resources(_SECONDS, _MEMORY)

    def work() -> bytes:
        try:
            sources = _to_ptx(Path(path), int(capability), hidden, flags)
            module = PtxModule(sources)
            module.check()
        except PobiError as error:
            return json.dumps({"error": f"cannot compile {path}:\n{error}"}).encode()
        kernels = [_describe(module, name) for name in module.interfaces]
        return json.dumps(
            {"sources": [each.decode("latin-1") for each in sources], "kernels": kernels}
        ).encode()

    answer(work)


def _describe(module: PtxModule, name: str) -> tuple[object, ...]:
    layout = [(parameter.offset, parameter.size) for parameter in module.interfaces[name].parameters]
    try:
        return name, layout, services_of(module.translate(name)), ""
    except PobiError as error:
        return name, layout, [], str(error)


def _to_ptx(path: Path, capability: int, hidden: str, flags: tuple[str, ...]) -> list[bytes]:
    if path.suffix.lower() == ".ptx":
        return find_ptx(path)[0].sources(capability)
    options = replace(_options(path, capability), arguments=flags)
    if path.suffix.lower() == ".cu":
        _check_includes([*clang.device_command(options), clang.file_argument(path)], path, hidden)
        return [clang.compile_to_ptx(path, options).text.encode(errors="replace")]
    with opencl.command_for(path, options) as (command, library):
        _check_includes(command, path, hidden)
        return [clang.run([*command, "-S", "-o", "-"]).text.encode(errors="replace"), library]


def _options(path: Path, capability: int) -> clang.Options:
    """A first line such as `// nvcc -arch=sm_90 -ftz=true` is heeded, for the options that change results."""
    with open(path, "rb") as file:
        first_line = file.read(1024).replace(b"\0", b"").split(b"\n")[0].decode("latin-1")
    words = first_line.split() if re.search(r"//\s*nvcc\b", first_line) else []
    named = [word.removeprefix("-arch=") for word in words if word.startswith("-arch=")]
    is_fast = "--use_fast_math" in words or "-use_fast_math" in words
    return clang.Options(
        clang.architecture_named(named[-1] if named else f"sm_{capability}"),
        line_info="-lineinfo" in words,
        fast_math=is_fast,
        flush_denormals=is_fast or "-ftz=true" in words,
        fuse_multiply_add="-fmad=false" not in words,
    )


def _check_includes(command: Sequence[str], path: Path, hidden: str) -> None:
    """A file that is neither a header of the system nor the candidate's own might hold the answers."""

    def is_own(name: str) -> bool:
        real = Path(os.path.realpath(name))
        return real.is_relative_to(path.resolve().parent) and not real.is_relative_to(hidden)

    try:
        listed = clang.run([*command, "-M", "-MT", "candidate", "-v"])
    except clang.CompileError as error:
        # The log may quote any file that was read.
        errors = re.findall(r"(?m)^((.+?):\d+:\d+: (?:fatal )?error: .*)", error.log)
        own = [line for line, name in errors if is_own(name)]
        raise PobiError("\n".join(own) or "it cannot be preprocessed") from None
    search_list = _SEARCH_LIST.search(listed.log)
    lines = search_list[1].splitlines() if search_list else []
    folders = [os.path.realpath(line[1:]) for line in lines if line.startswith(" ")]
    for word in _DEPENDENCY.findall(listed.text)[1:]:
        name = re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")
        real = Path(os.path.realpath(name))
        is_header = any(map(real.is_relative_to, folders)) and not real.is_relative_to(hidden)
        if not is_header and not is_own(name) and real != path.resolve():
            raise PobiError(
                f"it includes {name}. It may include only system headers, and files in its own folder."
            )
