"""Derives what a kernel does from its code: how it accesses memory, waits, reduces and multiplies."""

from collections import defaultdict
from collections.abc import Iterable

from pobi.decompiler.inference import data_of
from pobi.decompiler.strides import Stride, Strides, Unsteady
from pobi.decompiler.usage import Target, Usage, target_name
from pobi.decompiler.values import made_by, origin
from pobi.investigate.evidence import Answer, Basis, Evidence
from pobi.ir.cfg import Dominators
from pobi.ir.lines import describe_lines
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Instr, Value
from pobi.ir.ops import BARRIERS, MEMORY_ACCESSES, NAMED_BARRIERS, Op
from pobi.ir.types import Combine, Space, Special

_COMBINATIONS = {
    **dict.fromkeys((Op.FADD, Op.ADD), "sum"),
    **dict.fromkeys((Op.FMAX, Op.SMAX, Op.UMAX), "maximum"),
    **dict.fromkeys((Op.FMIN, Op.SMIN, Op.UMIN), "minimum"),
    Op.FMA: "sum of products",
}
_VERBS = {Op.LOAD: "reads", Op.STORE: "writes", Op.ATOMIC: "updates", Op.COMPARE_SWAP: "updates"}
_UNSTEADY = {
    Unsteady.UNKNOWN_STEP: "strided, by a distance that is known only at the launch",
    Unsteady.IRREGULAR: "in no simple pattern",
    Unsteady.INDIRECT: "indirect, at places that depend on data",
}
_AXES = {axis: (Special(f"thread_{axis}"), Special(f"block_{axis}")) for axis in "xyz"}
_MOST_LINES = 6
_LONGEST_ACCUMULATION = 256


def describe_behaviour(usage: Usage, place: str, answer: Answer) -> None:
    """`place` names the kernel in the evidence."""
    _Behaviour(usage, place, answer).describe()


