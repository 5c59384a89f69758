"""Makes constants of the arguments that steer a kernel: its sizes, strides and switches.

Other arguments stay as they are, so that the result serves as many launches as it can.
"""

from collections.abc import Mapping

from pobi.ir.cfg import closure
from pobi.ir.nodes import Const, Function, Program, Value
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.passes import inline_calls, simplify
from pobi.ir.types import Space

_ADDRESSES = range(1 << 40, 1 << 47)  # these differ from run to run
_STEERING_OPERANDS = {
    **dict.fromkeys((*MEMORY_ACCESSES, Op.LOAD_MATRIX, Op.STORE_MATRIX, Op.BRANCH, Op.SWITCH), 0),
    **dict.fromkeys((Op.SDIV, Op.UDIV, Op.SREM, Op.UREM), 1),
    Op.SHUFFLE: 2,
}


def run(program: Program, known: Mapping[int, int]) -> dict[int, int]:
    """`known` has bytes of the parameters, by offset. Returns those that the kernel now counts on."""
    inline_calls.run(program)
    kernel = program.kernel
    fields = _fields_read(kernel)
    steering = {fields[value] for value in _steering_values(kernel) if value in fields}
    numbers = {field: _read(known, field) for field in steering if all(offset in known for offset in field)}
    fixed = {field for field, number in numbers.items() if number not in _ADDRESSES}
    kernel.replace(
        {value: Const(value.type, numbers[field]) for value, field in fields.items() if field in fixed}
    )

    # A structure's unused fields hold anything, and are read only in code that now cannot be reached.
    # Elsewhere one load of each field stays, though it may be another than the one that steered.
    simplify.fold_constants(kernel)
    return {
        offset: known[offset]
        for field in fixed.intersection(_fields_read(kernel).values())
        for offset in field
    }


def _fields_read(kernel: Function) -> dict[Value, range]:
    """The offsets of the bytes that each value is loaded from."""
    fields = {}
    for load in kernel.instructions():
        if load.op is Op.LOAD and load.attrs.space is Space.PARAM and isinstance(load.args[0], Const):
            for place, value in enumerate(load.results):
                start = load.args[0].bits + place * value.type.size
                fields[value] = range(start, start + value.type.size)
    return fields


def _read(known: Mapping[int, int], field: range) -> int:
    return int.from_bytes(bytes(known[offset] for offset in field), "little")


def _steering_values(function: Function) -> set[Value]:
    """The integers from which addresses, branches, divisors and the lanes of shuffles are computed."""
    feeds: dict[Value, list[Value]] = {}
    roots = []
    for instr in function.instructions():
        if instr.op in _STEERING_OPERANDS:
            roots.append(instr.args[_STEERING_OPERANDS[instr.op]])
        if instr.op.is_pure:
            feeds[instr.result] = instr.args
        for edge in instr.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                feeds.setdefault(param, []).append(arg)
    reached = closure(roots, lambda value: () if value.type.is_float else feeds.get(value, ()))
    return {value for value in reached if not value.type.is_float}
