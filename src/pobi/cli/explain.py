"""`pobi explain`"""

import argparse
from pathlib import Path

from pobi.capture.reader import open_trace
from pobi.cli.arguments import add_capability, block_shape
from pobi.cli.lifting import add_lift_sass
from pobi.errors import PobiError
from pobi.investigate.recordings import launched_kernels
from pobi.investigate.slowness import Circumstances, commonest_launch, explain
from pobi.launcher.environment import parse_capability
from pobi.targets.cpu.options import INSTRUCTION_SETS
from pobi.toolkit.kernels import Kernel, choose_kernels, find_kernels

_USUAL_BLOCK = (256, 1, 1)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi explain app --kernel transpose --block 32,8"
    add = parser.add_argument
    add(
        "file", type=Path, metavar="FILE-OR-TRACE", help="PTX, an object, a library, an executable or a trace"
    )
    add("--kernel", action="append", default=[], metavar="NAME", help="only this kernel; may be repeated")
    add("--block", type=block_shape, metavar="X[,Y[,Z]]", help="the block's shape, for a file (default: 256)")
    add("--cpu", choices=INSTRUCTION_SETS, default="host", help="the instruction set (default: host)")
    add_capability(parser)
    add_lift_sass(parser)


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for kernel, circumstances in _from_trace(arguments) if arguments.file.is_dir() else _from_file(arguments):
        try:
            print(*explain(kernel, circumstances, arguments.cpu), "", sep="\n", flush=True)
        except PobiError as error:
            print(f"{kernel.name} cannot be compiled: {error}\n", flush=True)
            status = 1
    return status


def _from_trace(arguments: argparse.Namespace) -> list[tuple[Kernel, Circumstances]]:
    if arguments.block:
        arguments.parser.error("a trace has its own block shapes, so leave out --block")
    processes = open_trace(arguments.file)
    if not (launched := launched_kernels(processes)):
        raise PobiError(f"the trace in {arguments.file} has no launch of a kernel whose code it holds.")
    kernels = choose_kernels(launched, arguments.kernel)
    return [(kernel, commonest_launch(processes, kernel.name)) for kernel in kernels]


def _from_file(arguments: argparse.Namespace) -> list[tuple[Kernel, Circumstances]]:
    if arguments.file.suffix == ".cu":
        raise PobiError(
            f"{arguments.file} is CUDA source. Build it first, as with `pobi nvcc -lineinfo -ptx`."
        )
    found = find_kernels(arguments.file, parse_capability(arguments.capability or "8.0"))
    return [
        (kernel, Circumstances(kernel.interface.required_block or arguments.block or _USUAL_BLOCK))
        for kernel in choose_kernels(found, arguments.kernel)
    ]
