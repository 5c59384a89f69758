"""Branches, scopes and calls."""

import numpy as np
import pytest

from pobi.ir.interpreter import KernelFault
from pobi.ir.types import Fault
from tests.ptx.harness import HEADER, LoadedModule, kernel

STORE = "st.u32 [%mine], %r1;"


def function(name, body, linkage=""):
    """`int name(int %x)`, whose body leaves its result in %x."""
    return f"""{linkage} .func (.param .b32 result) {name}(.param .b32 x)
        {{ .reg .b32 %x, %y; .reg .pred %q; ld.param.u32 %x, [x]; {body} st.param.b32 [result], %x; ret; }}"""


def call(result, callee, argument, targets=""):
    return f"""{{ .param .b32 in; .param .b32 back; st.param.b32 [in], {argument};
        call (back), {callee}, (in){targets}; ld.param.b32 {result}, [back]; }}"""


def test_a_divergent_loop_swaps_registers(device):
    body = f"""
        mov.u32 %r1, 0; mov.u32 %r2, 1;
        top: setp.eq.u32 %p1, %t, 0; @%p1 bra done;
        add.u32 %r3, %r1, %r2; mov.u32 %r1, %r2; mov.u32 %r2, %r3; sub.u32 %t, %t, 1; bra.uni top;
        done: {STORE}"""
    assert device.run(kernel(body), 8, block=8) == [0, 1, 1, 2, 3, 5, 8, 13]


def test_a_loop_with_two_entries(device):
    body = f"""
        mov.u32 %r1, 1; setp.eq.u32 %p1, %t, 0; @!%p1 bra triple;
        increment: add.u32 %r1, %r1, 1;
        triple: mul.lo.u32 %r1, %r1, 3; setp.lt.u32 %p1, %r1, 20; @%p1 bra increment;
        {STORE}"""
    assert device.run(kernel(body), 2, block=2) == [21, 39]


def test_guards_on_stores_exits_and_their_own_predicate(device):
    body = """
        setp.eq.u32 %p1, %t, 0; @%p1 exit;
        setp.eq.u32 %p1, %t, 1; @%p1 st.u32 [%mine], 11; @%p1 ret;
        setp.eq.u32 %p1, %t, 2; mov.pred %p2, 0; @%p1 setp.ne.u32 %p1|%p2, %t, %t;
        selp.u32 %r1, 22, 33, %p2; st.u32 [%mine], %r1;"""
    assert device.run(kernel(body), 4, block=4) == [0, 11, 22, 33]


def test_inner_scopes_shadow_registers_and_labels(device):
    body = f"""
        mov.u32 %r1, 1; bra skip; trap;
        skip:
        {{ .reg .b32 %r<2>; mov.u32 %r1, 50; bra skip; trap; skip: add.u32 %r2, %r1, 1; }}
        {{ add.u32 %r2, %r2, %r1; .reg .b32 %r1; mov.u32 %r1, 9; {{ bra skip; }} trap; skip: bra end; }}
        trap;
        end: mad.lo.u32 %r1, %r2, 10, %r1; {STORE}"""
    assert device.run(kernel(body), 1) == [521]


@pytest.mark.parametrize("targets", ["L0, L1, L2", "L<3>"])
def test_indexed_branch(device, targets):
    body = f"""
        mov.u32 %r1, 0; table: .branchtargets {targets}; brx.idx %t, table;
        L1: add.u32 %r1, %r1, 1; L0: add.u32 %r1, %r1, 10; L2: {STORE}"""
    assert device.run(kernel(body), 3, block=3) == [10, 11, 0]


def test_recursion(device):
    factorial = function(
        "factorial",
        f"""setp.le.u32 %q, %x, 1; @%q bra base; sub.u32 %y, %x, 1;
            {call("%y", "factorial", "%y")} mul.lo.u32 %x, %x, %y; base:""",
    )
    assert device.run(kernel(call("%r1", "factorial", "%t") + STORE, factorial), 6, block=6) == [
        0,
        1,
        2,
        6,
        24,
        120,
    ]


def test_register_parameters_and_a_guarded_call(device):
    declarations = """
        .func (.reg .u32 sum, .reg .pred odd) both(.reg .u32 a, .reg .f32 b)
        { .reg .u32 c; cvt.rzi.u32.f32 c, b; add.u32 sum, a, c; and.b32 c, a, 1; setp.ne.u32 odd, c, 0; }"""
    body = f"""
        mov.u32 %r1, 7; mov.pred %p2, 0; setp.ne.u32 %p1, %t, 0;
        @%p1 call (%r1, %p2), both, (%t, 10.5); @%p2 add.u32 %r1, %r1, 100; {STORE}"""
    assert device.run(kernel(body, declarations), 3, block=3) == [7, 111, 12]


