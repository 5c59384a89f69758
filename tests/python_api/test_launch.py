import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pobi
from pobi.containers import bundle
from tests.containers import images
from tests.support.programs import run

PTX = """
.version 8.0
.target sm_80
.address_size 64

.global .u32 launches;

.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {
  .reg .pred %p;
  .reg .b32 %r<5>;
  .reg .f32 %f<3>;
  .reg .b64 %rd<3>;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.s32 %r3, %r0, %r1, %r2;
  ld.param.u32 %r4, [n];
  setp.ge.s32 %p, %r3, %r4;
  @%p ret;
  mul.wide.s32 %rd0, %r3, 4;
  ld.param.u64 %rd1, [x];
  ld.param.u64 %rd2, [y];
  add.s64 %rd1, %rd1, %rd0;
  add.s64 %rd2, %rd2, %rd0;
  ld.param.f32 %f0, [a];
  ld.global.f32 %f1, [%rd1];
  ld.global.f32 %f2, [%rd2];
  fma.rn.f32 %f2, %f0, %f1, %f2;
  st.global.f32 [%rd2], %f2;
  ret;
}

// Copies its last three parameters to `out`.
.visible .entry _Z4echoPm4Pairjm(
    .param .u64 out, .param .align 4 .b8 pair[8], .param .b32 bits, .param .u64 pointer) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  ld.param.u32 %r0, [pair];
  ld.param.u32 %r1, [pair+4];
  ld.param.b32 %r2, [bits];
  ld.param.u64 %rd1, [pointer];
  st.global.u32 [%rd0], %r0;
  st.global.u32 [%rd0+4], %r1;
  st.global.u32 [%rd0+8], %r2;
  st.global.u64 [%rd0+16], %rd1;
  ret;
}

.visible .entry shape(.param .u64 out) {
  .reg .b32 %r<5>;
  .reg .b64 %rd;
  ld.param.u64 %rd, [out];
  mov.u32 %r0, %nctaid.y;
  mov.u32 %r1, %ntid.y;
  mov.u32 %r2, %ntid.z;
  mov.u32 %r3, %dynamic_smem_size;
  st.global.v4.u32 [%rd], {%r0, %r1, %r2, %r3};
  ret;
}

.visible .entry count(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %rd;
  ld.param.u64 %rd, [out];
  atom.global.add.u32 %r, [launches], 1;
  st.global.u32 [%rd], %r;
  ret;
}

.visible .entry fail() { trap; }
"""
ONE_THREAD = {"grid": 1, "block": 1}


class Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int32), ("second", ctypes.c_int32))


@pytest.fixture(scope="module")
def module():
    return pobi.load_ptx(PTX)


def ramp(size=1000):
    return np.arange(size, dtype=np.float32)


def saxpy(module, n, a, x, y):
    module.kernel("saxpy").launch(n, a, x, y, grid=8, block=128)


def test_import_is_light():
    script = "import sys; before = set(sys.modules); import pobi; print(*(set(sys.modules) - before))"
    assert run(sys.executable, "-c", script).stdout == "pobi\n"


def test_declared_names():
    assert set(pobi.__all__) <= set(dir(pobi))
    assert [getattr(pobi, name).__name__ for name in pobi.__all__] == pobi.__all__
    assert not hasattr(pobi, "load_nothing")


def test_saxpy(module, capfd):
    x, y = ramp(), np.ones((10, 100), np.float32)
    saxpy(module, x.size, 2, x, y)
    assert np.array_equal(y.ravel(), 2 * x + 1)
    assert capfd.readouterr() == ("", "")


def test_overlapping_arrays_alias(module):
    whole = ramp()
    saxpy(module, 500, np.float32(2), whole, whole[500:])
    assert np.array_equal(whole, np.concatenate([ramp(500), 3 * ramp(500) + 500]))


def test_read_only_arrays_may_only_be_read(module):
    constant, y = ramp(), ramp()
    constant.flags.writeable = False
    saxpy(module, 1000, 1.0, constant, y)
    assert np.array_equal(y, 2 * ramp())
    with pytest.raises(ValueError, match="wrote to argument 4, which is read-only"):
        saxpy(module, 1000, 1.0, y, constant)
    assert np.array_equal(constant, ramp())


@pytest.mark.parametrize(
    ("arguments", "echoed"),
    [
        ((Pair(1, -2), -3, None), [1, -2, -3, 0, 0, 0]),
        ((np.int32([1, 2]), 1.0, np.empty(0)), [1, 2, 0x3F800000, 0, 0, 0]),
        ((bytes([1, 0, 0, 0, 2, 0, 0, 0]), np.int64(2**32 - 1), 2**32 + 5), [1, 2, -1, 0, 5, 1]),
        ((np.complex64(1j), True, np.uint8(7)), [0, 0x3F800000, 1, 0, 7, 0]),
    ],
)
def test_kinds_of_argument(module, arguments, echoed):
    out = np.zeros(6, np.int32)
    module.kernel("echo").launch(out, *arguments, **ONE_THREAD)
    assert out.tolist() == echoed


