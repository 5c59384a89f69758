"""What the driver says about itself. Build systems read these texts, so they keep nvcc's form."""

import os
import textwrap
from collections.abc import Sequence

from pobi.home import home
from pobi.toolkit import clang
from pobi.toolkit.nvcc.command_line import CommandLine
from pobi.toolkit.nvcc.options import EFFECTIVE, WITHOUT_EFFECT, Option, Takes

_VALUE_NAMES = {Takes.NOTHING: "", Takes.VALUE: " VALUE", Takes.LIST: " VALUE,..."}


def answer(command_line: CommandLine) -> str:
    """The answer to an option that asks for no build, or an empty string."""
    if command_line.has("help"):
        return _help()
    if command_line.has("version"):
        return _version()
    prefixes = [
        prefix
        for name, prefix in (("arch", "compute"), ("code", "sm"))
        if command_line.has(f"list-gpu-{name}")
    ]
    return "\n".join(f"{prefix}_{number}" for prefix in prefixes for number in clang.ARCHITECTURES)


def _version() -> str:
    major, minor, build = clang.CUDA_VERSION
    # CMake and others recognise a CUDA compiler by the second line, and take the version from the last.
    return (
        "pobi nvcc, which is built on clang and is not NVIDIA's. It stands in for\n"
        "nvcc: NVIDIA (R) Cuda compiler driver\n"
        f"Cuda compilation tools, release {major}.{minor}, V{major}.{minor}.{build}"
    )


def _help() -> str:
    ignored = " ".join(f"--{option.name}" for option in WITHOUT_EFFECT)
    return "\n".join(
        [
            "usage: pobi nvcc [OPTION ...] FILE ...\n",
            "Compile and link CUDA C++ with no NVIDIA software. These options mean what they do to nvcc:\n",
            *_describe(EFFECTIVE),
            "\nThese are accepted and have no effect:\n",
            textwrap.fill(ignored, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False),
            "\nexample: pobi nvcc -O2 app.cu -o app && ./app",
        ]
    )


def _describe(options: Sequence[Option]) -> list[str]:
    return [f"  --{option.name + _VALUE_NAMES[option.takes]:48} -{option.short}" for option in options]


def library_folder_argument() -> str:
    """The folder's linker scripts make a program find pobi's libraries by their full paths."""
    return f"-L{home() / 'lib64' / 'stubs'}"


def shown(command: Sequence[str]) -> str:
    """A command as a shell would take it. CMake understands only double quotes."""
    return " ".join(map(_quoted, command))


def _quoted(word: str) -> str:
    if word and all(character.isalnum() or character in "-_=+/.,:@%" for character in word):
        return word
    return '"' + "".join("\\" * (character in '"\\$`') + character for character in word) + '"'


def settings() -> str:
    """The lines that begin the output of --verbose, from which CMake learns where the toolkit is."""
    values = {
        "_HERE_": home() / "bin",
        "TOP": home(),
        # There is no such library, but CMake takes the toolkit's root from this line.
        "NVVMIR_LIBRARY_DIR": home() / "nvvm" / "libdevice",
        "PATH": os.environ.get("PATH", ""),
        "INCLUDES": shown([f"-I{folder}" for folder in clang.include_folders()]),
        "LIBRARIES": shown([library_folder_argument()]),
    }
    return "".join(f"#$ {name}={value}\n" for name, value in values.items())