class _Behaviour:
    def __init__(self, usage: Usage, place: str, answer: Answer) -> None:
        self._usage = usage
        self._place = place
        self._answer = answer
        self._flow = usage.types.flow
        self._instrs = list(usage.program.kernel.instructions())
        self._loops = find_loops(Dominators(usage.program.kernel.entry))

    def describe(self) -> None:
        self._geometry()
        strides = Strides(self._flow, self._usage.types.bits)
        for target in self._usage.targets:
            self._accesses(target, strides)
        self._barriers()
        self._reductions()
        self._accumulations()
        if len(self._usage.program.functions) > 1:
            self._answer.unknowns.append("It has recursive or very large callees, which were not analysed.")

    def _add(self, topic: str, statement: str, instrs: Iterable[Instr], basis: Basis) -> None:
        lines = sorted({instr.line for instr in instrs})
        location = (
            f"{self._place}, {describe_lines(lines[:_MOST_LINES])}{', ...' * (len(lines) > _MOST_LINES)}"
        )
        self._answer.add(topic, statement, Evidence("inspect", location, basis))

    def _geometry(self) -> None:
        specials = [instr for instr in self._instrs if instr.op is Op.SPECIAL]
        used = {instr.attrs.special for instr in specials}
        parts = []
        for place, level in enumerate(("threadIdx", "blockIdx")):
            axes = [axis for axis, pair in _AXES.items() if pair[place] in used]
            parts += [f"{level}.{'/'.join(axes)}"] if axes else []
        if parts:
            self._add("geometry", f"It uses {' and '.join(parts)}.", specials, Basis.OBSERVED)

    def _accesses(self, target: Target, strides: Strides) -> None:
        groups = defaultdict(list)
        plain = (each for each in target.accesses if each.op in MEMORY_ACCESSES)
        sizes = self._sizes([access for access in plain if access.attrs.space is not Space.LOCAL])
        for access, (own, joint) in sizes.items():
            stride = strides[access.args[0]]
            groups[_VERBS[access.op], _pattern(stride, joint if stride == joint else own)].append(access)
        name = target_name(target, self._usage.program.interface)
        for (verb, pattern), accesses in groups.items():
            manner = " atomically" if verb == "updates" else ""
            self._add("access", f"It {verb} {name}{manner}: {pattern}.", accesses, Basis.INFERRED)

    def _sizes(self, accesses: list[Instr]) -> dict[Instr, tuple[int, int]]:
        """The bytes of each, and those of all that go with it, as the members of a structure do."""
        covered: dict[object, set[int]] = defaultdict(set)
        places = {}
        for access in accesses:
            base, offset = self._usage.types.pointers.constant_offset(access.args[0])
            size = sum(value.type.size for value in data_of(access))
            covered[access.op, base].update(range(offset, offset + size))
            places[access] = size, covered[access.op, base]
        return {access: (size, _length(span)) for access, (size, span) in places.items()}

    def _barriers(self) -> None:
        barriers = [instr for instr in self._instrs if instr.op in BARRIERS | NAMED_BARRIERS]
        looped = {instr for loop in self._loops for block in loop.blocks for instr in block.instrs}
        if barriers:
            in_loops = sum(barrier in looped for barrier in barriers)
            statement = f"Threads of a block wait for each other at {len(barriers)} barrier(s)"
            statement += f", {in_loops} of them in loops." if in_loops else "."
            self._add("barriers", statement, barriers, Basis.DERIVED)

    def _reductions(self) -> None:
        found = defaultdict(list)
        for instr in self._instrs:
            if instr.op in (Op.REDUCE, Op.ATOMIC) and instr.attrs.combine is not Combine.EXCHANGE:
                means = "across a warp, in one instruction" if instr.op is Op.REDUCE else "with atomics"
                found[f"It combines values ({instr.attrs.combine}) {means}."].append(instr)
            elif instr.op in _COMBINATIONS and _combines_with_shuffle(instr):
                found[f"It takes a {_COMBINATIONS[instr.op]} across a warp, by shuffles."].append(instr)
            elif combination := _combines_in_shared_memory(instr):
                found[f"It takes a {combination} across a block, in shared memory."].append(instr)
        for statement, instrs in found.items():
            self._add("reduction", statement, instrs, Basis.INFERRED)

    def _accumulations(self) -> None:
        found = defaultdict(list)
        for total in (param for loop in self._loops for param in loop.header.params):
            if self._usage.types[total].is_float and (step := self._accumulating_step(total)):
                found[_COMBINATIONS[step.op]].append(step)
        for name, steps in found.items():
            self._add("reduction", f"Each thread accumulates a {name} in a loop.", steps, Basis.DERIVED)

    def _accumulating_step(self, total: Value) -> Instr | None:
        pending: list[tuple[Value, Instr | None]] = [(each, None) for each in self._flow.incoming[total]]
        seen: set[Value] = set()
        while pending and len(seen) < _LONGEST_ACCUMULATION:
            value, step = pending.pop()
            if value is total and step is not None:
                return step
            if value not in seen:
                seen.add(value)
                instr = made_by(value, *_COMBINATIONS)
                operands = instr.args[2 if instr.op is Op.FMA else 0 :] if instr else []
                pending += [(origin(each), instr) for each in operands]
                pending += [(each, step) for each in self._flow.alternatives(value)]
        return None


def _length(offsets: set[int]) -> int:
    """0 if they have gaps."""
    return len(offsets) if offsets and max(offsets) - min(offsets) < len(offsets) else 0


def _pattern(stride: Stride, size: int) -> str:
    if isinstance(stride, Unsteady):
        return _UNSTEADY[stride]
    if stride == 0:
        return "neighbouring threads use one place"
    if abs(stride) == size:
        direction = ", backwards" if stride < 0 else ""
        return f"contiguous{direction}, {size} byte{'s' if size > 1 else ''} a thread"
    return f"strided, {stride} bytes from thread to thread"


def _combines_with_shuffle(instr: Instr) -> bool:
    operands = list(map(origin, instr.args))
    shuffles = (made_by(operand, Op.SHUFFLE) for operand in operands)
    return any(shuffle is not None and origin(shuffle.args[1]) in operands for shuffle in shuffles)


def _combines_in_shared_memory(store: Instr) -> str | None:
    """`s[i] = s[i] + s[j]`"""
    if store.op is not Op.STORE or store.attrs.space is not Space.SHARED:
        return None
    combination = made_by(store.args[1], *_COMBINATIONS)
    loads = [made_by(operand, Op.LOAD) for operand in combination.args] if combination else []
    addresses = [load.args[0] for load in loads if load and load.attrs.space is Space.SHARED]
    is_tree = len(addresses) == len(loads) == 2 and store.args[0] in addresses
    return _COMBINATIONS[combination.op] if combination and is_tree else None
