"""The SSA constructor, against running the same program on mutable variables."""

import random

import pytest

from pobi.ir.builder import Builder
from pobi.ir.nodes import Cell, Const, Function
from pobi.ir.ops import Op
from pobi.ir.ssa import SsaBuilder
from pobi.ir.types import Type
from pobi.ir.verifier import verify
from pobi.ptx import PtxModule
from tests.ptx.harness import kernel


def random_program(rng, variables):
    """For each block, its `target = source + addend` steps and its two successors."""
    count = rng.randint(2, 12)
    return [
        (
            [
                (*rng.choices(variables, k=2), rng.choice([0, rng.randrange(99)]))
                for _ in range(rng.randrange(4))
            ],
            [rng.randrange(1, count), rng.randrange(1, count)],
        )
        for _ in range(count)
    ]


def build(program, variables):
    """Each block ends by storing every variable, which shows their values there."""
    function = Function("f")
    blocks = [function.add_block() for _ in program]
    ssa = SsaBuilder(function)
    for block, (steps, successors) in reversed(list(zip(blocks, program, strict=True))):
        builder = Builder(function, block)
        for target, source, addend in steps:
            value = ssa.read(block, source)
            ssa.write(block, target, builder.op(Op.ADD, value, addend) if addend else value)
        builder.emit(Op.STORE, [ssa.read(block, variable) for variable in variables[: len(steps)]])
        builder.branch(Const(Type.PRED, 1), *(blocks[number] for number in successors))
    ssa.finish()
    return function


@pytest.mark.parametrize("seed", range(10))
def test_any_walk_sees_the_same_values(seed):
    rng = random.Random(seed)
    variables = [Cell(Type.I64) for _ in range(3)]
    for _ in range(30):
        program = random_program(rng, variables)
        block, number = build(program, variables).entry, 0
        memory, values = dict.fromkeys(variables, 0), {}

        def get(value, values=values):
            return value.bits if isinstance(value, Const) else values[value]

        for _ in range(40):
            steps, successors = program[number]
            for target, source, addend in steps:
                memory[target] = memory[source] + addend
            *sums, store, _ = block.instrs
            for instr in sums:
                values[instr.result] = sum(map(get, instr.args))
            assert list(map(get, store.args)) == list(memory.values())[: len(steps)]
            side = rng.randrange(2)
            edge, number = block.edges[side], successors[side]
            block = edge.target
            values.update(zip(block.params, list(map(get, edge.args)), strict=True))


def test_only_live_variables_that_differ_become_parameters():
    body = """mov.u32 %r1, 0; mov.u32 %r2, 5;
              top: add.u32 %r3, %r1, %r2; mov.u32 %r1, %r3; setp.lt.u32 %p1, %r1, 99; @%p1 bra top;
              st.u32 [%out], %r1;"""
    blocks = PtxModule([kernel(body)]).translate("k").kernel.blocks
    assert [len(block.params) for block in blocks] == [0, 1, 0]


def test_a_long_chain_of_blocks_needs_no_recursion():
    count = 3000
    steps = [f"mov.u32 %x{step + 1}, %x{step}; @%p1 bra done;" for step in range(count)]
    body = (
        f".reg .b32 %x<{count + 1}>; mov.u32 %x0, %t; {' '.join(steps)} st.u32 [%out], %x{count}; done: ret;"
    )
    program = PtxModule([kernel(body)]).translate("k")
    verify(program)
    [store] = [instr for instr in program.kernel.instructions() if instr.op is Op.STORE]
    assert store.args[1].instr.op is Op.SPECIAL
