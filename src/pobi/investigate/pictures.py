"""Draws kernels' control flow, in Graphviz's language or through Graphviz."""

import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence

from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError
from pobi.ir.lines import describe_span
from pobi.ir.nodes import Block, Function, Instr
from pobi.ir.ops import MEMORY_ACCESSES, Effect, Op
from pobi.ir.passes import simplify
from pobi.ir.types import Space
from pobi.toolkit.kernels import Kernel

DRAWN_FORMATS = ("svg", "png", "pdf")

_DRAWING_SECONDS = 120


def control_flow(kernels: Sequence[Kernel]) -> str:
    """A box for each basic block, with its lines of PTX and its effects. Dashed edges close loops."""
    lines = ["digraph kernels {", '  node [shape=box, fontname="monospace"];']
    functions = (
        each for kernel in kernels for each in kernel.module.translate(kernel.name).functions.values()
    )
    for number, function in enumerate(functions):
        simplify.run(function)
        lines += [f"  subgraph cluster{number} {{", f"    label={_quoted(short_name(function.name))};"]
        lines += [f"    {line}" for line in _graph(function, f"f{number}b")]
        lines.append("  }")
    return "\n".join([*lines, "}\n"])


def draw(graph: str, format: str) -> bytes:
    dot = shutil.which("dot")
    if dot is None:
        raise PobiError(f"drawing a .{format} needs Graphviz's `dot`. Install it, or name a .dot file.")
    try:
        drawn = subprocess.run(
            [dot, f"-T{format}"], input=graph.encode(), capture_output=True, timeout=_DRAWING_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise PobiError("the graph is too large to draw. Choose one kernel, or name a .dot file.") from None
    if drawn.returncode:
        raise PobiError(f"Graphviz failed: {drawn.stderr.decode(errors='replace').strip()}")
    return drawn.stdout


def _graph(function: Function, prefix: str) -> list[str]:
    numbers = {block: number for number, block in enumerate(function.blocks)}
    lines = []
    for block, number in numbers.items():
        lines.append(f"{prefix}{number} [label={_quoted(*_summary(block))}];")
        ending = block.terminator
        labels = {Op.BRANCH: ["true", "false"], Op.SWITCH: [*map(str, ending.attrs.cases), "default"]}
        for edge, label in zip(block.edges, labels.get(ending.op, [""]), strict=False):
            style = "dashed" if numbers[edge.target] <= number else "solid"
            lines.append(
                f"{prefix}{number} -> {prefix}{numbers[edge.target]} [label={_quoted(label)}, style={style}];"
            )
    return lines


def _summary(block: Block) -> list[str]:
    lines = [instr.line for instr in block.instrs if instr.line] or [0]
    effects = Counter(filter(None, map(_effect, block.instrs)))
    counted = (effect if count == 1 else f"{count} x {effect}" for effect, count in effects.items())
    return [describe_span(min(lines), max(lines)), *counted]


def _effect(instr: Instr) -> str:
    if instr.op in MEMORY_ACCESSES:
        return "" if instr.attrs.space is Space.PARAM else f"{instr.attrs.space} {instr.op}"
    if instr.op is Op.CALL:
        return f"call {short_name(instr.attrs.callee)}"
    is_plain = instr.op.is_pure or (instr.op.effect is Effect.TERMINATOR and instr.edges)
    return "" if is_plain else str(instr.op).replace("_", " ")


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