def test_aggregates_are_read_in_other_pieces_than_they_were_written(device):
    declarations = """
        .func (.param .align 8 .b8 result[15]) shuffle(.param .align 8 .b8 s[15])
        { .reg .b32 %a<3>; .reg .b16 %b<3>;
          ld.param.v2.u32 {%a0, %a1}, [s]; ld.param.u32 %a2, [s+8];
          ld.param.v2.u8 {%b0, %b1}, [s+12]; ld.param.u8 %b2, [s+14];
          st.param.v2.b32 [result], {%a2, %a1}; st.param.b32 [result+8], %a0;
          st.param.v2.b8 [result+12], {%b2, %b1}; st.param.b8 [result+14], %b0; }"""
    body = """
        .param .align 4 .b8 in[15]; .param .align 4 .b8 back[15];
        st.param.b64 [in], 0x0807060504030201; st.param.v2.b16 [in+8], {0x0A09, 0x0C0B};
        st.param.b16 [in+12], 0x0E0D; st.param.b8 [in+14], 0x8F;
        call.uni (back), shuffle, (in);
        ld.param.b64 %rd1, [back]; ld.param.b32 %r1, [back+8]; ld.param.u16 %r2, [back+12];
        ld.param.s8 %r3, [back+14];
        st.u64 [%out], %rd1; st.v2.u32 [%out+8], {%r1, %r2}; st.u32 [%out+16], %r3;"""
    assert device.run(kernel(body, declarations), 5) == [0x0C0B0A09, 0x08070605, 0x04030201, 0x0E8F, 0x0D]


@pytest.mark.parametrize(
    "load", ["ld.local.u32 %x, [%a]", "ld.param.u32 %x, [%a]", "cvta.local.u64 %a, %a; ld.u32 %x, [%a]"]
)
def test_a_parameter_whose_address_is_taken(device, load):
    declarations = f"""
        .func (.reg .b32 %x) pick(.param .align 4 .b8 items[12], .reg .b32 index)
        {{ .reg .b64 %a; mov.b64 %a, items; mad.wide.u32 %a, index, 4, %a; {load}; }}"""
    body = f"""
        .param .align 4 .b8 in[12]; st.param.b32 [in], 5; st.param.b32 [in+4], 6; st.param.b32 [in+8], 7;
        call (%r1), pick, (in, %t); {STORE}"""
    assert device.run(kernel(body, declarations), 3, block=3) == [5, 6, 7]


CALLEES = (
    function("twice", "add.u32 %x, %x, %x;")
    + function("square", "mul.lo.u32 %x, %x, %x;")
    + ".func other() { ret; } .global .u64 table[2] = {twice, square};"
)
PROTOTYPE = "shape: .callprototype (.param .b32 _) _ (.param .b32 _);"


@pytest.mark.parametrize(
    ("declaration", "targets"),
    [(PROTOTYPE, "shape"), ("list: .calltargets twice, square;", "list"), ("", "table")],
)
def test_each_lane_calls_its_own_function(device, declaration, targets):
    body = f"""
        and.b32 %r2, %t, 1; mov.u64 %rd1, table; mad.wide.u32 %rd1, %r2, 8, %rd1; ld.global.u64 %rd1, [%rd1];
        {declaration} {call("%r1", "%rd1", "%t", f", {targets}")} {STORE}"""
    assert device.run(kernel(body, CALLEES), 6, block=6) == [0, 1, 4, 9, 8, 25]


def test_a_function_pointer_passes_from_one_kernel_to_another(device):
    declarations = function("negate", "neg.s32 %x, %x;")
    declarations += ".global .u64 saved; .entry save() { .reg .b64 a; mov.u64 a, negate; st.u64 [saved], a; }"
    body = f"ld.global.u64 %rd1, [saved]; {PROTOTYPE} {call('%r1', '%rd1', -3, ', shape')} {STORE}"
    loaded, out = LoadedModule(kernel(body, declarations)), np.zeros(1, np.uint32)
    device.launch(loaded, name="save")
    device.launch(loaded, out)
    assert out[0] == 3


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("trap;", Fault.TRAP),
        ("brkpt;", Fault.TRAP),
        (f"mov.u64 %rd1, other; {PROTOTYPE} {call('%r1', '%rd1', 1, ', shape')}", Fault.BAD_CALL),
        (f"mov.u64 %rd1, 0; {PROTOTYPE} {call('%r1', '%rd1', 1, ', shape')}", Fault.BAD_CALL),
    ],
)
def test_faults(device, body, fault):
    with pytest.raises(KernelFault) as caught:
        device.run(kernel(body, CALLEES), 1)
    assert caught.value.fault is fault


def text(name, content):
    return f".global .b8 {name}[] = {{{', '.join(map(str, content.encode()))}, 0}};"


def test_printf(device):
    declarations = ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);" + text(
        "f", "%d %.1f\n"
    )
    body = """
        .local .align 8 .b8 packed[16]; st.local.u32 [packed], -5; st.local.f64 [packed+8], 2.5;
        cvta.global.u64 %rd1, f; cvta.local.u64 %rd2, packed; call (%r1), vprintf, (%rd1, %rd2);"""
    assert device.launch(LoadedModule(kernel(body, declarations)), np.zeros(1)) == "-5 2.5\n"


