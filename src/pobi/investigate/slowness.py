"""Says why a kernel is slow on the CPU device, by the lines of its source."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pobi.capture.records import Process
from pobi.home import home
from pobi.investigate.reading import readable_name
from pobi.ir.interface import Dim3
from pobi.ir.lines import describe_lines
from pobi.ir.passes import fix_arguments
from pobi.ptx import Location
from pobi.targets.cpu.compiler import CompiledKernel, compile_kernel
from pobi.targets.cpu.options import CpuOptions
from pobi.toolkit.kernels import Kernel

_USUAL_WIDTH = 16


@dataclass(frozen=True)
class Circumstances:
    """What is known of the launch. With a grid, the kernel is compiled as it is once it is hot."""

    block: Dim3
    grid: Dim3 | None = None
    known: dict[int, int] = field(default_factory=dict)  # bytes of the parameters, by offset


def commonest_launch(processes: Sequence[Process], kernel: str) -> Circumstances:
    """The shape that was launched most, with the arguments that all such launches share."""
    launches = [each for process in processes for each in process.launches if each.kernel.name == kernel]
    [(shape, _)] = Counter((each.block, each.grid) for each in launches).most_common(1)
    arguments = {each.parameters for each in launches if (each.block, each.grid) == shape}
    columns = enumerate(zip(*arguments, strict=False))
    return Circumstances(*shape, {offset: column[0] for offset, column in columns if len(set(column)) == 1})


def explain(kernel: Kernel, circumstances: Circumstances, instruction_set: str) -> Iterator[str]:
    options = CpuOptions(instruction_set, circumstances.block, grid=circumstances.grid)
    compiled = _compile(kernel, circumstances, options)
    yield f"{readable_name(kernel.name)}, {_describe(circumstances)}"
    yield f"  {_summarise(compiled, circumstances.block)}"
    if compiled.width == 1 and math.prod(circumstances.block) > 1:
        compiled = _compile(kernel, circumstances, replace(options, width=_USUAL_WIDTH))
    remarks = compiled.remarks()
    locations = {remark: kernel.module.locate(remark.line) for remark in remarks}
    counts = Counter((_place(locations[each]), each.loop_depth, each.cost) for each in remarks)
    for (place, depth, cost), count in counts.items():
        details = [f"{depth} loop(s) deep"] * (depth > 0) + [f"{count} times"] * (count > 1)
        yield f"  {', '.join([place, *details])}: {cost.text}"
    yield from (f"  Try: {advice}" for advice in dict.fromkeys(remark.cost.advice for remark in remarks))
    if not remarks:
        yield "  No cause was found in the compiled code, which leaves its arithmetic and memory."
    elif not any(location.positions for location in locations.values()):
        yield "  Build it with -lineinfo to see lines of the source."


def _compile(kernel: Kernel, circumstances: Circumstances, options: CpuOptions) -> CompiledKernel:
    program = kernel.module.translate(kernel.name)
    if circumstances.grid:
        fix_arguments.run(program, circumstances.known)
    return compile_kernel(program, options)


def _describe(circumstances: Circumstances) -> str:
    block = " x ".join(map(str, circumstances.block))
    known = "with its arguments known" if circumstances.grid else "with any arguments"
    return f"in blocks of {block}, {known}"


def _summarise(compiled: CompiledKernel, block: Dim3) -> str:
    if compiled.mode == "general":
        return f"It runs {compiled.width} threads in a vector, in the general mode."
    if math.prod(block) == 1:
        return "It runs one thread at a time, since a block has no more. Use blocks of 32 or more."
    if compiled.width == 1:
        return "It runs one thread at a time, since these would make a vector slower:"
    return f"It runs {compiled.width} threads in a vector, in lockstep."


def _place(location: Location) -> str:
    """The innermost line that is not in one of pobi's headers."""
    own = (each for each in location.positions if not Path(each.file).is_relative_to(home()))
    position = next(own, None)
    return f"{position.file}:{position.line}" if position else describe_lines([location.ptx_line])
