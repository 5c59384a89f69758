"""State spaces, vectors, generic pointers and atomics."""

import math
import struct
from fractions import Fraction

import pytest

from pobi.ir.ops import Op
from pobi.ir.types import Ordering
from pobi.ptx import PtxModule
from tests.ptx.exact_floats import FORMATS
from tests.ptx.harness import integer_edges, kernel, mask, signed


@pytest.mark.parametrize("type", ["u8", "s8", "b8", "u16", "s16", "u32", "s32", "f32"])
def test_loads_extend_into_wider_registers(device, type):
    bits = int(type[1:])

    def expected(a):
        return signed(a, bits) if type[0] == "s" else a & mask(bits)

    device.check(f"ld.global.{type} %d, [%mine+8]", 64, [64], [integer_edges(64)], expected)


def test_stores_truncate(device):
    body = "mov.b64 %rd1, 0x1122334455667788; st.global.u8 [%out+1], %rd1; st.u16 [%out+6], %rd1;"
    assert device.run(kernel(body), 2) == [0x8800, 0x77880000]


def test_vectors_in_braces_and_in_registers(device):
    body = """
        .reg .v4 .b32 %v, %w; .reg .b128 %q;
        ld.global.v4.b32 %v, [%out];
        mov.v4.b32 %w, %v;
        add.u32 %w.x, %v.a, %v.y;
        st.global.v4.b32 [%out+16], %w;
        ld.global.v8.u32 {%r1, _, _, _, %r2, _, _, _}, [%out];
        st.global.v2.u32 [%out+32], {%r2, 9};
        ld.global.b32 { %r3 }, [ %out + 4 ];
        st.global.b32 [ %out + 40 ], { %r3 };
        ld.global.b128 %q, [%out];
        mov.b128 {%rd1, %rd2}, %q;
        mov.b128 %q, {%rd2, %rd1};
        st.global.b128 [%out+48], %q;"""
    assert device.run(kernel(body), [1, 2, 3, 4] + [0] * 12)[4:] == [6, 2, 3, 4, 6, 9, 2, 0, 3, 4, 1, 2]


def test_mov_packs_and_unpacks(device):
    code = """mov.b64 {%h1, %h2, %h3, _}, %a; mov.b32 %f1, {%h3, %h1}; mov.b32 %r1, {%h2, 0x7777};
              mov.b64 %d, {%r1, %f1}"""
    assert device.map(code, 64, [64], [[0x4444333322221111]]) == [0x1111333377772222]


@pytest.mark.parametrize(
    "access",
    [
        "ld.global.nc.L1::no_allocate.L2::256B.u32 %r1, [%out]",
        "ld.volatile.global.u32 %r1, [%out]",
        "ld.acquire.gpu.u32 %r1, [%out]",
        "ld.mmio.relaxed.sys.global.u32 %r1, [%out]",
        "ld.weak.cg.u32 %r1, [%out]",
        "ldu.global.u32 %r1, [%out]",
        "ld .global .u32 %r1, [%out]",
        "prefetch.global.L2 [%out]; prefetchu.L1 [%out]; ld.u32 %r1, [%out]",
        "add.u64 %rd1, %out, 8; ld.u32 %r1, [%rd1+-8]; ld.u32 %r1, [%rd1-4*2]",
        "createpolicy.fractional.L2::evict_last.b64 %rd1, 0.5; ld.L2::cache_hint.u32 %r1, [%out], %rd1",
    ],
)
def test_hints_and_orderings_leave_the_value(device, access):
    body = f"{access}; fence.sc.sys; membar.gl; st.global.release.gpu.b32 [%out+4], %r1;"
    assert device.run(kernel(body), [7, 0]) == [7, 7]


def test_one_generic_pointer_reaches_a_different_space_in_each_lane(device):
    declarations = ".global .u32 g[2] = {1, 10}; .const .u32 c[2] = {2, 20}; .shared .u32 s[2];"
    tests = [
        f"isspacep.{space} %p1, %rd0; @%p1 add.u32 %r1, %r1, {100 << lane};"
        for lane, space in enumerate(["global", "const", "shared", "local"])
    ]
    body = f"""
        .local .align 4 .b8 l[8];
        st.shared.u32 [s+4], 30; st.local.u32 [l+4], 40; bar.sync 0;
        cvta.global.u64 %rd0, g;
        setp.eq.u32 %p1, %t, 1; @%p1 cvta.const.u64 %rd0, c;
        setp.eq.u32 %p1, %t, 2; mov.u64 %rd1, s; @%p1 cvta.shared.u64 %rd0, %rd1;
        setp.eq.u32 %p1, %t, 3; @%p1 cvta.local.u64 %rd0, l;
        ld.u32 %r1, [%rd0+4];
        {" ".join(tests)}
        st.u32 [%mine], %r1;"""
    in_global, in_constant, *others = device.run(kernel(body, declarations), 4, block=4)
    assert [in_global, *others] == [110, 430, 840]
    assert in_constant in (220, 320)  # a target may keep its constants in global memory


