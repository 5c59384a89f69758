"""`pobi run`"""

import argparse
import sys
from collections.abc import Mapping, Sequence

from pobi.launcher.environment import inherited_environment, is_sanitizing, program_environment
from pobi.launcher.start import StartError, start, start_image


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "pobi run [OPTION ...] -- PROGRAM [ARGUMENT ...]\n"
        "       pobi run [OPTION ...] [--nvcc=OPTIONS] SOURCE.cu [--] [ARGUMENT ...]"
    )
    parser.epilog = "example: pobi run app.cu -- --size 1024"
    parser.add_argument(
        "--device",
        metavar="D",
        help="a device that `pobi devices` lists (default: a GPU that has passed its self-test, or cpu)",
    )
    parser.add_argument("--cpu-devices", metavar="N", help="offer the CPU as N devices (default: 1)")
    parser.add_argument("--capability", metavar="X.Y", help="the compute capability to report (default: 8.0)")
    parser.add_argument(
        "--sanitize", action="store_true", help="report bad accesses, shared-memory races and deadlocks"
    )
    parser.add_argument(
        "--nvcc", metavar="OPTIONS", action="append", default=[], help="options and more inputs for the build"
    )
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="or a .cu file, with its arguments"
    )


def run(arguments: argparse.Namespace) -> int:
    command = _after_separator(arguments.command)
    if not command:
        arguments.parser.error("name a program to run")
    is_source = _is_source(command[0])
    if arguments.nvcc and not is_source:
        arguments.parser.error("--nvcc is for a .cu file")
    given = inherited_environment()
    if arguments.cpu_devices is not None:
        given["POBI_CPU_DEVICES"] = arguments.cpu_devices
    if arguments.sanitize:
        given["POBI_SANITIZE"] = "1"
    environment = program_environment(given, arguments.device, arguments.capability)
    try:
        if is_source:
            return _build_and_start(command, " ".join(arguments.nvcc), environment)
        start(command, environment)
    except StartError as error:
        print(f"pobi: {error}", file=sys.stderr)
        return error.exit_status


def _after_separator(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if words and words[0] == "--" else words


def _is_source(name: str) -> bool:
    if not name.endswith(".cu"):
        return False
    try:
        with open(name, "rb") as file:
            return not file.read(4).startswith((b"\x7fELF", b"#!"))
    except OSError:
        return True


def _build_and_start(command: Sequence[str], options: str, environment: Mapping[str, str]) -> int:
    """Returns only if the build fails."""
    from pobi.toolkit.clang import CompileError
    from pobi.toolkit.nvcc.command_line import split_words
    from pobi.toolkit.nvcc.workspace import StepFailedError, report
    from pobi.toolkit.programs import executable_for

    source, *program_arguments = command
    try:
        words = ["-lineinfo"] if is_sanitizing(environment) else []
        words += split_words(options, "--nvcc")
        executable = executable_for(source, words, environment.get("POBI_CAPABILITY", ""))
    except CompileError as error:
        report(error.log)
        return 1
    except StepFailedError:
        return 1
    # Programs look for their data beside argv[0].
    start_image(executable, [source.removesuffix(".cu"), *_after_separator(program_arguments)], environment)
