"""Compiles one program, with its in-memory headers and name expressions, to PTX."""

import codecs
import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pobi.toolkit import clang
from pobi.toolkit.nvrtc import default_device, memory_files, names, statics
from pobi.toolkit.nvrtc.memory_files import MemoryFiles
from pobi.toolkit.nvrtc.options import Settings

# The second marks the copies of NVIDIA's headers for small floats that Python packages carry.
_TOOLKIT_HEADERS = ("cuda_runtime_api.h", "cuda_fp16.hpp")
# Programs bring their own CCCL, about which NVIDIA's compiler has nothing to say.
_QUIET_CCCL = [f"--system-header-prefix={folder}/" for folder in ("cuda", "cub", "thrust", "nv")]
_PRELUDE = "<NVRTC>"  # what messages call the lines before the program's
_PLACE = re.compile(r"(?m)^(\S.*?):(\d+):\d+: (?=(?:fatal error|error|warning|note|remark): )")
_MISSING_FILE = re.compile(r"fatal error: '(.*)' file not found")
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")


@dataclass(frozen=True)
class Program:
    name: str
    text: bytes
    headers: Mapping[str, bytes]
    name_expressions: Sequence[str]
    working_folder: str  # the caller's


@dataclass(frozen=True)
class Compiled:
    ptx: str
    log: str
    lowered_names: list[str]
    files: list[str]  # a change to any of these, or its appearance, could change the result


def compile_program(program: Program, settings: Settings) -> Compiled:
    """Raises CompileError or OptionError."""
    try:
        return _compile(program, settings)
    except clang.CompileError as error:
        if not (settings.is_device_default and default_device.is_about_kernels(error.log)):
            raise
    headers = {name: default_device.exempt_kernels(text) for name, text in program.headers.items()}
    return _compile(
        replace(program, text=default_device.exempt_kernels(program.text), headers=headers), settings
    )


def _compile(program: Program, settings: Settings) -> Compiled:
    options = settings.for_clang()
    search = _HeaderSearch(program, settings)
    with contextlib.closing(MemoryFiles()) as memory:
        for name, text in program.headers.items():
            memory.show(name, _named(name, text))
        source = _whole_source(program, settings).decode(errors="surrogateescape")
        dependency_file = memory.create()
        arguments = [*options.arguments, *search.clang_arguments(), *memory.clang_arguments()]
        arguments += ["-Wno-pragma-clang-attribute", *_QUIET_CCCL]
        arguments += [*_listing(dependency_file), f"-cuid={_identity(program, settings)}"]
        arguments.append(f"-fdebug-compilation-dir={program.working_folder}")
        try:
            ir = clang.compile_to_device_ir(source, replace(options, arguments=tuple(arguments)), _PRELUDE)
        except clang.CompileError as error:
            raise clang.CompileError(_as_nvrtc_says(error.log)) from None
        read = [path for path in _listed_files(dependency_file) if not memory.holds(path)]
    output = clang.generate_ptx(statics.expose(ir.text, options.relocatable), options)
    ptx, lowered = names.take_lowered_names(output.text, program.name_expressions)
    files = dict.fromkeys([clang.executable()[0], *read, *search.rivals(read)])
    return Compiled(ptx, _as_nvrtc_says(ir.log + output.log), lowered, list(files))


class _HeaderSearch:
    """In-memory headers come first, then the -I folders, pobi's headers, and last the source's folder."""

    def __init__(self, program: Program, settings: Settings) -> None:
        given = settings.include_folders(program.working_folder)
        # Programs name NVIDIA's include folder to get cuda_fp16.h and the like, which only nvcc can compile.
        self._first = [folder for folder in given if not _is_toolkit(folder)]
        self._last = [folder for folder in given if _is_toolkit(folder)]
        if not settings.is_on("no-source-include"):
            beside = os.path.join(program.working_folder, os.path.dirname(program.name))
            self._last += [beside, program.working_folder]

    def clang_arguments(self) -> Iterator[str]:
        for folder in [memory_files.FOLDER, *self._first]:
            yield from ("-I", folder)
        for folder in self._last:
            yield from ("-idirafter", folder)

    def rivals(self, files: Sequence[str]) -> Iterator[str]:
        """The places where a new file would be found in front of one of these."""
        folders = [*self._first, *map(str, clang.include_folders()), *self._last]
        for position, folder in enumerate(folders):
            prefix = os.path.join(folder, "")
            for name in (file.removeprefix(prefix) for file in files if file.startswith(prefix)):
                yield from (os.path.join(earlier, name) for earlier in folders[:position])


def _is_toolkit(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in _TOOLKIT_HEADERS)


def _whole_source(program: Program, settings: Settings) -> bytes:
    includes = "".join(f'#include "{header}"\n' for header in settings.every("pre-include"))
    # The empty line ends the program's last one, even after a backslash.
    source = _named("--pre-include", os.fsencode(includes)) + _named(program.name, program.text) + b"\n\n"
    if settings.is_device_default:
        source = default_device.put_on_device(source)
    if not settings.is_on("pobi-standard-library"):
        source = b"#include <pobi/nvrtc_builtins.h>\n" + source
    return source + os.fsencode(names.anchors(program.name_expressions))


def _named(name: str, text: bytes) -> bytes:
    """Makes messages and __FILE__ use the caller's name for some text."""
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
    return f'#line 1 "{escaped}"\n'.encode() + text.removeprefix(codecs.BOM_UTF8)


def _identity(program: Program, settings: Settings) -> str:
    """Keeps apart the static kernels of programs that are linked. clang would hash our passing paths."""
    return hashlib.blake2b(repr((program, settings)).encode(), digest_size=8).hexdigest()


def _listing(path: str) -> list[str]:
    """clang's own -MF would try to delete the file after an error."""
    words = ("-dependency-file", path, "-MT", "program", "-sys-header-deps")
    return [argument for word in words for argument in ("-Xclang", word)]


def _listed_files(path: str) -> list[str]:
    rule = os.fsdecode(Path(path).read_bytes()).partition(":")[2].replace("\\\n", " ")
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in _DEPENDENCY.findall(rule)]


def _as_nvrtc_says(log: str) -> str:
    """Jitify and its kin read the log to learn which header to supply, and where it is included."""
    log = _PLACE.sub(r"\1(\2): ", log).replace(f"{memory_files.FOLDER}/", "")
    return _MISSING_FILE.sub(r'catastrophic error: cannot open source file "\1"', log)