def test_addresses_convert_back_and_index_arrays(device):
    body = """
        .shared .u32 s[4];
        cvta.shared.u64 %rd1, s+8; cvta.to.shared.u64 %rd2, %rd1; cvt.u32.u64 %r1, %rd2;
        st.shared::cta.u32 [%r1], 5;
        ld.shared.u32 %r2, s[2]; mov.u32 %r3, s[1]; ld.shared.u32 %r3, [%r3+4]; ld.u32 %r4, [s+8];
        st.v4.u32 [%out], {%r2, %r3, %r4, 0};"""
    assert device.run(kernel(body), 4) == [5, 5, 5, 0]


def test_dynamic_shared_arrays_overlap_each_other_and_not_static_ones(device):
    declarations = ".extern .shared .align 16 .b8 first[]; .extern .shared .align 4 .u32 second[];"
    body = """
        .shared .u32 fixed;
        st.shared.u32 [fixed], 1; st.shared.u32 [first], 2;
        ld.shared.u32 %r1, [fixed]; ld.shared.u32 %r2, [second]; mov.u32 %r3, %dynamic_smem_size;
        st.v4.u32 [%out], {%r1, %r2, %r3, 0};"""
    assert device.run(kernel(body, declarations), 4, shared=48) == [1, 2, 48, 0]


def test_kernel_parameters_by_name_by_address_and_generically(device):
    body = """
        ld.param.s8 %r1, [small];
        mov.b64 %rd1, table; mul.wide.u32 %rd2, %t, 4; add.u64 %rd1, %rd1, %rd2;
        ld.param.u32 %r2, [%rd1];
        cvta.param.u64 %rd1, %rd1; ld.u32 %r3, [%rd1+4];
        add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r3; st.u32 [%mine], %r1;"""
    source = kernel(body, parameters=", .param .s8 small, .param .align 16 .b8 table[12]")
    assert device.run(source, 2, b"\xff", struct.pack("3I", 10, 200, 3000), block=2) == [209, 3199]


ATOMICS = {
    "add.u32": lambda old, b: old + b,
    "and.b32": lambda old, b: old & b,
    "or.b64": lambda old, b: old | b,
    "xor.b32": lambda old, b: old ^ b,
    "exch.b64": lambda old, b: b,
    "min.u32": min,
    "max.u64": max,
    "min.s64": lambda old, b: min(signed(old, 64), signed(b, 64)),
    "max.s32": lambda old, b: max(signed(old, 32), signed(b, 32)),
    "inc.u32": lambda old, b: 0 if old >= b else old + 1,
    "dec.u32": lambda old, b: b if old == 0 or old > b else old - 1,
}


@pytest.mark.parametrize("name", ATOMICS)
def test_atomics_give_the_old_value_and_store_the_new(device, name):
    bits = int(name[-2:])
    shape = bits, [bits] * 2, [integer_edges(bits)] * 2
    device.check(f"atom.global.{name} %d, [%mine+8], %b", *shape, lambda old, b: old)
    device.check(f"atom.acq_rel.sys.{name} _, [%mine+8], %b; ld.b{bits} %d, [%mine+8]", *shape, ATOMICS[name])


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_compare_and_swap(device, bits):
    code = f"atom.cas.b{bits} %d, [%mine+8], %b, %c; ld.b{bits} %c, [%mine+8]; sub.u{bits} %d, %c, %d"
    device.check(code, bits, [bits] * 3, [[1, 2], [1, 2], [9]], lambda old, b, c: c - old if old == b else 0)


def test_contended_reductions_of_every_kind(device):
    body = """
        .shared .u32 count;
        st.shared.u32 [count], 0; bar.sync 0;
        red.shared.add.u32 [count], %t; bar.sync 0;
        ld.shared.u32 %r1, [count]; st.u32 [%out], %r1;
        mov.b32 %r1, 0x40003C00; atom.add.noftz.f16x2 %r2, [%out+4], %r1;
        red.global.add.v2.f32 [%out+8], {0.5, 2.0};
        red.add.f64 [%out+16], 0d3FF0000000000000;
        mov.b16 %h1, 0x3F80; red.add.noftz.bf16 [%out+26], %h1;"""
    expected = struct.pack("<I2e2fdf", sum(range(64)), 64, 128, 32, 128, 64, 64)
    assert device.run(kernel(body), 7, block=64) == list(struct.unpack("7I", expected))


