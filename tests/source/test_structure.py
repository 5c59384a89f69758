"""Any reducible graph must come out as loops and choices that visit its blocks in the same order."""

import random

import pytest

from pobi.errors import UnsupportedError
from pobi.ir import interpreter
from pobi.ir.loops import is_reducible
from pobi.ir.parser import parse_program
from pobi.targets.source.structure import structure
from tests.source.test_agreement import output_of
from tests.support import opencl


def kernel_of(successors):
    """Each block mixes its number into a hash, which picks the next. After 200 steps it takes the last."""
    lines = ["%out: i64 = load.param 8", "%t = special.thread_x", "jump b0(%t, 0:i32)"]
    for n, targets in enumerate(successors):
        *cases, default = (f"b{target}(%hash{n}, %steps{n})" for target in targets)
        lines += [
            f"b{n}(%h{n}: i32, %s{n}: i32):",
            f"%product{n} = mul %h{n}, 0x9e3779b1",
            f"%hash{n} = add %product{n}, {n + 1}",
            f"%steps{n} = add %s{n}, 1",
            f"%top{n} = lshr %hash{n}, 30",
            f"%fresh{n} = ult %s{n}, 200",
            f"%pick{n} = select %fresh{n}, %top{n}, 4",
            f"%first{n} = eq %pick{n}, 0",
        ]
        if len(cases) == 1:
            lines.append(f"branch %first{n}, {cases[0]}, {default}")
        else:
            arms = [f"{number} => {case}" for number, case in enumerate(cases)]
            lines.append(f"switch %pick{n}, {', '.join([*arms, default])}" if cases else f"jump {default}")
    lines += [f"b{len(successors)}(%h: i32, %s: i32):", "%wide: i64 = zext %t", "%offset = mul %wide, 4"]
    lines += ["%slot = add %out, %offset", "store.global %slot, %h", "exit"]
    return "\n".join(["kernel @k(u64, u64) {", *lines, "}"])


def random_graph(seed, size=14):
    chance = random.Random(seed)
    successors = [[min(n + chance.choice([1, 1, 1, 2, 4]), size)] for n in range(size)]
    for _ in range(2 * size):
        targets = successors[chance.randrange(size)]
        targets.insert(0, chance.randrange(size + 1))
        if len(targets) > 4 or not is_reducible(parse_program(kernel_of(successors)).kernel):
            del targets[0]
    return successors


def check(successors):
    text = kernel_of(successors)
    assert output_of(opencl.run, text) == output_of(interpreter.run, text)


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.full) for n in range(3, 40))]
)
def test_random_graphs(seed):
    check(random_graph(seed))


@pytest.mark.full
def test_a_chain_of_tests_longer_than_a_compiler_lets_brackets_nest():
    check([[300, n + 1] for n in range(300)])


def test_loops_past_the_limit_are_refused():
    depth = 210
    headers = [[n + 1] for n in range(depth)]
    latches = [[depth - 1 - n, depth + n + 1] for n in range(depth)]
    with pytest.raises(UnsupportedError, match="kernel k: its loops are nested too deeply"):
        structure(parse_program(kernel_of(headers + latches)).kernel)
