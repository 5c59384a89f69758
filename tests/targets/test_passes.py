"""The passes that restructure a kernel must keep its meaning for independent threads too."""

import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.lockstep import general_mode
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.passes import inline_calls, mark_polling, normalize_loops, simplify, specialize
from pobi.ir.verifier import verify
from tests.support import cpu
from tests.support.random_kernels import FEATURES, generate


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.sampled(2)
def test_each_pass_keeps_the_result(seed):
    kernel = generate(seed, features=set(FEATURES) - {"recursion"}, statements=12)
    expected = kernel.interpret()
    program = kernel.translate()
    steps = {
        "inline_calls": lambda _: inline_calls.run(program),
        "specialize": lambda function: specialize.run(function, kernel.block),
        **{module.__name__: module.run for module in (simplify, mark_polling, normalize_loops, general_mode)},
    }
    for name, run in steps.items():
        run(program.kernel)
        verify(program)
        assert not kernel.difference(kernel.interpret(program), expected), name


def doubling_calls(depth):
    """Each function calls the next twice, so that inlining them all would double the code each time."""
    functions = [
        f"""function @f{level}(%x: i32) -> i32 {{
          %a = call @f{level + 1}, %x
          %b = add %a, {level}
          %c = call @f{level + 1}, %b
          %d = xor %c, %x
          return %d
        }}"""
        for level in range(depth)
    ]
    return f"""
    kernel @k(u64) {{
      %out: i64 = load.param 0
      %t = special.thread_x
      %x = call @f0, %t
      %old = atomic.global.relaxed.add %out, %x
      exit
    }}
    function @f{depth}(%x: i32) -> i32 {{
      %y = mul %x, 77
      return %y
    }}
    """ + "\n".join(functions)


def test_inlining_stops_at_its_budget():
    program = parse_program(doubling_calls(40))
    inline_calls.run(program)
    verify(program)
    instrs = [instr for function in program.functions.values() for instr in function.instructions()]
    assert len(instrs) < 20_000
    assert any(instr.op is Op.CALL for instr in instrs)


def test_calls_that_stay_return_to_their_own_sites(monkeypatch):
    monkeypatch.setattr(inline_calls, "_GROWTH_BUDGET", 0)
    results = []
    for run in (interpreter.run, cpu.run):
        out = np.zeros(1, np.uint32)
        run(parse_program(doubling_calls(6)), (1, 1, 1), (40, 1, 1), struct.pack("Q", out.ctypes.data))
        results.append(out[0])
    assert results[0] == results[1] != 0
