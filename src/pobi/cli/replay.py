"""`pobi replay`"""

import argparse
import dataclasses
import json
import os
from pathlib import Path

from pobi.capture.reader import open_trace
from pobi.capture.replay import ReplayReport, replay
from pobi.cli.arguments import add_tolerance
from pobi.cli.display import format_count, printable, shorten
from pobi.cli.lifting import add_lift_sass
from pobi.launcher.environment import program_environment

_MOST_SKIPPED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi replay trace --device opencl:0"
    add = parser.add_argument
    add("trace", type=Path, metavar="DIR", help="what `pobi run --trace` wrote")
    add("--device", metavar="D", help="a device that `pobi devices` lists (default: as for `pobi run`)")
    add_tolerance(parser)
    add("--json", action="store_true", help="print the report as JSON")
    add_lift_sass(parser)


def run(arguments: argparse.Namespace) -> int:
    processes = open_trace(arguments.trace)
    capability = next((module.capability for process in processes for module in process.modules), 80)
    chosen = program_environment(os.environ, arguments.device, f"{capability // 10}.{capability % 10}")
    os.environ.update({name: chosen[name] for name in ("POBI_DEVICE", "POBI_CAPABILITY") if name in chosen})
    os.environ.pop("POBI_TRACE", None)
    # What kernels print must not mix with the report.
    with open(os.dup(1), "w", errors="replace") as output:
        os.dup2(2, 1)
        report = replay(processes, arguments.tolerance)
        text = json.dumps(dataclasses.asdict(report), indent=2)
        print(text if arguments.json else "\n".join(map(printable, _lines(report))), file=output)
    return 0 if report.divergence is None and report.launches + report.library_calls else 1


def _lines(report: ReplayReport) -> list[str]:
    lines = [f"Note: {note}." for note in report.notes]
    for reason, count in list(report.skipped.items())[:_MOST_SKIPPED]:
        name, _, cause = reason.rpartition(": ")
        lines.append(f"Not replayed, {count} x {shorten(name)}: {cause}.")
    if len(report.skipped) > _MOST_SKIPPED:
        lines.append(f"Not replayed: {len(report.skipped) - _MOST_SKIPPED} more kinds, which --json lists.")
    launches = format_count(report.launches, "launch", "launches")
    agreed = f"{launches} and {format_count(report.library_calls, 'library call', 'library calls')} agree"
    if found := report.divergence:
        place = f"Call {found.call} of process {found.process}, {shorten(found.name)}"
        return [*lines, f"{agreed}, and then one differs.", f"{place}: {found.difference}."]
    if not report.launches + report.library_calls:
        return [
            *lines,
            "Nothing could be replayed: the trace holds no launch or library call with its memory.",
        ]
    return [*lines, f"{agreed}. The largest error is {report.largest_error:.2g}."]
