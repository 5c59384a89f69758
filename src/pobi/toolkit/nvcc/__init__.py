"""`pobi nvcc`: a compiler driver that takes nvcc's options. docs/nvcc.md describes it."""

from collections.abc import Sequence

from pobi.toolkit.clang import CompileError
from pobi.toolkit.nvcc import cccl_link, queries
from pobi.toolkit.nvcc.build import build, run_program
from pobi.toolkit.nvcc.command_line import CommandLine, parse, words_from_environment
from pobi.toolkit.nvcc.request import Request
from pobi.toolkit.nvcc.workspace import StepFailedError, report


def read_command_line(words: Sequence[str]) -> CommandLine:
    before, after = (words_from_environment(f"NVCC_{end}_FLAGS") for end in ("PREPEND", "APPEND"))
    return parse([*before, *words, *after])


def main(words: Sequence[str]) -> int:
    """Returns the exit status. A mistake in the command line raises PobiError."""
    command_line = read_command_line(words)
    cccl_link.ensure()
    if answer := queries.answer(command_line):
        print(answer)
        return 0
    # CMake asks for these lines with a made-up input, so they come before any check of the inputs.
    if command_line.has("verbose") or command_line.has("dryrun"):
        report(queries.settings())
    request = Request(command_line)
    try:
        build(request)
    except CompileError as error:
        report(error.log)
        return 1
    except StepFailedError:
        return 1
    return run_program(request) if command_line.has("run") and not command_line.has("dryrun") else 0
