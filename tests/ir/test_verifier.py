import pytest

from pobi.ir.nodes import Attrs, Block, Const, Value
from pobi.ir.parser import parse_program
from pobi.ir.types import Space, Type
from pobi.ir.verifier import VerifyError, verify

TEMPLATE = """
cell $c: i32
shared @s size 4
function @f(%x: i32) -> i32 {{
  local @other size 4
  return %x
}}
kernel @k() {{
  %t = special.thread_x
  %p = ult %t, 1
  {}
}}
"""
LOOP = "jump loop(%t)\nloop(%i: i32):\n%next = add %i, 1\nbranch %p, loop(%next), done\ndone:\nexit"


def program_of(body):
    return parse_program(TEMPLATE.format(body))


@pytest.mark.parametrize(
    "body",
    [
        LOOP,
        "exit\nunreachable:\n%a = add %b, 1\n%b: i32 = add %a, 1\nexit",
        "branch %p, a, b\na:\njump b\nb:\nbranch %p, a, a",
    ],
)
def test_loops_unreachable_blocks_and_irreducible_flow_are_valid(body):
    assert verify(program_of(body)) is None


@pytest.mark.parametrize(
    ("instruction", "complaint"),
    [
        ("%x: i32 = add %t, 1:i64", r"@k, b0, `%2: i32 = add %0, 1:i64`: it does not fit `I I -> I`"),
        ("%x: i32 = add %t", "does not fit"),
        ("%x = add %p, %p", "I cannot be pred"),
        ("%x = fadd %t, %t", "F cannot be i32"),
        ("%x = and 1:f32, 1", "B cannot be f32"),
        ("%x: i32 = load.global %t", "found i32 in place of i64"),
        ("%x: i32, %y: i16 = load.shared %t", "found i16 in place of i32"),
        ("store.shared %t", "does not fit"),
        ("store.shared %t, %p", "no predicates"),
        ("store.param %t, %t", "read-only"),
        ("%x = atomic.umax 0, 1:f32", "does not combine floats"),
        ("%x = reduce.inc -1, %t", "not a reduction"),
        ("%x: i32 = zext %t", "zext cannot take i32 to i32"),
        ("%x: i64 = trunc %t", "trunc cannot take"),
        ("%x: f64 = bitcast %t", "bitcast cannot take"),
        ("%x: i64 = address @s", "found i64 in place of i32"),
        ("%x = to_generic.global 0", "already generic"),
        ("set $c, %p", "found pred in place of i32"),
        ("%x = service.printf 0", r"should be \(i64, i64\)"),
        ("%x = call @f, %p", r"operands should be \(i32\)"),
        ("call @f, %t", r"results should be \(i32\)"),
        ("call @k", "cannot be called"),
        ("%x: i32 = add %x, 1", "does not dominate"),
        ("branch %p, a, b\na:\n%x = clock\njump b\nb:\nstore %x, %t", "b2, .*does not dominate"),
        ("jump b\ndead:\n%x = clock\njump b\nb:\nstore %x, %t", "does not dominate"),
        ("exit", "no other, is a terminator"),
        ("next:", "no other, is a terminator"),
        ("jump a\na:\nb:", "the block is empty"),
        ("return\na:", "a kernel ends by exit"),
        ("jump a, a\na:", "number of edges should be 1"),
        ("jump a(%p)\na(%x: i32):", r"arguments should be \(i32\)"),
        ("switch %t, 1 => a, 1 => a, a\na:", "a case appears twice"),
        ("switch %t, -1 => a, a\na:", "out of range"),
        ("local @odd size 4 align 3", "not a power of two"),
        ("local @odd dynamic", "cannot be dynamic"),
    ],
)
def test_invalid_text(instruction, complaint):
    with pytest.raises(VerifyError, match=complaint):
        verify(program_of(f"{instruction}\nexit"))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda program, loop: program.functions.pop("k"), "the kernel @k is missing"),
        (lambda program, loop: program.kernel.entry.add_param(Type.I32), "the kernel has parameters"),
        (lambda program, loop: setattr(program.variables[0], "space", Space.LOCAL), "wrong list"),
        (lambda program, loop: program.variables.clear(), "the variable is not listed"),
        (lambda program, loop: program.kernel.blocks.append(loop), "a block is listed twice"),
        (lambda program, loop: setattr(loop.edges[1], "target", Block()), "leads out of the function"),
        (lambda program, loop: setattr(loop.edges[1], "target", program.kernel.entry), "leads to the entry"),
        (lambda program, loop: loop.instrs.insert(0, loop.instrs[0]), "defined twice"),
        (lambda program, loop: setattr(loop.instrs[0].result, "instr", None), "not its definition"),
        (lambda program, loop: setattr(loop, "params", [Const(Type.I32, 0)]), "constant cannot be defined"),
        (lambda program, loop: setattr(loop.edges[0], "args", [Value(Type.I32)]), "does not define"),
        (lambda program, loop: setattr(loop.instrs[0], "attrs", Attrs(ftz=True)), "no attribute `ftz`"),
    ],
)
def test_what_only_a_pass_can_break(damage, complaint):
    program = program_of(f"%a = address @s\n{LOOP}")
    damage(program, program.kernel.blocks[1])
    with pytest.raises(VerifyError, match=complaint):
        verify(program)
