"""`pobi cache`"""

import argparse

from pobi.cli.display import format_count, format_size, print_table
from pobi.jit import cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi cache clear"
    parser.add_argument(
        "action",
        nargs="?",
        choices=("show", "path", "clear"),
        default="show",
        help="show its folder and size (the default), print only its folder, or remove every entry",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "path":
        print(cache.location())
    elif arguments.action == "clear":
        removed = cache.clear()
        print(f"Removed {format_count(removed.entries, 'entry', 'entries')} ({format_size(removed.size)}).")
    else:
        usage = cache.usage()
        size = f"{format_size(usage.size)} of {format_size(cache.size_limit())}"
        print_table([("folder", str(cache.location())), ("entries", str(usage.entries)), ("size", size)])
    return 0
