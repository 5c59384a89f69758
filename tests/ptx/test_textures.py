"""The forms of texture and surface instructions that CUDA C++ has no function for.

The descriptors are made by hand. tests/api/test_textures.py covers the core's, and the common forms.
"""

import struct

import numpy as np
import pytest

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.interpreter import KernelFault
from pobi.ir.ops import Op
from pobi.ir.passes import mark_polling, simplify
from pobi.ptx import PtxModule
from pobi.ptx.texture_descriptor import AddressMode, DescriptorKind, Encoding, TextureDescriptor
from tests.ptx.harness import LoadedModule, kernel

PARAMETERS = ", .param .u64 handle, .param .u64 texels"
PROLOGUE = "ld.param.u64 %rd0, [handle];"
RESULTS = "{%r0, %r1, %r2, %r3}"
PICTURE = np.arange(1, 13, dtype=np.float32).reshape(1, 3, 4, 1)


def describe(texels, encoding=Encoding.FLOAT, **fields):
    """A clamped texture, whose array is indexed by layer, row, column and channel."""
    depth, height, width, channels = texels.shape
    descriptor = TextureDescriptor(DescriptorKind.TEXTURE, encoding, texels.itemsize, channels, **fields)
    descriptor.layers, descriptor.level_count = depth, 1
    descriptor.address_modes[:] = [AddressMode.CLAMP] * 3
    level = descriptor.levels[0]
    level.base, level.row_size = texels.ctypes.data, texels.strides[1]
    level.pitch, level.slice_pitch = width * channels, height * width * channels
    for axis, size in zip(level.axes, (width, height, depth), strict=True):
        axis.size, axis.scale, axis.after = size, 1, size - 1
    return descriptor


def run(device, code, texels, descriptor=None, threads=1):
    """Gives the bytes of %r0 to %r3. The interpreter checks that no access leaves the texels."""
    handle = np.frombuffer(descriptor or describe(texels), np.uint8)
    out = np.zeros(4, np.uint32)
    stores = "".join(f"st.global.b32 [%out+{4 * number}], %r{number};" for number in range(4))
    module = LoadedModule(kernel(f"{PROLOGUE} {code}; {stores}", parameters=PARAMETERS))
    device.launch(module, out, handle, texels, block=threads)
    return out.tobytes()


@pytest.mark.parametrize(
    ("form", "operands", "linear", "expected"),
    [
        ("2d.v4.f32.s32", "[%rd0, {2, 1}]", 1, 7),
        ("2d.v4.f32.s32", "[%rd0, {2, 1}], {-1, 1}", 0, 10),
        ("2d.v4.f32.s32", "[%rd0, {2, 1}], {2, 0}", 0, 0),
        ("2d.v4.f32.s32", "[%rd0, {0, -2147483648}]", 0, 0),
        ("level.3d.v4.f32.s32", "[%rd0, {3, 2, 0, 9}], 5", 0, 12),
        ("a2d.v4.f32.s32", "[%rd0, {7, 1, 0, 0}]", 0, 2),
        ("2dms.v4.f32.s32", "[%rd0, {0, 1, 2, 0}]", 0, 10),
        ("a2dms.v4.f32.s32", "[%rd0, {0, 0, 1, 2}]", 0, 10),
        ("base.2d.v4.f32.f32", "[%rd0, {1.0, 0.5}], {1, 1}", 1, 6.5),
        ("1d.v4.f32.f32", "[%rd0, {0.5}], {7}", 0, 4),
        ("1d.v4.f32.f32", "[%rd0, {1.5}], 2.0", 0, 1),
        ("1d.v4.f32.f32", "[%rd0, {1.5}], 2.5", 0, 0),
        ("2d.v4.f32.f32", "[%rd0, {0.75, 0.5}], {1, 0}, 2.5", 1, 0.25),
        ("2d.v4.f32.f32", "[%rd0, {0f7F800000, 0fFF800000}]", 1, 4),
        ("level.2d.v4.f32.f32", "[%rd0, {0f7FC00000, 0f7FC00000}], 0f7FC00000", 1, 1),
        ("grad.2d.v4.f32.f32", "[%rd0, {1.5, 1.5}], {0f7F800000, 0.0}, {0.0, 0.0}, {1, 0}", 0, 7),
        ("cube.v4.f32.f32", "[%rd0, {0.0, 0.0, 0.0, 0.0}]", 1, 1),
    ],
)
def test_reads(device, form, operands, linear, expected):
    got = run(device, f"tex.{form} {RESULTS}, {operands}", PICTURE, describe(PICTURE, linear=linear))
    assert struct.unpack("4f", got)[0] == expected


def test_halves_and_the_residency_predicate(device):
    texels = np.array([1.5, -2, 1e9, 0.1], np.float32).reshape(1, 1, 1, 4)
    code = """tex.1d.v2.f16x2.f32 {%r0, %r1}|%p0, [%rd0, {0.5}];
        tex.1d.v4.f16.s32 {%h0, %h1, %h2, %h3}, [%rd0, {0}];
        mov.b32 %r2, {%h3, %h1};
        selp.b32 %r3, 5, 6, %p0"""
    assert run(device, code, texels) == struct.pack("6eI", 1.5, -2, np.inf, 0.1, 0.1, -2, 5)


@pytest.mark.parametrize(
    ("form", "operands", "expected"),
    [
        ("2d", "[%rd0, {1.0, 1.0}], {2, 1}", (11, 12, 8, 7)),
        ("a2d", "[%rd0, {0, 1.0, 1.0, 0.0}], 5.5", (0, 1, 0, 0)),
    ],
)
def test_gathers(device, form, operands, expected):
    got = run(device, f"tld4.r.{form}.v4.f32.f32 {RESULTS}, {operands}", PICTURE)
    assert struct.unpack("4f", got) == expected


