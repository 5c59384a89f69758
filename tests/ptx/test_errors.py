"""Bad and unsupported PTX gives one clear error, and never any other exception."""

import re

import pytest

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.verifier import verify
from pobi.ptx import PtxModule, limits
from tests.ptx.harness import HEADER, kernel


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("frobnicate.u32 %r1, %r2;", "`frobnicate.u32`: the opcode is unknown"),
        ("add.sideways.u32 %r1, %r2, 1;", "`.sideways` is unknown"),
        ("add.sat.u32 %r1, %r2, 1;", "`.sat` is unknown or does not fit"),
        ("add.ftz.f64 %rd1, %rd2, %rd2;", "`.ftz`"),
        ("add.rn.rz.f32 %f1, %f1, %f1;", "`.rz`"),
        ("mul.u32 %r1, %r2, 1;", "add .lo or .hi or .wide"),
        ("cvt.s32.f32 %r1, %f1;", "add .rni"),
        ("add %r1, %r2, 1;", "type is missing"),
        ("add.u32 %r1, %r2;", "it has 2 operands; give it 3"),
        ("add.u32 %r1, %rd2, 1;", "`%rd2` is a 64-bit register; use a 32-bit one"),
        ("add.u32 %r16, %r1, 1;", "`%r16` is not declared"),
        ("add.u32 %r1, %r01, 1;", "`%r01` is not declared"),
        ("add.u32 5, %r1, 1;", "nowhere to go"),
        ("@%r1 ret;", "use a .pred one"),
        ("bra nowhere;", "no label `nowhere`"),
        ("{ hidden: } bra hidden;", "no label `hidden`"),
        ("again: again: ret;", "declared twice"),
        ("add.u32 %r1, %r2, 1 ret;", "expected `;`"),
        ("ld.v4.u32 {%r1, %r2}, [%out];", "2 elements; give it 4"),
        ("st.param.u64 [out], 0;", "read-only"),
        ("ld.shared.u32 %r1, [out];", "another state space"),
        (".param .b32 small; st.param.b64 [small], 0;", "outside the 4 bytes"),
        ("vadd.s32.s32 %r1, %r2, %r3;", "a type is missing"),
        ("vadd.s32.s32.s32.add %r1.b0, %r2, %r3, %r4;", "remove one"),
        ("vadd.s32.s32.s32 %r1.b0, %r2, %r3;", "give it 4"),
        ("vadd.s32.s32.s32 %r1, %r2.b4, %r3;", "`.b4` selects no part"),
        ("vadd.s32.s32.s32 %r1, -%r2, %r3;", "only the sources of vmad"),
        ("vmad.s32.s32.s32 %r1, -%r2, %r3, -%r4;", "choose one"),
        ("vadd4.u32.u32.u32 %r1.b01, %r2, %r3, %r4;", "`.b01` names no lanes"),
        ("vadd2.u32.u32.u32.sat.add %r1, %r2, %r3, %r4;", "`.sat`"),
        ("cvt.rn.e4m3x2.f32 %h1, %f1, %f2;", "add .satfinite"),
        ("alloca.u64 %rd1, 8, 3;", "power of two"),
        ("mov.u32 %r1, 1 / 0;", "divides by zero"),
        ("mov.u64 %rd1, 0x10000000000000000;", "64 bits"),
        ("mov.u32 %r1, " + "9" * 5000 + ";", "expected a number"),
        ("mov.u32 %r1, " + "(" * 5000 + ";", "nests over 64"),
        ("mov.pred %p1, " + "!" * 5000 + "%p1;", "nests over 64"),
        ("{" * 5000 + "}" * 5000, "nest over 256"),
        (".reg .b32 %many<99999999999>;", "at most"),
        (".local .b8 huge[1 << 30];", "larger than"),
        (".shared .align 3 .b8 odd;", "power of two"),
        ("ld" + ".nc" * 5000 + ".u32 %r1, [%out];", "over 32 modifiers"),
        ("many: .branchtargets L<65536>;", "fewer labels"),
        ("/* never closed", "never ends"),
        ("mov.u32 %r1, 五;", "expected a number"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_malformed_statement_names_its_line_and_cause(statement, cause):
    source = kernel(statement)
    with pytest.raises(InvalidPtxError) as caught:
        PtxModule([source]).check()
    assert f"line {line_of(source, statement)}:" in str(caught.value)
    assert cause in str(caught.value)
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([], "no PTX"),
        ([b""], ".version"),
        ([b"\x7fELF\x02\x01\x01\x00"], ".version"),
        (["__global__ void k() {}"], ".version"),
        ([".version 8.0\n.entry k() {}"], ".target"),
        ([kernel("ret;")[:-3]], "cut off"),
        ([HEADER + ".entry k(.param .u32"], "nothing more"),
        ([HEADER + ".global .u32 a; .global .u32 a;"], "already defined"),
        ([HEADER + ".global .u32 a[1] = {1, 2};"], "room for 1"),
        ([HEADER + ".global .u64 a = missing;"], "`missing`"),
        ([HEADER + ".global .b8 a[2][1 << 30] = {{1}, {1}};"], "spans over"),
        ([HEADER + ".global .b8 a[2][1 << 25] = {{1}, {1}}, b[2][9] = {{1}, {1}};"], "bytes to fill"),
        ([HEADER + ".func f(.param .b8 a[65536], .param .b8 b);"], "exceed 65536 bytes"),
        ([HEADER + ".func f(.param .b8 a[], .param .b8 b);"], "only the last"),
        ([HEADER + ".func f() " + ".pragma " * 100_000], 'expected `""`'),
        ([HEADER + ".shared .u32 a = 1;"], "cannot have an initialiser"),
        ([kernel("ret;")] * 2, "module 2, line 5: `k` is also defined"),
    ],
)
def test_a_malformed_module(sources, cause):
    with pytest.raises(InvalidPtxError, match=re.escape(cause)):
        PtxModule(sources)


