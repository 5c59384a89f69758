"""`pobi precompile`"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from pobi.binaries.processes import default_process_count
from pobi.cli.arguments import add_program_arguments, block_shape, chosen_capability
from pobi.cli.display import format_count, format_size, printable, shorten
from pobi.cli.progress import progress_bar
from pobi.jit import cache
from pobi.precompile import Summary, Wishes, precompile, read_history
from pobi.precompile.fill import NO_SHAPE

_MOST_FAILURES_SHOWN = 10
_NEARLY_FULL = 0.85  # a full cache is trimmed to a little more than this


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi precompile ./app --kernel saxpy --block 256"
    add_program_arguments(parser, default_process_count())

    def add_list(name: str, metavar: str, type: Callable[[str], object], help: str) -> None:
        parser.add_argument(name, action="append", default=[], metavar=metavar, type=type, help=help)

    add_list("--kernel", "NAME", str, "only this kernel, or those that match a glob; may be repeated")
    add_list("--block", "X[,Y[,Z]]", block_shape, "a block shape to compile for; may be repeated")
    add_list("--shapes", "FILE", Path, "a copy of another cache's shapes.txt; may be repeated")
    parser.add_argument(
        "--any-shape", action="store_true", help="also compile the variant that serves any shape"
    )


def run(arguments: argparse.Namespace) -> int:
    if "" in arguments.kernel:
        arguments.parser.error("--kernel needs a name")
    for path in arguments.paths:
        if path.endswith(".cu"):
            arguments.parser.error(f"{path} is source; build it with `pobi nvcc`, and name the program")
    wishes = Wishes(arguments.kernel, arguments.block, arguments.any_shape, read_history(arguments.shapes))
    with progress_bar() as progress:
        summary = precompile(arguments.paths, wishes, chosen_capability(arguments), arguments.jobs, progress)
    print(*map(printable, _describe(summary)), sep="\n", flush=True)
    failures = list(dict.fromkeys(summary.failures))  # a compiler that cannot start fails alike each time
    for failure in failures[:_MOST_FAILURES_SHOWN]:
        print(f"pobi: {printable(failure)}", file=sys.stderr)
    if (hidden := len(failures) - _MOST_FAILURES_SHOWN) > 0:
        print(f"pobi: {hidden} more failed. `pobi check` groups them by cause.", file=sys.stderr)
    return 1 if summary.failures or not summary.modules else 0


def _describe(summary: Summary) -> Iterator[str]:
    yield (
        f"The cache has the indexes of {format_count(summary.modules, 'module', 'modules')}, and "
        f"{format_count(summary.variants, 'variant', 'variants')} of "
        f"{format_count(summary.kernels, 'kernel', 'kernels')}."
    )
    for path, count in summary.without_ptx.items():
        yield f"Skipped {format_count(count, 'module', 'modules')} of {path}: no PTX."
    for reason, names in summary.skipped.items():
        count = len(names)
        yield f"Skipped {format_count(count, 'kernel', 'kernels')}, such as {shorten(names[0])}: {reason}."
        if reason == NO_SHAPE:
            yield "  Give --block, or run the program once so that its shapes are recorded."
    size, limit = cache.usage().size, cache.size_limit()
    if size > limit * _NEARLY_FULL:
        yield f"The cache is full ({format_size(size)}), and may have dropped some. Raise POBI_CACHE_SIZE."