def test_queries(device):
    descriptor = describe(PICTURE, linear=1, format_code=32)
    code = """txq.width.b32 %r0, [%rd0]; txq.level.height.b32 %r1, [%rd0], 4;
        txq.addr_mode_1.b32 %r2, [%rd0]; suq.channel_data_type.b32 %r3, [%rd0];
        istypep.texref %p0, %rd0; istypep.surfref %p1, %rd0;
        @%p0 add.u32 %r0, %r0, 100; @%p1 add.u32 %r1, %r1, 100"""
    assert struct.unpack("4I", run(device, code, PICTURE, descriptor)) == (104, 3, AddressMode.CLAMP, 32)


@pytest.mark.parametrize(
    ("type", "encoding", "values", "expected"),
    [
        (np.uint8, Encoding.UNSIGNED, "1, 300, -1, 255", [1, 255, 255, 255]),
        (np.int16, Encoding.SIGNED, "-40000, 40000, 7, 8", [-32768, 32767]),
        (
            np.uint8,
            Encoding.UNSIGNED_NORMALIZED,
            "0fBF800000, 0f3E800000, 0f7F800000, 0f7FC00000",
            [0, 64, 255, 0],
        ),
        (np.int8, Encoding.SIGNED_NORMALIZED, "0fC0000000, 0f3E800000, 0, 0", [-127, 32]),
        (np.float16, Encoding.FLOAT, "0f3FC00000, 0, 0, 0", [1.5]),
        (np.int32, Encoding.SIGNED, "-5, 6, 7, 8", [-5, 6]),
    ],
)
def test_formatted_stores_convert(device, type, encoding, values, expected):
    texels = np.zeros((1, 2, 3, len(expected)), type)
    run(device, f"sust.p.2d.v4.b32.trap [%rd0, {{1, 1}}], {{{values}}}", texels, describe(texels, encoding))
    assert texels[0, 1].tolist() == [[0] * len(expected), expected, [0] * len(expected)]
    assert not texels[0, 0].any()


@pytest.mark.parametrize(
    ("form", "x", "value", "encoding", "expected"),
    [
        ("b.add.1d.u32.trap", 4, 3, Encoding.SIGNED, [5, 17]),
        ("b.min.1d.s32.clamp", 99, -3, Encoding.UNSIGNED, [5, -3]),
        ("b.or.1d.b32.zero", 8, 2, Encoding.UNSIGNED, [5, 5]),
        ("b.add.1d.u64.trap", 0, 1 << 32, Encoding.UNSIGNED, [5, 9]),
        ("p.max.1d.b32.trap", 1, -3, Encoding.SIGNED, [5, 5]),
        ("p.max.1d.b32.trap", 1, -3, Encoding.UNSIGNED, [5, -3]),
        ("p.and.1d.b32.zero", 1 << 30, 0, Encoding.UNSIGNED, [5, 5]),
    ],
)
def test_reductions(device, form, x, value, encoding, expected):
    texels = np.full((1, 1, 2, 1), 5, np.int32)
    run(device, f"sured.{form} [%rd0, {{{x}}}], {value}", texels, describe(texels, encoding), threads=4)
    assert texels.ravel().tolist() == expected


@pytest.mark.parametrize("place", ["{16, 0}", "{-4, 0}", "{0, 3}"])
def test_an_access_outside_a_surface_traps(device, place):
    with pytest.raises(KernelFault):
        run(device, f"suld.b.2d.b32.trap %r0, [%rd0, {place}]", PICTURE)


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        (f"tex.2d.v4.f32.f32 {RESULTS}, [%rd0, {{%f0}}]", InvalidPtxError, "too few elements"),
        (f"tex.2d.v4.f32.f32 {RESULTS}, [%rd0]", InvalidPtxError, "wrong kind"),
        (f"tex.cube.v4.f32.s32 {RESULTS}, [%rd0, {{0, 0, 0, 0}}]", InvalidPtxError, "does not fit"),
        (f"tex.1d.v4.f32.f32 {RESULTS}, [%rd0, %rd1, {{%f0}}]", UnsupportedError, "samplers"),
        ("suld.b.1d.v4.b64.trap {%rd1, %rd2, %rd3, %rd4}, [%rd0, {0}]", InvalidPtxError, "16 bytes"),
        ("txq.width.b32 %r0, %rd0", InvalidPtxError, "wrong kind"),
    ],
)
def test_bad_forms_are_explained(code, error, message):
    with pytest.raises(error, match=message):
        PtxModule([kernel(f"{code};")]).translate("k")


def simplified(body):
    function = PtxModule([kernel(PROLOGUE + body, parameters=PARAMETERS)]).translate("k").kernel
    simplify.run(function)
    return function


def test_reads_of_one_texture_share_its_descriptor():
    def descriptor_loads(reads):
        read = "tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, {%f0, %f0}];"
        function = simplified(read * reads + "st.global.f32 [%out], %f0;")
        return sum(instr.op is Op.LOAD and instr.attrs.invariant for instr in function.instructions())

    assert 0 < descriptor_loads(1) == descriptor_loads(5)


def test_a_loop_of_reads_is_not_taken_for_polling():
    loop = """again: tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, {%f0, %f0}];
        setp.lt.f32 %p0, %f0, 0.0; @%p0 bra again; st.global.f32 [%out], %f0;"""
    assert not mark_polling.run(simplified(loop))