@pytest.mark.parametrize("change", [("9.0", "10.0"), ("address_size 64", "address_size 32")])
def test_an_unsupported_module(change):
    with pytest.raises(UnsupportedError, match="build with"):
        PtxModule([kernel("ret;").replace(*change)])


@pytest.mark.parametrize("name", ["__cudaCDP2LaunchDeviceV2", "__cuda_syscall_cnpv2StreamCreate"])
def test_dynamic_parallelism_is_refused_by_name(name):
    text = kernel(f"call {name};").replace(".address_size 64", f".address_size 64\n.extern .func {name}();")
    with pytest.raises(UnsupportedError, match=r"dynamic parallelism.*from the host"):
        PtxModule([text]).translate("k")


def test_a_missing_kernel():
    with pytest.raises(InvalidPtxError, match="no kernel `other`"):
        PtxModule([kernel("ret;")]).translate("other")


@pytest.mark.parametrize(
    "statement",
    [
        "wgmma.fence.sync.aligned;",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%r1], [%rd1], 16, [%r2];",
        "cvt.rs.f16x2.f32 %r1, %f1, %f2, %r2;",
        "mov.u64 %rd1, %current_graph_exec;",
        "call.uni elsewhere;",
    ],
)
def test_an_unsupported_instruction_fails_only_the_kernels_that_reach_it(statement):
    source = kernel(statement, ".extern .func elsewhere(); .entry fine() { ret; }")
    module = PtxModule([source])
    module.check()
    verify(module.translate("fine"))
    with pytest.raises(UnsupportedError) as caught:
        module.translate("k")
    opcode = statement.split()[0].rstrip(";")
    assert str(caught.value).startswith(f"kernel k: PTX line {line_of(source, statement)}: `{opcode}`")


def test_calls_that_pass_too_much(monkeypatch):
    monkeypatch.setattr(limits, "CALL_WORDS", 100)
    source = kernel(".param .b8 big[400];" + "call f, (big);" * 3, ".func f(.param .b8 big[400]) { ret; }")
    with pytest.raises(InvalidPtxError, match="over 100 words"):
        PtxModule([source]).check()
