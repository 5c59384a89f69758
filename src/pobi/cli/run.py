"""`pobi run`"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from pobi.cli.lifting import add_lift_sass
from pobi.errors import PobiError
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
    parser.add_argument("--tuned", metavar="DIR", help="use the faster kernels that `pobi tune` put there")
    add_lift_sass(parser)
    _add_recording_arguments(parser)
    parser.add_argument(
        "--nvcc", metavar="OPTIONS", action="append", default=[], help="options and more inputs for the build"
    )
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="or a .cu file, with its arguments"
    )


def _add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", metavar="FILE", help="write a timeline for Perfetto, and print the time of each kernel")
    add("--trace", metavar="DIR", help="record calls, modules and memory in a new folder")
    add(
        "--trace-only",
        metavar="PATTERN",
        action="append",
        default=[],
        help="keep memory only for kernels and library calls with this in their names; may be repeated",
    )
    add("--trace-each", type=_count, metavar="N", help="keep memory for N runs of each (default: 100)")
    add("--trace-limit", type=_size, metavar="SIZE", help="the most that a process records (default: 1G)")


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", text):
        raise argparse.ArgumentTypeError("write a whole number, or 0 to record no memory")
    return int(text)


def _size(text: str) -> int:
    match = re.fullmatch("([0-9]{1,6})([KMGT])(?:i?B)?", text, re.IGNORECASE)
    if not match or not int(match[1]):
        raise argparse.ArgumentTypeError("write a size such as 500M or 4G")
    return int(match[1]) << 10 * ("KMGT".index(match[2].upper()) + 1)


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
    if tuned := arguments.tuned or given.get("POBI_TUNED"):
        given["POBI_TUNED"] = _tuned_folder(tuned)
    environment = program_environment(given, arguments.device, arguments.capability)
    start_program = partial(_start, command, " ".join(arguments.nvcc) if is_source else None, environment)
    if arguments.trace is not None or arguments.profile is not None:
        return _record(arguments, command[0], start_program)
    if arguments.trace_only or arguments.trace_each is not None or arguments.trace_limit is not None:
        arguments.parser.error("the --trace-... options need --trace DIR")
    return start_program({})


def _tuned_folder(path: str) -> str:
    if not os.path.isfile(os.path.join(path, "search.json")):
        raise PobiError(f"{path} is not a folder that `pobi tune` wrote.")
    return os.path.abspath(path)


def _record(
    arguments: argparse.Namespace, program: str, start_program: Callable[[dict[str, str]], int]
) -> int:
    from pathlib import Path

    from pobi.files import check_output, refuse_other_kinds
    from pobi.launcher.tracing import TraceOptions, tracing_environment

    options = TraceOptions(arguments.trace_only, arguments.trace_each, arguments.trace_limit)
    folder = None if arguments.trace is None else Path(arguments.trace)
    if arguments.profile is None:
        return start_program(tracing_environment(Path(arguments.trace), options))

    from pobi.cli.profiling import run_profiled

    check_output(Path(arguments.profile), Path(program))
    refuse_other_kinds(Path(arguments.profile), b'{"traceEvents"', "a profile")
    return run_profiled(start_program, Path(arguments.profile), Path(program), folder, options)


def _start(
    command: Sequence[str], nvcc_options: str | None, environment: dict[str, str], additions: dict[str, str]
) -> int:
    """Returns only if the program cannot be built or started."""
    try:
        if nvcc_options is not None:
            return _build_and_start(command, nvcc_options, environment | additions)
        start(command, environment | additions)
    except PobiError as error:
        print(f"pobi: {error}", file=sys.stderr)
        return error.exit_status if isinstance(error, StartError) else 1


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
