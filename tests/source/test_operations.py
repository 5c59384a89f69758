"""Each operation that reaches the printer, on awkward operands, against its definition."""

import struct
from itertools import product

import numpy as np
import pytest

from pobi.ir.nodes import Attrs
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.semantics import UNSIGNED, VALUE_OPS, evaluate
from pobi.ir.types import Rounding, Type
from tests.ir.samples import INTEGERS, assert_same, edges, operands
from tests.support import opencl

F16, F32, F64 = Type.F16, Type.F32, Type.F64
BLOCK = 64


def forms(type):
    """Operations on a type, as (operation, rounding, result type)."""
    letters = {"F"} if type.is_float else {"I", "B"}
    results = {"pred": [Type.PRED], "J": INTEGERS, "G": [F16, F32, F64], "I": INTEGERS, "F": [F32, F64]}
    for op in (op for op in Op if op in VALUE_OPS and letters.issuperset(op.operands)):
        roundings = Rounding if op is Op.FROUND else [Rounding.NEAREST]
        types = [type] if op.results[0] in letters else results[op.results[0]]
        for rounding, result in product(roundings, types):
            narrows = result.bits < type.bits
            if op.results[0] not in "JG" or (
                result is not type and (op is Op.FCONVERT or narrows == (op is Op.TRUNC))
            ):
                yield op, rounding, result


def kernel_of(type, cases, in_warps):
    """Each thread reads three operands from its row, and writes a result for each case after them."""
    lines = [
        "%table: i64 = load.param 0",
        "%block = special.block_x",
        "%thread = special.thread_x",
        f"%first = mul %block, {BLOCK}",
        "%row = add %first, %thread",
        "%wide: i64 = zext %row",
        f"%offset = mul %wide, {8 * (3 + len(cases))}",
        "%start = add %table, %offset",
        "warp_sync -1" if in_warps else "",
    ]
    for column, name in enumerate("abc"):
        lines += [f"%at_{name} = add %start, {8 * column}", f"%{name}: {type} = load.global %at_{name}"]
    for column, (op, rounding, result, last) in enumerate(cases, 3):
        args = ["%a", "%b", "%c"][: len(op.operands)]
        args[-1] = args[-1] if last is None else hex(last)
        suffix = f".{rounding}" if op is Op.FROUND else ""
        lines.append(f"%r{column}: {result} = {op}{suffix} {', '.join(args)}")
        stored = f"%r{column}"
        if result is Type.PRED:
            stored = f"%s{column}"
            lines.append(f"{stored}: i8 = select %r{column}, 1, 0")
        lines += [f"%at{column} = add %start, {8 * column}", f"store.global %at{column}, {stored}"]
    return parse_program("\n".join(["kernel @k(u64) {", *lines, "exit", "}"]))


def check(run, type, cases, count, in_warps=False):
    pairs = operands([type, type], count)
    args = [*pairs, np.roll(pairs[0], 7)]
    rows = len(args[0])
    table = np.zeros((rows + -rows % BLOCK, 3 + len(cases)), np.uint64)
    table[:rows, :3] = np.transpose(args)
    program = kernel_of(type, cases, in_warps)
    run(program, len(table) // BLOCK, BLOCK, struct.pack("Q", table.ctypes.data), buffers=[table])
    for column, (op, rounding, result, last) in enumerate(cases, 3):
        given = args[: len(op.operands)]
        if last is not None:
            given[-1] = np.full(rows, last, UNSIGNED[type])
        expected = evaluate(op, Attrs(rounding), given, [type] * len(given), result)
        print(op, rounding, result, last)
        assert_same(table[:rows, column].astype(UNSIGNED[result]), expected, result, given)


@pytest.mark.parametrize("type", [*INTEGERS, F32, F64, F16], ids=str)
@pytest.mark.parametrize(
    ("run", "in_warps"),
    [(opencl.run, True), pytest.param(opencl.run, False, marks=pytest.mark.full), (opencl.run_as_gpu, False)],
    ids=["warps", "threads", "gpu"],
)
@pytest.mark.sampled(2)
def test_operations(run, in_warps, type):
    check(run, type, [(*form, None) for form in forms(type)], 1000, in_warps)


@pytest.mark.parametrize(
    "type",
    [Type.I32, *(pytest.param(type, marks=pytest.mark.full) for type in (Type.I8, Type.I64, F32))],
    ids=str,
)
def test_operations_with_a_constant(type):
    special = (
        Op.SHL,
        Op.LSHR,
        Op.ASHR,
        Op.SDIV,
        Op.SREM,
        Op.UDIV,
        Op.UREM,
        Op.ADD,
        Op.FMIN,
        Op.FMAX,
        Op.FDIV,
    )
    cases = [(*form, bits) for form in forms(type) if form[0] in special for bits in edges(type)]
    check(opencl.run, type, cases, 200)


@pytest.mark.parametrize("count", [20_000, pytest.param(500_000, marks=pytest.mark.full)])
def test_division_and_roots_are_exact_without_the_device_promising_it(count):
    check(opencl.run_as_gpu, F32, [(op, Rounding.NEAREST, F32, None) for op in (Op.FDIV, Op.SQRT)], count)
