"""Counts a kernel's PTX instructions by kind, and notes those that use special hardware."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from pobi.investigate.evidence import Answer, Basis, Evidence
from pobi.ir.lines import describe_lines
from pobi.ptx import PtxModule
from pobi.ptx.parser import parse_body
from pobi.ptx.syntax import Instruction
from pobi.sass import SassModule

_KINDS = {
    "memory": "ld ldu st cp prefetch prefetchu ldmatrix stmatrix",
    "atomic": "atom red",
    "tensor core": "mma wmma wgmma tcgen05 movmatrix",
    "texture": "tex tld4 txq suld sust sured suq",
    "warp": "shfl vote match redux activemask elect",
    "synchronisation": "bar barrier membar fence mbarrier nanosleep",
    "control": "bra brx call ret exit trap brkpt",
    "special function": "sin cos lg2 ex2 tanh rcp rsqrt sqrt",
    "move and convert": "mov cvt cvta prmt",
    "compare and select": "setp set selp slct testp",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_LEAST_TELLING = ("float arithmetic", "integer arithmetic", "compare and select", "move and convert")
_FLOATS = {"f16": "half", "f16x2": "half", "bf16": "half", "bf16x2": "half", "f32": "float", "f64": "double"}
# By the start of an opcode: a topic, and what it is.
_NOTABLE = {
    ("mma.", "wmma.mma", "wgmma.mma", "tcgen05.mma"): (
        "tensor cores",
        "It multiplies matrices on tensor cores",
    ),
    ("dp4a", "dp2a"): ("dot products", "It takes dot products of packed integers"),
    ("cp.async.ca", "cp.async.cg", "cp.async.bulk"): ("asynchronous copies", "It copies asynchronously"),
    ("tex.", "tld4", "suld", "sust"): ("textures", "It uses textures or surfaces"),
}


def instructions_of(module: PtxModule, functions: Iterable[str]) -> list[Instruction]:
    bodies = (parse_body(module.declaration(name)) for name in functions)
    instructions = [each for body in bodies for each in body.statements if isinstance(each, Instruction)]
    if not isinstance(module, SassModule):
        return instructions
    [kernel] = functions
    return _one_for_each_line(instructions, module.lifted_lines(kernel))


def _one_for_each_line(instructions: list[Instruction], lines: Sequence[int]) -> list[Instruction]:
    """A machine instruction is lifted to a line of several, of which most only move its operands."""
    groups = [list(group) for _, group in groupby(instructions, lambda each: each.line)]
    principal = [min(reversed(group), key=_unimportance) for group in groups[1:]]  # the first is a prologue
    return [replace(each, line=lines[each.line - 1]) for each in principal]


def _unimportance(instruction: Instruction) -> int:
    kind = _kind(instruction.opcode)
    return _LEAST_TELLING.index(kind) if kind in _LEAST_TELLING else -1


def count_kinds(instructions: list[Instruction]) -> dict[str, int]:
    """As written, not as executed. The commonest comes first."""
    return dict(Counter(_kind(instruction.opcode) for instruction in instructions).most_common())


def describe_hardware(instructions: list[Instruction], place: str, answer: Answer) -> None:
    lines = defaultdict(list)
    for instruction in instructions:
        lines[instruction.opcode].append(instruction.line)
    for starts, (topic, statement) in _NOTABLE.items():
        for opcode in (each for each in lines if each.startswith(starts)):
            evidence = Evidence("inspect", f"{place}, {describe_lines(lines[opcode][:1])}", Basis.OBSERVED)
            answer.add(topic, f"{statement}: {len(lines[opcode])} x {opcode}.", evidence)


def _kind(opcode: str) -> str:
    name, *modifiers = opcode.split(".")
    if name == "ld" and "param" in modifiers:
        return "move and convert"
    return _KIND_OF.get(name) or f"{_FLOATS.get(modifiers[-1] if modifiers else '', 'integer')} arithmetic"
