"""What a command line asks for: the product, the inputs, and each tool's arguments."""

import os
import re
import shutil
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pobi.errors import PobiError
from pobi.launcher.environment import parse_capability
from pobi.toolkit import clang
from pobi.toolkit.nvcc.command_line import INPUT, UNKNOWN, Argument, CommandLine, split_words


class Product(Enum):
    """The value is the suffix of its default name."""

    DEPENDENCIES = ".d"
    PREPROCESSED = ".ii"
    HOST_SOURCE = ".cu.cpp.ii"
    PTX = ".ptx"
    CUBIN = ".cubin"
    FATBIN = ".fatbin"
    OBJECT = ".o"
    DEVICE_LINK = "_dlink.o"
    ARCHIVE = ".a"
    PROGRAM = ".out"


class Language(Enum):
    CUDA = "cu"
    CXX = "c++"
    C = "c"
    PTX = "ptx"
    BINARY = "binary"


class Input(NamedTuple):
    path: Path
    language: Language


# Where several are given, the first of these wins.
_PRODUCTS = {
    Product.DEPENDENCIES: ("generate-dependencies", "generate-nonsystem-dependencies"),
    Product.PREPROCESSED: ("preprocess",),
    Product.HOST_SOURCE: ("cuda",),
    Product.PTX: ("ptx",),
    Product.CUBIN: ("cubin",),
    Product.FATBIN: ("fatbin",),
    Product.DEVICE_LINK: ("device-link",),
    Product.OBJECT: ("compile", "device-c", "device-w"),
    Product.ARCHIVE: ("lib",),
}
_SUFFIXES = {
    Language.CUDA: r"\.cu",
    Language.CXX: r"\.(cpp|cc|cxx|c\+\+|C|ii)",
    Language.C: r"\.[ci]",
    Language.PTX: r"\.ptx",
    Language.BINARY: r"\.(o|obj|a|lib|so(\.\d+)*)",
}
_PREPROCESSOR = {
    "include-path": "-I",
    "system-include": "-isystem",
    "pre-include": "-include",
    "define-macro": "-D",
    "undefine-macro": "-U",
}
_FOR_EVERY_COMPILER = {
    "disable-warnings": "-w",
    "Wreorder": "-Wreorder",
    "Wno-deprecated-declarations": "-Wno-deprecated-declarations",
    "ftemplate-depth": "-ftemplate-depth=",
    "ftemplate-backtrace-limit": "-ftemplate-backtrace-limit=",
}
_FOR_THE_HOST = {"optimize": "-O", "debug": "-g", "profile": "-pg", "no-exceptions": "-fno-exceptions"}
_ERROR_KINDS = {
    "all-warnings": ["-Werror"],
    "reorder": ["-Werror=reorder"],
    "deprecated-declarations": ["-Werror=deprecated-declarations"],
    "cross-execution-space-call": [],  # always an error in clang
    "default-stream-launch": [],
    "missing-launch-bounds": [],
    "ext-lambda-captures-this": [],
}
_STANDARDS = [f"{dialect}++{year}" for dialect in ("c", "gnu") for year in ("03", 11, 14, 17, 20, 23)]
_PER_THREAD_MACRO = "CUDA_API_PER_THREAD_DEFAULT_STREAM"


