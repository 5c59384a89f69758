"""`pobi compile`"""

import argparse
import sys
from pathlib import Path

from pobi.cli.arguments import block_shape
from pobi.cli.display import format_size
from pobi.cli.lifting import add_lift_sass
from pobi.errors import PobiError
from pobi.launcher.environment import parse_capability
from pobi.targets.choice import check_gpu_target, is_opencl
from pobi.targets.cpu.options import INSTRUCTION_SETS, CpuOptions, Mode
from pobi.targets.gpu.options import GpuOptions
from pobi.toolkit.kernels import GpuSettings, choose_kernels, find_kernels
from pobi.toolkit.outputs import Build, Form, choose_form

_TARGETS = {"cpu" if name == "host" else f"cpu-{name}": name for name in INSTRUCTION_SETS}
_CHOICES = f"{', '.join(_TARGETS)}, an AMD processor such as gfx1100, opencl, or opencl:FEATURE:..."
# What most drivers have. A driver's own target is in `pobi doctor`.
_USUAL_OPENCL = "opencl:denormals:fp64:int64-atomics"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: pobi compile app --kernel saxpy --block 256 --target cpu-avx2 -o saxpy.s"
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="PTX, a fatbin, an object, a library or an executable")
    add("--target", default="cpu", help=f"{_CHOICES} (default: cpu, which is this processor)")
    add("-o", "--output", type=Path, metavar="OUT", help="the file to write, or - for standard output")
    add("--emit", choices=[form.value for form in Form], help="what OUT holds (default: by its suffix)")
    add("--kernel", action="append", default=[], metavar="NAME", help="only this kernel; may be repeated")
    add("--block", type=block_shape, metavar="X[,Y[,Z]]", help="specialise for a block shape (default: any)")
    add(
        "--mode",
        choices=[mode.value for mode in Mode],
        default="auto",
        help="how threads run (default: auto)",
    )
    add("--capability", default="8.0", metavar="X.Y", help="chooses among a fatbin's PTX (default: 8.0)")
    add("--dump", type=Path, metavar="DIR", help="write the code after each stage to DIR/KERNEL/")
    add("--list", action="store_true", help="print the kernels' names, and compile nothing")
    add_lift_sass(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    if arguments.file.suffix == ".cu":
        raise PobiError(f"{arguments.file} is CUDA source. Turn it into PTX first, with `pobi nvcc -ptx`.")
    form = choose_form(Form(arguments.emit) if arguments.emit else None, arguments.output, arguments.target)
    build = Build(arguments.file, arguments.output, form, arguments.dump)
    kernels = find_kernels(arguments.file, parse_capability(arguments.capability))
    kernels = choose_kernels(kernels, arguments.kernel)
    if arguments.list:
        print(*(kernel.name for kernel in kernels), sep="\n")
        return 0

    build.check_count(len(kernels))
    for kernel in kernels:
        result = build.add(kernel, settings)
        print(f"{kernel.name}: {result.summary}, {format_size(len(result.image))}", file=sys.stderr)
    build.finish()
    return 0


def _settings(arguments: argparse.Namespace) -> CpuOptions | GpuSettings:
    target, mode = arguments.target, Mode(arguments.mode)
    if target in _TARGETS:
        return CpuOptions(_TARGETS[target], arguments.block, mode)
    if not target.startswith("gfx") and not is_opencl(target):
        arguments.parser.error(f"there is no target {target!r}; choose {_CHOICES}")
    check_gpu_target(target)
    options = GpuOptions(arguments.block, general=mode is Mode.GENERAL)
    return GpuSettings(_USUAL_OPENCL if target == "opencl" else target, options)
