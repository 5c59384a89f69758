"""`pobi inspect`"""

import argparse
import dataclasses
import json
from pathlib import Path

from pobi.cli.arguments import add_kernel_arguments, chosen_capability
from pobi.cli.display import format_count, format_size, printable
from pobi.files import STANDARD_OUTPUT, check_output, write_output
from pobi.front_end import is_lifting
from pobi.investigate import pictures
from pobi.investigate.inspection import MOST_ANALYSED, Analysis, FileReport, KernelReport, inspect_file
from pobi.sass import SassModule
from pobi.toolkit.kernels import choose_kernels, find_kernels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi inspect app --kernel gemm --graph gemm.svg"
    add_kernel_arguments(parser)
    add = parser.add_argument
    add("--all", action="store_true", help=f"analyse every kernel, even if there are over {MOST_ANALYSED}")
    add("--json", action="store_true", help="print the report as JSON")
    add("--disassemble", action="store_true", help="with --lift-sass, list the machine code instead")
    add("--graph", type=Path, metavar="OUT", help="draw the control flow: a .dot, .svg, .png or .pdf file")


def run(arguments: argparse.Namespace) -> int:
    capability = chosen_capability(arguments)
    if arguments.disassemble:
        return _disassemble(arguments, capability)
    if arguments.graph:
        _draw(arguments, capability)
    report = inspect_file(arguments.file, capability, arguments.kernel, arguments.all or None)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        print(*map(printable, _lines(report)), sep="\n")
    return 0


def _disassemble(arguments: argparse.Namespace, capability: int) -> int:
    if not is_lifting() or arguments.json or arguments.graph:
        arguments.parser.error("--disassemble needs --lift-sass, and goes with neither --json nor --graph")
    for kernel in choose_kernels(find_kernels(arguments.file, capability), arguments.kernel):
        module = kernel.module
        lines = (
            module.listing(kernel.name)
            if isinstance(module, SassModule)
            else ["  It has PTX, which pobi uses."]
        )
        print(*map(printable, [f"{kernel.name}:", *lines, ""]), sep="\n")
    return 0


def _draw(arguments: argparse.Namespace, capability: int) -> None:
    check_output(arguments.graph, arguments.file)
    format = arguments.graph.suffix.lower().removeprefix(".")
    if format not in ("dot", "gv", *pictures.DRAWN_FORMATS) and arguments.graph != STANDARD_OUTPUT:
        arguments.parser.error("--graph takes a .dot, .svg, .png or .pdf file")
    graph = pictures.control_flow(choose_kernels(find_kernels(arguments.file, capability), arguments.kernel))
    contents = pictures.draw(graph, format) if format in pictures.DRAWN_FORMATS else graph.encode()
    write_output(arguments.graph, contents, arguments.file)


def _lines(report: FileReport) -> list[str]:
    lines = []
    for module in report.modules:
        kernels = format_count(len(module.kernels), "kernel", "kernels")
        lines.append(f"Module {module.number} ({', '.join(module.targets)}): {kernels}")
        lines += [f"  Unknown: {unknown}" for unknown in module.unknowns]
        lines += [f"  {each.space} {each.name}, {format_size(each.size)}" for each in module.variables]
        for kernel in module.kernels:
            lines += (
                _kernel_lines(kernel) if kernel.analysis or kernel.unknowns else [f"  {kernel.demangled}"]
            )
    kernels_listed = [kernel for module in report.modules for kernel in module.kernels]
    if any(kernel.analysis is None and not kernel.unknowns for kernel in kernels_listed):
        lines += ["", "With so many kernels, none was analysed. Choose some with --kernel, or give --all."]
    return lines


def _kernel_lines(kernel: KernelReport) -> list[str]:
    lines = [f"Symbol: {kernel.name}"] if kernel.name != kernel.demangled else []
    for number, parameter in enumerate(kernel.parameters):
        lines.append(
            f"Parameter {number}: {parameter.type}" + (f", {parameter.use}" if parameter.use else "")
        )
    if kernel.max_threads:
        lines.append(f"At most {kernel.max_threads} threads a block")
    if kernel.analysis:
        lines += _analysis_lines(kernel.analysis)
    lines += [f"Unknown: {unknown}" for unknown in kernel.unknowns]
    return ["", f"  {kernel.demangled}", *(f"    {line}" for line in lines)]


def _analysis_lines(analysis: Analysis) -> list[str]:
    dynamic = ", and what the launch gives" if analysis.has_dynamic_shared else ""
    mix = ", ".join(f"{count} {kind}" for kind, count in analysis.instructions.items())
    return [
        f"Shared memory: {format_size(analysis.shared_bytes)}{dynamic}",
        *([f"Local memory: {format_size(analysis.local_bytes)}"] if analysis.local_bytes else []),
        f"Instructions: {mix}",
        *(f"{finding.statement} ({finding.evidence[0].basis})" for finding in analysis.findings),
    ]