class Request:
    def __init__(self, command_line: CommandLine) -> None:
        self.line = command_line
        chosen = (product for product, names in _PRODUCTS.items() if command_line.has(*names))
        self.product = next(chosen, Product.PROGRAM)
        self.inputs = [self._input(name) for name in command_line.values(INPUT)]
        if not self.inputs:
            raise PobiError("there is no input file. `pobi nvcc --help` shows the usage.")
        command_line.choice("machine", ["64"])

    def _input(self, name: str) -> Input:
        path = Path(name)
        if not path.exists() or path.is_dir():
            raise PobiError(f"cannot read {name}: {'it is a folder' if path.is_dir() else 'no such file'}.")
        matches = (language for language, suffix in _SUFFIXES.items() if re.search(f"{suffix}$", name))
        language = next(matches, None)
        forced = self.line.choice("x", ("c", "c++", "cu"))
        if forced and language is not Language.BINARY:
            return Input(path, Language(forced))
        if language is None:
            raise PobiError(f"the suffix of {name} does not say what it is. For CUDA source, add `-x cu`.")
        return Input(path, language)

    @property
    def omits_system_headers(self) -> bool:
        return self.line.has(
            "generate-nonsystem-dependencies", "generate-nonsystem-dependencies-with-compile"
        )

    @cached_property
    def host_compiler(self) -> str:
        name = self.line.last("compiler-bindir", os.environ.get("NVCC_CCBIN", "")).strip('"')
        usual = ("g++", "c++", "clang++")
        candidates = (
            [os.path.join(name, each) for each in usual] if not name or os.path.isdir(name) else [name]
        )
        for candidate in candidates:
            if shutil.which(candidate):
                return candidate
        raise PobiError(
            f"cannot find the host compiler {name or 'g++'}. Install it, or name one with -ccbin."
        )

    @cached_property
    def cuda_options(self) -> clang.Options:
        line = self.line
        fast = line.has("use_fast_math")
        arguments = self._common_arguments()
        if line.has("extended-lambda", "expt-extended-lambda"):
            arguments.append("-D__CUDACC_EXTENDED_LAMBDA__")
        if line.has("expt-relaxed-constexpr"):
            arguments.append("-D__CUDACC_RELAXED_CONSTEXPR__")
        return clang.Options(
            architecture=self._architecture(),
            standard=self._standard or clang.Options.standard,
            arguments=tuple(arguments),
            debug=line.has("device-debug") and not line.choice("dopt", ["on"]),
            line_info=line.has("generate-line-info", "device-debug"),
            relocatable=line.switch("relocatable-device-code", line.has("device-c")),
            fast_math=fast,
            flush_denormals=line.switch("ftz", fast),
            precise_division=line.switch("prec-div", not fast),
            precise_square_root=line.switch("prec-sqrt", not fast),
            fuse_multiply_add=line.switch("fmad", True),
            per_thread_stream=self._has_per_thread_stream,
            host_compiler=self.host_compiler,
        )

    def host_source_arguments(self, language: Language) -> list[str]:
        """For the host compiler, on a file that is not CUDA."""
        arguments = ["-x", language.value, *self._common_arguments(), *self.host_arguments]
        if self._standard and language is Language.CXX:
            arguments.append(f"-std={self._standard}")
        if self._has_per_thread_stream:
            arguments.append(f"-D{_PER_THREAD_MACRO}=1")
        arguments += [f"-D{macro}" for macro in ("__NVCC__", *clang.version_macros())]
        return [*arguments, *(f"-isystem{folder}" for folder in clang.include_folders())]

    @cached_property
    def host_arguments(self) -> list[str]:
        """In GCC's language, for all host code."""
        return [word for argument in self.line.arguments for word in _host_words(argument)]

    def link_arguments(self, objects: Iterable[Path]) -> list[str]:
        """`objects` stand for the inputs. Order is kept, because options such as --whole-archive need it."""
        remaining = iter(objects)
        words = []
        for argument in self.line.arguments:
            name, value = argument
            if name == INPUT:
                words.append(clang.file_argument(next(remaining)))
            elif name in ("library", "library-path"):
                words.append(("-l" if name == "library" else "-L") + value.strip('"'))
            elif name == "linker-options":
                words += [part for word in _words_in(value, "-Xlinker") for part in ("-Xlinker", word)]
            else:
                words += _host_words(argument)
        return words

    def _common_arguments(self) -> list[str]:
        arguments = []
        for name, value in self.line.arguments:
            if name in ("include-path", "system-include") and _holds_nvidia_headers(value.strip('"')):
                # Builds often name it outright. Its headers need NVIDIA's compiler, so ours must win.
                arguments += ["-idirafter", value.strip('"')]
            elif name in _PREPROCESSOR:
                arguments += [_PREPROCESSOR[name], value if name == "define-macro" else value.strip('"')]
            elif name in _FOR_EVERY_COMPILER:
                arguments.append(_FOR_EVERY_COMPILER[name] + value)
            elif name == "Werror":
                arguments += _ERROR_KINDS.get(value, [f"-Werror={value}"])
        return arguments

    @property
    def _standard(self) -> str:
        """The oldest that pobi's headers are written for is C++11."""
        return self.line.choice("std", _STANDARDS).replace("03", "11")

    @property
    def _has_per_thread_stream(self) -> bool:
        macros = [definition.partition("=")[0] for definition in self.line.values("define-macro")]
        stream = self.line.choice("default-stream", ("legacy", "null", "per-thread"))
        return stream == "per-thread" or _PER_THREAD_MACRO in macros

    def _architecture(self) -> str:
        """A device uses one version of the PTX, so we compile only the one that it would choose."""
        names = [name for text in self.line.values("generate-code") for name in _architectures_in(text)]
        if self.line.has("gpu-architecture"):
            names.append(self.line.last("gpu-architecture").strip('"'))
        names = names or self.line.values("gpu-code")
        if not names:
            return clang.DEFAULT_ARCHITECTURE
        native = native_architecture(os.environ.get("POBI_CAPABILITY", ""))
        capability = clang.architecture_number(native)
        sets = ("native", "all", "all-major")
        architectures = [native if name in sets else clang.architecture_named(name) for name in names]

        def rank(architecture: str) -> tuple[bool, int, str]:
            number = clang.architecture_number(architecture)
            return number > capability, abs(number - capability), architecture

        return min(architectures, key=rank)


def native_architecture(capability: str) -> str:
    """The newest that suits a device which reports this capability, or the usual one if that is empty."""
    limit = max(parse_capability(capability or "8.0"), clang.ARCHITECTURES[0])
    return f"sm_{max(number for number in clang.ARCHITECTURES if number <= limit)}"


def _architectures_in(specification: str) -> list[str]:
    names = re.findall(r'\barch="?(\w+)', specification)
    if not names:
        raise PobiError(f"-gencode cannot be {specification!r}. Write it like arch=compute_80,code=sm_80.")
    return names


def _words_in(value: str, option: str) -> list[str]:
    """nvcc passes such a value through a shell. Builds also wrap several words in one pair of quotes."""
    if re.fullmatch(r'"[^"]*"', value) and re.search(r"\s-", value):
        value = value[1:-1]
    return split_words(value, f"the value of {option}")


def _host_words(argument: Argument) -> list[str]:
    name, value = argument
    if name in _FOR_THE_HOST:
        return [_FOR_THE_HOST[name] + value]
    if name == "compiler-options":
        return _words_in(value, "-Xcompiler")
    return [value] if name == UNKNOWN else []


def _holds_nvidia_headers(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "crt", "host_runtime.h"))
