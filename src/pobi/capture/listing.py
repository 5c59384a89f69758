"""A trace as text: its calls with their arguments, and what it holds of each kernel."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pobi.capture.records import Argument, Call, Launch, Process
from pobi.decompiler.demangling import demangle

_LONGEST_BYTES = 64
_MOST_SHAPES = 8


@dataclass
class KernelSummary:
    name: str
    launches: int = 0
    runs_with_memory: int = 0
    shapes: list[str] = field(default_factory=list)  # the first few


def call_lines(process: Process) -> Iterator[str]:
    launches: dict[int, Launch] = {launch.call: launch for launch in process.launches}
    for call in sorted(process.calls, key=lambda call: call.number):
        line = f"{call.number}: {describe_call(call)}"
        if launch := launches.get(call.number):
            line += f"  {demangle(launch.kernel.name)}{launch_shape(launch)} {_hex(launch.parameters)}"
        has_memory = (launch.number if launch else call.number) in process.runs
        yield line + (" [memory]" if has_memory else "")


def describe_call(call: Call) -> str:
    arguments = ", ".join(f"{each.parameter.name}={_argument(each)}" for each in call.arguments)
    return f"{call.function.name}({arguments}) = {call.status}"


def launch_shape(launch: Launch) -> str:
    sizes = [_dimensions(launch.grid), _dimensions(launch.block)]
    return f"<<<{', '.join([*sizes, str(launch.shared_size)] if launch.shared_size else sizes)}>>>"


def summarise_kernels(processes: Sequence[Process]) -> list[KernelSummary]:
    summaries: dict[str, KernelSummary] = {}
    for process in processes:
        for launch in process.launches:
            summary = summaries.setdefault(launch.kernel.name, KernelSummary(launch.kernel.name))
            summary.launches += 1
            summary.runs_with_memory += sum(not run.flaw for run in process.runs.get(launch.number, []))
            if len(summary.shapes) < _MOST_SHAPES and launch_shape(launch) not in summary.shapes:
                summary.shapes.append(launch_shape(launch))
    return list(summaries.values())


def _dimensions(sizes: Sequence[int]) -> str:
    shown = list(sizes)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return str(shown[0]) if len(shown) == 1 else f"({', '.join(map(str, shown))})"


def _argument(argument: Argument) -> str:
    type, _, kind = argument.parameter
    if kind in "vfs":
        return describe_value(argument.value, type)
    if kind == "z" and argument.after:
        return repr(argument.after.decode(errors="replace"))
    pointee = type.replace("const", "").strip().removesuffix("*")
    return hex(argument.word) + (f" -> {describe_value(argument.after, pointee)}" if argument.after else "")


def describe_value(data: bytes, type: str) -> str:
    if (type, len(data)) in (("float", 4), ("double", 8)):
        return f"{struct.unpack('<f' if type == 'float' else '<d', data)[0]:.9g}"
    if (type, len(data)) == ("dim3", 12):
        return _dimensions(struct.unpack("<3I", data))
    if len(data) not in (1, 2, 4, 8) or (type in ("int", "unsigned int", "float") and len(data) != 4):
        return _hex(data)
    number = int.from_bytes(data, "little", signed=not type.startswith(("unsigned", "size_t")))
    return hex(number) if abs(number) >> 40 else str(number)


def _hex(data: bytes) -> str:
    return f"{{{data[:_LONGEST_BYTES].hex(' ', -4)}{' ...' if len(data) > _LONGEST_BYTES else ''}}}"