def test_shapes_and_shared_memory(module):
    out = np.zeros(4, np.int32)
    module.kernel("shape").launch(out, grid=(2, 3), block=[4, 5, np.int64(6)], shared_memory=50_000)
    assert out.tolist() == [3, 5, 6, 50_000]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1, 2.0, ramp()), TypeError, r"takes 4 arguments \(u32, f32, u64, u64\), not 3"),
        ((1.5, 2.0, ramp(), ramp()), TypeError, "argument 1 .* must be an integer, not float"),
        ((ramp(), 2.0, ramp(), ramp()), TypeError, "argument 1 .* must be an integer, not ndarray"),
        ((2**32, 2.0, ramp(), ramp()), ValueError, "argument 1 .* does not fit in 32 bits"),
        ((1, 1e300, ramp(), ramp()), ValueError, "argument 2 .* too large for a 32-bit float"),
        ((1, "2", ramp(), ramp()), TypeError, "argument 2 .* must be a number, not str"),
        ((1, 2.0, [1.0], ramp()), TypeError, "argument 3 .* must be a NumPy array or an integer, not list"),
        ((1, 2.0, ramp()[::2], ramp()), ValueError, "argument 3 .* numpy.ascontiguousarray"),
        ((1, 2.0, ramp().reshape(10, -1).T, ramp()), ValueError, "argument 3 .* not contiguous in C order"),
        ((1, 2.0, ramp(), ramp().astype(">f4")), ValueError, "argument 4 .* byte order"),
        ((1, 2.0, ramp(), ramp().astype(object)), TypeError, "argument 4 .* Python objects"),
    ],
)
def test_bad_arguments(module, arguments, error, message):
    with pytest.raises(error, match=message):
        module.kernel("saxpy").launch(*arguments, **ONE_THREAD)


def test_structure_of_the_wrong_size_or_kind(module):
    with pytest.raises(ValueError, match="structure of 8 bytes, but 3 were given"):
        module.kernel("echo").launch(ramp(), b"abc", 0, None, **ONE_THREAD)
    with pytest.raises(TypeError, match="structure of 8 bytes, so it must be bytes"):
        module.kernel("echo").launch(ramp(), 7, 0, None, **ONE_THREAD)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"grid": 1000 / 128}, TypeError, "grid must be an integer"),
        ({"grid": 0}, ValueError, "grid must have one to three sizes"),
        ({"block": (1, 1, 1, 1)}, ValueError, "block must have one to three sizes"),
        ({"shared_memory": -1}, ValueError, "shared_memory must be"),
        ({"shared_memory": 10**6}, ValueError, "shared_memory .* limit"),
        ({"block": (64, 64)}, ValueError, "block .* limit"),
        ({"grid": (1, 70_000)}, ValueError, "grid .* limit"),
    ],
)
def test_bad_shapes(module, options, error, message):
    with pytest.raises(error, match=message):
        module.kernel("shape").launch(ramp(), **(ONE_THREAD | options))


def test_finding_kernels():
    module = pobi.load_ptx(images.module(_Z4fillPi=1, _Z4fillPf=2, _Z5fill2Pi=3))
    assert module.kernel_names == ("_Z4fillPi", "_Z4fillPf", "_Z5fill2Pi")
    assert module.kernel("fill2").name == "_Z5fill2Pi"
    with pytest.raises(pobi.PobiError, match=r"choose among _Z4fillPi, _Z4fillPf$"):
        module.kernel("fill")
    with pytest.raises(pobi.PobiError, match="no kernel fil; the module has _Z4fillPi"):
        module.kernel("fil")


def test_variables_last_until_a_fault_and_the_module_outlives_it(module):
    faulty = pobi.load_ptx(PTX)

    def count(module):
        out = np.zeros(1, np.int32)
        module.kernel("count").launch(out, **ONE_THREAD)
        return out[0]

    assert [count(faulty), count(faulty), count(module)] == [0, 1, 0]
    with pytest.raises(pobi.CudaError, match="kernel fail") as caught:
        faulty.kernel("fail").launch(**ONE_THREAD)
    assert caught.value.name in str(caught.value)
    assert [count(faulty), count(module)] == [0, 1]


def test_threads(module):
    outputs = [ramp() for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda a: saxpy(module, 1000, a, ramp(), outputs[a]), range(8)))
    assert all(np.array_equal(y, (a + 1) * ramp()) for a, y in enumerate(outputs))


def test_bad_text_is_reported_as_it_is_loaded():
    with pytest.raises(pobi.CudaError, match=r"frob") as caught:
        pobi.load_ptx(PTX.replace("fma.rn", "frob"))
    assert (caught.value.code, caught.value.name) == (218, "CUDA_ERROR_INVALID_PTX")
    with pytest.raises(pobi.PobiError, match="line"):
        pobi.load_ptx(PTX[:-30])
    with pytest.raises(pobi.PobiError, match="use load_file"):
        pobi.load_ptx("kernels/saxpy.ptx")


FIRST, SECOND = images.module(first=10), images.module(second=20)
FILES = {
    "text": (FIRST + images.storing_kernel("second", 20).encode())
    .decode()
    .replace("\n", "\r\n")
    .encode("utf-16"),
    "linked": bundle.write_images([FIRST, SECOND]),
    "library": images.host_object(
        {
            ".nv_fatbin": b"".join(
                images.fatbin(images.entry(text, flags=images.ZSTD)) for text in (FIRST, SECOND)
            )
        }
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_load_file(tmp_path, kind):
    path = tmp_path / "破壁 kernels"
    path.write_bytes(FILES[kind])
    module = pobi.load_file(path)
    out = np.zeros(2, np.int32)
    module.kernel("first").launch(out, **ONE_THREAD)
    module.kernel("second").launch(out[1:], **ONE_THREAD)
    assert out.tolist() == [11, 21]