@pytest.mark.parametrize(("hint", "ordering"), [("cg", Ordering.RELAXED), ("ca", Ordering.WEAK)])
def test_a_load_that_bypasses_the_cache_may_be_polling(hint, ordering):
    text = f""".version 8.0 .target sm_80 .address_size 64
    .entry k() {{ .reg .b32 %r; .reg .b64 %p; mov.b64 %p, 64; ld.global.{hint}.u32 %r, [%p]; ret; }}"""
    loads = [instr for instr in PtxModule([text]).translate("k").kernel.instructions() if instr.op is Op.LOAD]
    assert [load.attrs.ordering for load in loads] == [ordering]


def test_a_store_of_part_of_a_vector_leaves_the_rest(device):
    body = "mov.u32 %r1, 7; st.global.v8.b32 [%out], {%r1, _, 8, _, _, _, _, %r1};"
    assert device.run(kernel(body), [1] * 8) == [7, 1, 8, 1, 1, 1, 1, 7]


@pytest.mark.parametrize("index", ["%t + 1", "%h1 + 1", "%rd1 + 3"])
def test_an_array_index_in_a_register(device, index):
    tables = ".const .u16 narrow[4] = {1, 2, 3, 4}; .global .u32 wide[4] = {10, 20, 30, 40};"
    body = f"""cvt.u16.u32 %h1, %t; cvt.u64.u32 %rd1, %t; sub.s64 %rd1, %rd1, 2;
        ld.const.u16 %r1, narrow[{index}]; mov.u64 %rd2, wide[%t]; ld.global.u32 %r2, [%rd2];
        add.u32 %r1, %r1, %r2; st.u32 [%mine], %r1;"""
    assert device.run(kernel(body, tables), 3, block=3) == [12, 23, 34]


def test_ordered_accesses_of_128_bits(device):
    body = ".reg .b128 %q; ld.acquire.gpu.b128 %q, [%out]; st.release.gpu.b128 [%out+16], %q;"
    assert device.run(kernel(body), [1, 2, 3, 4, 0, 0, 0, 0]) == [1, 2, 3, 4] * 2


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("pick", [min, max])
def test_atomic_extremes_of_halves(device, type, pick):
    format = FORMATS[type]
    operands = [bits for bits in format.edges() if bits & (format.sign - 1) != format.infinity]
    starts = [format.encode(number) for number in (math.nan, -0.0, math.inf, -math.inf)]

    def extreme(candidates):
        numbers = [bits for bits in candidates if not math.isnan(format.value(bits))]
        return pick(numbers, key=lambda bits: (format.value(bits), -bits))

    body = f"""ld.u16 %h1, [%mine+8]; mov.b32 %r1, {{%h1, %h1}};
        atom.global.{pick.__name__}.noftz.v2.{type}x2 {{%r2, %r3}}, [%out], {{%r1, %r1}};"""
    words = [starts[0] | starts[1] << 16, starts[2] | starts[3] << 16, *operands]
    low, high = device.run(kernel(body), words, block=len(operands))[:2]
    found = [low & 0xFFFF, low >> 16, high & 0xFFFF, high >> 16]
    assert found == [extreme([start, *operands]) for start in starts]


def test_an_atomic_maximum_of_halves_gives_the_old_values(device):
    body = """mov.b16 %h1, 0x4000; atom.global.max.noftz.v2.f16 {%h2, %h3}, [%out], {%h1, %h1};
        st.v2.b16 [%out+4], {%h2, %h3};"""
    assert device.run(kernel(body), [0x4400_3C00, 0]) == [0x4400_4000, 0x4400_3C00]


@pytest.mark.parametrize("type", FORMATS)
def test_atomic_sums_of_floats(device, type):
    format = FORMATS[type]

    def total(old, b):
        old, b = format.value(old), format.value(b)
        is_exact = math.isfinite(old) and math.isfinite(b) and old != -b
        return format.encode(Fraction(old) + Fraction(b) if is_exact else old + b)

    edges = format.edges()
    if type == "f32":  # NVIDIA's GPUs flush these in global memory
        edges = [bits for bits in edges if format.flush(bits) == bits]
    name = f"add{'.noftz' * (format.bits == 16)}.{type}"
    shape = format.bits, [format.bits] * 2, [edges] * 2
    device.check(f"atom.{name} %d, [%mine+8], %b", *shape, lambda old, b: old, format.canonical)
    device.check(
        f"red.{name} [%mine+8], %b; ld.b{format.bits} %d, [%mine+8]", *shape, total, format.canonical
    )


def test_hints_with_no_result_change_nothing(device):
    body = """ld.u32 %r1, [%out]; applypriority.global.L2::evict_normal [%out], 128; pmevent 1;
        griddepcontrol.wait; griddepcontrol.launch_dependents; discard.global.L2 [%out+128], 128;
        ld.u32 %r2, [%out]; add.u32 %r1, %r1, %r2; st.u32 [%out], %r1;"""
    assert device.run(kernel(body), [21] * 64)[0] == 42