def test_a_failed_assertion_names_its_thread(device):
    declarations = text("m", "x > 0") + text("f", "a.cu")
    declarations += """.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d,
                                                   .param .b64 e) .noreturn;"""
    body = """mov.u64 %rd1, m; mov.u64 %rd2, f; setp.eq.u32 %p1, %t, 2;
              @%p1 call __assertfail, (%rd1, %rd2, 41, %rd2, 1);"""
    with pytest.raises(KernelFault) as caught:
        device.run(kernel(body, declarations), 4, block=4)
    assert caught.value.fault is Fault.ASSERT
    assert all(part in caught.value.output for part in ("a.cu:41", "x > 0", "[2,0,0]"))


def test_malloc_and_free(device):
    declarations = ".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);"
    body = (
        f"call (%rd1), malloc, (16); st.u32 [%rd1+12], %t; ld.u32 %r1, [%rd1+12]; call free, (%rd1); {STORE}"
    )
    assert device.run(kernel(body, declarations), 3, block=3) == [0, 1, 2]


def test_linking_resolves_externs_and_keeps_private_names_apart(device):
    def library(number, linkage):
        return f"""{HEADER} .global .u32 secret = {number}; {linkage} .global .u32 setting = {number};
            {function("helper", "ld.global.u32 %y, [secret]; mad.lo.u32 %x, %x, 10, %y;")}
            {function(f"from{number}", call("%x", "helper", "%x"), ".visible")}"""

    declarations = """
        .extern .global .u32 setting;
        .extern .func (.param .b32 r) from1(.param .b32 x);
        .extern .func (.param .b32 r) from2(.param .b32 x);"""
    body = (
        f"ld.global.u32 %r1, [setting]; {call('%r1', 'from1', '%r1')} {call('%r1', 'from2', '%r1')} {STORE}"
    )
    assert device.run([kernel(body, declarations), library(1, ".weak"), library(2, ".visible")], 1) == [212]


def test_an_alias_is_the_same_function(device):
    declarations = function("twice", "add.u32 %x, %x, %x;", ".visible")
    declarations += ".visible .func (.param .b32 r) double(.param .b32 x); .alias double, twice;"
    body = f"""{call("%r1", "double", 4)} mov.u64 %rd1, twice; mov.u64 %rd2, double;
               setp.eq.u64 %p1, %rd1, %rd2; @%p1 {STORE}"""
    assert device.run(kernel(body, declarations), 1) == [8]


def test_vectors_in_register_parameters(device):
    callee = """.func (.reg .v4 .b16 back) spread(.reg .v2 .f32 pair, .reg .b128 wide) {
        .reg .b64 %low, %high; mov.b128 {%low, %high}, wide;
        cvt.rzi.u16.f32 back.x, pair.y; cvt.rzi.u16.f32 back.y, pair.x;
        cvt.u16.u64 back.z, %low; cvt.u16.u64 back.w, %high; }"""
    body = """.reg .v2 .f32 %pair; .reg .v4 .b16 %back; .reg .b128 %wide;
        mov.v2.f32 %pair, {1.0, 2.0}; mov.b128 %wide, {3, 4};
        call (%back), spread, (%pair, %wide); st.v4.b16 [%out], %back;"""
    assert device.run(kernel(body, callee), 2) == [0x1_0002, 0x4_0003]


SUM_OF_ALL = """.func (.reg .b32 %sum) total(.reg .b32 %count, .param .align 4 .b32 rest[]) {
    .reg .b32 %x; .reg .b64 %at; .reg .pred %q;
    mov.u32 %sum, 0; setp.eq.u32 %q, %count, 0; @%q ret;
    ld.param.u32 %sum, [rest];
    mov.u64 %at, rest; cvta.local.u64 %at, %at; ld.u32 %x, [%at+4]; add.u32 %sum, %sum, %x;
    more: setp.eq.u32 %q, %count, 2; @%q ret;
    sub.u32 %count, %count, 1; ld.param.u32 %x, rest[%count]; add.u32 %sum, %sum, %x; bra more; }"""


def test_variadic_arguments_in_an_array_of_open_size(device):
    body = f"""
        {{ .param .align 4 .b8 two[8]; st.param.b32 [two], %t; st.param.b32 [two+4], 10;
           call (%r1), total, (2, two); }}
        {{ .param .align 16 .b8 four[16]; st.param.v4.b32 [four], {{%r1, 100, 200, 400}};
           mov.u64 %rd1, total; shape: .callprototype (.reg .b32 _) _ (.reg .b32 _, .param .b8 _[]);
           call (%r1), %rd1, (4, four), shape; }}
        call (%r2), total, (0); add.u32 %r1, %r1, %r2; {STORE}"""
    assert device.run(kernel(body, SUM_OF_ALL), 3, block=3) == [710, 711, 712]
