import pytest

from pobi.ir.interface import Parameter
from pobi.ir.nodes import Const, Variable
from pobi.ir.ops import Op
from pobi.ir.parser import ParseError, parse_program
from pobi.ir.printer import print_function, print_program
from pobi.ir.types import Space, Type
from pobi.ir.verifier import verify
from tests.ir.samples import sample

EVERY_FORM = """\
cell $0: i32

global @counter size 4 align 4 place 2
constant @"a table" size 16 align 4 place 32
shared @rest size 0 align 16 dynamic

kernel @main(u64, u8, size 24 align 8, f32 at 48) max_threads 256 required_block 16 16 1 {
  local @scratch size 8 align 8
b0:
  %0: i64 = load.param 0 !12
  %1: i32 = special.thread_x
  %2: f32, %3: f32 = load.global.acquire.system %0
  %4: f32 = fma.down.ftz %2, -0.0, 0x7fc00001
  %5: i32 = address @"a table"
  %6: i64 = zext 7:i8
  set $0, -1
  jump b2(0, inf)
b1:
  %7: i32, %8: pred = call @"odd.name#1", %9, 1.5:bf16
  store.shared 4, 0xdeadbeef:i32, 2:i32
  branch %8, b2(%7, 0.100000001), b3
b2(%9: i32, %10: f32):
  %11: i32 = atomic.block.add %0, %9
  %12: i64 = service.printf 0, %0
  switch %9, 1 => b1, 4294967295 => b2(%11, %10), b4
b3:
  trap.bad_call
b4:
  exit
}

function @"odd.name#1"(%0: i32, %1: bf16) -> i32, pred {
b0:
  %2: i32 = get $0
  return %2, true
}
"""


def kernel_of(body):
    return parse_program(f"kernel @k() {{\n{body}\n}}").kernel


def test_every_form_survives_a_round_trip():
    program = parse_program(EVERY_FORM)
    verify(program)
    assert print_program(program) == EVERY_FORM
    assert program.interface.parameters[2:] == (Parameter(16, 24, 8), Parameter(48, 4, 4, "f32"))


def test_comments_bom_and_crlf_change_nothing():
    untidy = "\ufeff# 注释\r\n" + EVERY_FORM.replace("\n", "  # note\r\n")
    assert print_program(parse_program(untidy)) == EVERY_FORM


def test_types_and_the_entry_label_may_be_left_out():
    kernel = kernel_of("%t = special.lane\n%c = ult 3, %t\n%x: f64 = select %c, 1, 0.5\nexit")
    assert [instr.result.type for instr in kernel.entry.instrs[:3]] == [Type.I32, Type.PRED, Type.F64]
    assert kernel.entry.instrs[2].args[1] == Const(Type.F64, 0x3FF0000000000000)


@pytest.mark.parametrize("type", [type for type in Type if type is not Type.PRED])
def test_constants_keep_their_bits(type):
    program = parse_program(f"kernel @k() {{\nstore 0, 0:{type}\nexit\n}}")
    store = program.kernel.entry.instrs[0]
    store.args[1:] = [Const(type, bits) for bits in sample(type, 500, seed=1).tolist()]
    assert parse_program(print_program(program)).kernel.entry.instrs[0].args == store.args


def test_variables_with_one_name_stay_apart():
    program = parse_program("kernel @k() {\nlocal @x size 4\n%a = address @x\nexit\n}")
    program.kernel.locals.insert(0, Variable("x", Space.LOCAL, 8, 8))
    again = parse_program(print_program(program)).kernel
    assert again.entry.instrs[0].attrs.variable is again.locals[1]


def test_invalid_ir_can_be_printed():
    kernel = kernel_of("%t = special.lane\n%u = add %t, 1\njump next\nnext:\nexit")
    del kernel.entry.instrs[0], kernel.blocks[1]
    kernel.entry.instrs[0].op = Op.CLZ
    assert "clz %missing1, 1:i32\n  jump missing1" in print_function(kernel)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("frobnicate", "line 2: unknown operation 'frobnicate'"),
        ("%x = add 1, 2", "nothing settles the type of 1"),
        ("%x = load 0", "nothing settles the type of %x"),
        ("%x = add.ftz 1:i32, 2", "unknown attribute of add 'ftz'"),
        ("%x = add %y, 2", "unknown value '%y'"),
        ("%x = add %y, 2\n%y = clock", "%y is used before its definition"),
        ("%x = clock\n%x = clock", "line 3: '%x' is defined twice"),
        ("%x = clock\n%x: i64 = clock", "'%x' is defined twice"),
        ("%x: i32 = add 1.5, 2", "1.5 is not a value of i32"),
        ("%x: f16 = fneg 1e9", "1e9 is not a value of f16"),
        ("jump nowhere", "unknown label 'nowhere'"),
        ("exit )", r"expected a value or a number, found '\)'"),
        ("}\nkernel @second() {", "only one kernel"),
    ],
)
def test_errors_name_the_line_and_the_cause(body, message):
    with pytest.raises(ParseError, match=message):
        kernel_of(body)


def test_any_cut_off_text_is_an_error_and_not_a_crash():
    for length in range(0, EVERY_FORM.rindex("}"), 7):
        with pytest.raises(ParseError):
            parse_program(EVERY_FORM[:length])
