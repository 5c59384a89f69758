"""`pobi compile`"""

import argparse
import sys
from pathlib import Path

from pobi.cli.arguments import block_shape
from pobi.cli.display import format_size
from pobi.launcher.environment import parse_capability
from pobi.targets.cpu.options import INSTRUCTION_SETS, CpuOptions, Mode
from pobi.toolkit.kernels import choose_kernels, find_kernels
from pobi.toolkit.outputs import Build, Form, usual_form

_TARGETS = {"cpu" if name == "host" else f"cpu-{name}": name for name in INSTRUCTION_SETS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi compile app --kernel saxpy --block 256 --target cpu-avx2 -o saxpy.s"
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="PTX, a fatbin, an object, a library or an executable")
    add("--target", choices=_TARGETS, default="cpu", help="what to compile for (default: this processor)")
    add("-o", "--output", type=Path, metavar="OUT", help="the file to write, or - for standard output")
    add("--emit", choices=[form.value for form in Form], help="what OUT holds (default: by its suffix)")
    add("--kernel", action="append", default=[], metavar="NAME", help="only this kernel; may be repeated")
    add("--block", type=block_shape, metavar="X[,Y[,Z]]", help="specialise for a block shape (default: any)")
    add("--mode", choices=[mode.value for mode in Mode], default="auto", help="the CPU mode (default: auto)")
    add("--capability", default="8.0", metavar="X.Y", help="chooses among a fatbin's PTX (default: 8.0)")
    add("--dump", type=Path, metavar="DIR", help="write the code after each stage to DIR/KERNEL/")
    add("--list", action="store_true", help="print the kernels' names, and compile nothing")


def run(arguments: argparse.Namespace) -> int:
    form = Form(arguments.emit) if arguments.emit else usual_form(arguments.output)
    build = Build(arguments.file, arguments.output, form, arguments.dump)
    kernels = find_kernels(arguments.file, parse_capability(arguments.capability))
    kernels = choose_kernels(kernels, arguments.kernel)
    if arguments.list:
        print(*(kernel.name for kernel in kernels), sep="\n")
        return 0

    options = CpuOptions(_TARGETS[arguments.target], arguments.block, Mode(arguments.mode))
    for kernel in kernels:
        result = build.add(kernel, options)
        summary = f"{result.mode} mode, {result.width} lanes, {format_size(len(result.image))}"
        print(f"{kernel.name}: {summary}", file=sys.stderr)
    build.finish()
    return 0
