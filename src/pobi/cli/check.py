"""`pobi check`"""

import argparse
import json
from collections.abc import Iterator
from itertools import groupby

from pobi.binaries.processes import default_process_count
from pobi.check import Kind, Problem, Report, Settings, check
from pobi.check.report import BLIND_SPOTS, Example
from pobi.cli.arguments import add_program_arguments, chosen_capability
from pobi.cli.display import format_count, format_size, printable, shorten
from pobi.cli.progress import progress_bar
from pobi.front_end import is_lifting

_FOUND_PROBLEMS = 3  # 1 is an error, and 2 is wrong usage
_MOST_FILES_SHOWN = 3
_TITLES = {
    Kind.UNREADABLE: "Files that could not be checked",
    Kind.BUILD: "Sources that do not compile",
    Kind.LIBRARY: "Missing libraries",
    Kind.LINKAGE: "Files that cannot be put on pobi",
    Kind.CALL: "Missing calls",
    Kind.NO_PTX: "Modules with no PTX",
    Kind.BAD_PTX: "PTX that pobi cannot read",
    Kind.MACHINE_CODE: "Machine code that pobi cannot lift",
    Kind.KERNEL: "Unsupported functions",
    Kind.INSTRUCTION: "Unsupported instructions",
    Kind.SPECIAL_REGISTER: "Unsupported special registers",
    Kind.EXTERNAL_SYMBOL: "Undefined device functions and variables",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"The exit status is {_FOUND_PROBLEMS} if there are problems. example: pobi check ./app"
    add_program_arguments(parser, default_process_count())
    add = parser.add_argument
    add("--json", action="store_true", help="print the report as JSON")
    add("--exhaustive", action="store_true", help="translate every statement, not one of each form (slow)")
    add("--nvcc", metavar="OPTIONS", default=[], action="append", help="options for compiling .cu files")


def run(arguments: argparse.Namespace) -> int:
    options = _split(" ".join(arguments.nvcc)) if arguments.nvcc else []
    settings = Settings(chosen_capability(arguments), arguments.exhaustive, arguments.jobs, options)
    with progress_bar() as progress:
        report = check(arguments.paths, settings, progress)
    if arguments.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        print(*map(printable, _describe(report)), sep="\n")
    return _FOUND_PROBLEMS if report.problems else 0


def _split(options: str) -> list[str]:
    from pobi.toolkit.nvcc.command_line import split_words

    return list(split_words(options, "--nvcc"))


def _describe(report: Report) -> Iterator[str]:
    for kind, group in groupby(report.problems, lambda problem: problem.kind):
        yield _TITLES[kind]
        for remedy, problems in groupby(sorted(group, key=_remedy), _remedy):
            for problem in problems:
                yield from _describe_problem(problem)
            yield f"  Remedy: {remedy}"
        yield ""
    yield from (f"Note: {note}" for note in report.notes)
    yield "This check cannot see:"
    yield from (f"  {spot}" for spot in BLIND_SPOTS)
    yield ""
    yield from _summarise(report)


def _remedy(problem: Problem) -> str:
    return problem.remedy


def _describe_problem(problem: Problem) -> Iterator[str]:
    if problem.kind is Kind.UNREADABLE:  # its reason names the file
        yield f"  {problem.reason}"
    else:
        yield f"  {problem.subject}: {problem.reason}"
    if problem.example:
        uses = format_count(problem.count, "use", "uses")
        yield f"      {uses}, {format_count(problem.kernels, 'kernel', 'kernels')}; for example"
        yield from (f"      {line}" for line in _describe_example(problem.example, problem.kind))
    elif problem.kind is Kind.NO_PTX:
        yield f"      {format_count(problem.count, 'module', 'modules')}"
    elif problem.kind in (Kind.LIBRARY, Kind.CALL):
        hidden = len(problem.files) - _MOST_FILES_SHOWN
        more = f" and {hidden} more" if hidden > 0 else ""
        yield f"      used by {', '.join(problem.files[:_MOST_FILES_SHOWN])}{more}"


def _describe_example(example: Example, kind: Kind) -> Iterator[str]:
    place = f"offset {example.line:#x}" if kind is Kind.MACHINE_CODE else f"PTX line {example.line}"
    yield f"{example.file}, module {example.module}, {place}, in {shorten(example.function)}"
    if example.kernel not in ("", example.function):
        yield f"which is reached from {shorten(example.kernel)}"


def _summarise(report: Report) -> Iterator[str]:
    totals, code = report.totals, "GPU code" if is_lifting() else "PTX"
    yield (
        f"Checked {format_count(totals['files'], 'file', 'files')}, {totals['files_using_cuda']} with CUDA: "
        f"{format_count(totals['modules'], 'module', 'modules')}, "
        f"{format_size(totals['ptx_bytes'])} of {code}, "
        f"{format_count(totals['kernels'], 'kernel', 'kernels')}."
    )
    if report.problems:
        refused = (
            f", which stop {totals['kernels_refused']} of the kernels" if totals["kernels_refused"] else ""
        )
        yield f"Found {format_count(len(report.problems), 'problem', 'problems')}{refused}."
    elif totals["files_using_cuda"]:
        yield "Found no problems."
    elif report.sources_left_out:
        yield "Found only CUDA source. Name the .cu files, or build them and check the program."
    else:
        yield "Found no use of CUDA. If the program loads plug-ins or Python packages, check their folder."
