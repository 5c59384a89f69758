# mypy: disable-error-code="import-not-found, untyped-decorator"
"""CuPy against NumPy. Run it under `pobi run`, with the Python of CuPy's environment."""

import sys
from collections.abc import Callable
from typing import Any

import cupy
import cupyx
import cupyx.jit
import cupyx.scipy.ndimage
import cupyx.scipy.sparse
import cupyx.scipy.special
import numpy as np
from numpy.typing import NDArray

from .checks import Checks

checks = Checks()
generator = np.random.default_rng(1)

# Relative to the largest expected value, by the size of the real type.
_TOLERANCES = {2: 2e-3, 4: 2e-5, 8: 1e-12}


def sample(dtype: str, *shape: int) -> NDArray[Any]:
    """Integers below 100, or floats between 0.1 and 0.9."""
    if np.dtype(dtype).kind in "iu":
        return generator.integers(1, 100, shape).astype(dtype)
    values = generator.uniform(0.1, 0.9, (2, *shape))
    return np.asarray(values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0], dtype)


def assert_same(actual: Any, expected: Any, what: str = "") -> None:
    actual, expected = cupy.asnumpy(actual), np.asarray(expected)
    what = f"{what} giving {expected.dtype}"
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected, what, strict=True)
        return
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    tolerance = _TOLERANCES[expected.real.itemsize] * largest
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=what, strict=True)


def compare(operation: str | Callable[..., Any], *arrays: NDArray[Any], **options: Any) -> None:
    """The operation is a function's name, such as "fft.rfft", or a function of the module and the arrays."""

    def apply(module: Any) -> Any:
        operands = [module.array(array) for array in arrays]
        if callable(operation):
            return operation(module, *operands)
        for part in operation.split("."):
            module = getattr(module, part)
        return module(*operands, **options)

    actual, expected = apply(cupy), apply(np)
    for pair in zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]:
        assert_same(*pair, what=f"{operation} {options}")


@checks.add
def unary_ufuncs() -> None:
    names = "sqrt cbrt exp expm1 exp2 log log1p log10 sin cos tan arcsin arctan sinh tanh arctanh rint frexp"
    for dtype in ("float32", "float64"):
        for name in names.split():
            compare(name, sample(dtype, 1001))
    for dtype in ("float16", "complex64", "complex128"):
        for name in ("negative", "absolute", "sqrt", "exp", "log", "tanh"):
            compare(name, sample(dtype, 1001))


@checks.add
def binary_ufuncs() -> None:
    for dtype, names in {
        "float16": "add multiply divide maximum less",
        "float32": "add subtract divide power arctan2 hypot fmod minimum nextafter logaddexp greater",
        "float64": "multiply floor_divide remainder power copysign",
        "complex64": "multiply divide power equal",
        "int8": "add multiply bitwise_xor",
        "uint32": "subtract floor_divide",
        "int64": "remainder gcd true_divide",
    }.items():
        for name in names.split():
            compare(name, sample(dtype, 37, 1), sample(dtype, 53))


@checks.add
def special_values() -> None:
    values = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e30], "float32")
    with np.errstate(all="ignore"):
        for name in ("isnan", "isinf", "signbit", "log", "floor", "nanmax", "argmax", "sort"):
            compare(name, values)
        compare("maximum", values, values[::-1])


@checks.add
def casts_and_indexing() -> None:
    matrix, places = sample("float32", 40, 50), sample("int64", 300) % 40
    for dtype in ("float16", "float64", "int16", "bool", "complex64"):
        assert_same(cupy.array(matrix * 100).astype(dtype), (matrix * 100).astype(dtype))
    compare(lambda _, a: a.T[::2, ::-3] + 1, matrix)
    compare(lambda _, a, i: a[i], matrix, places)
    compare(lambda _, a: a[a > 0.5], matrix)
    compare(lambda xp, a: xp.where(a > 0.5, a, -a), matrix)
    compare(lambda xp, a: xp.concatenate([a, a[:5], a[::-1]]), matrix)
    compare("bincount", places)


@checks.add
def reductions() -> None:
    for dtype, names in {
        "float32": "sum max argmin mean var",
        "float64": "sum min argmax std",
        "int32": "sum max all count_nonzero",
        "complex64": "sum",
        "float16": "max",
    }.items():
        for name in names.split():
            for axis in (None, 0, 1):
                compare(name, sample(dtype, 300, 257), axis=axis)
    compare("sum", sample("float64", 3_000_001))
    compare("prod", sample("float64", 20))


@checks.add
def scans() -> None:
    for dtype in ("int32", "float64"):
        compare("cumsum", sample(dtype, 100_003))
        compare("cumsum", sample(dtype, 30, 70), axis=1)
    compare("cumprod", sample("float32", 30))


@checks.add
def sorting() -> None:
    for dtype in ("float32", "float64", "int16", "uint64", "float16", "complex64"):
        compare("sort", sample(dtype, 20_011))
    compare("sort", sample("float32", 50, 301), axis=0)
    compare(lambda xp, a: xp.argsort(a, kind="stable"), sample("int32", 20_011))
    compare("lexsort", sample("int32", 2, 1000))
    compare("unique", sample("int32", 1000), return_counts=True)
    compare("searchsorted", np.sort(sample("float32", 1000)), sample("float32", 100))
    compare("median", sample("float64", 1001))


@checks.add
def matrix_products() -> None:
    for dtype in ("float16", "float32", "float64", "complex64", "complex128", "int32"):
        compare("matmul", sample(dtype, 67, 129), sample(dtype, 129, 35))
    compare("matmul", sample("float32", 3, 1, 17, 20), sample("float32", 4, 20, 9))
    compare(lambda _, a: a.T @ a[:, ::2], sample("float64", 50, 40))
    compare("dot", sample("float32", 1000), sample("float32", 1000))
    compare(lambda xp, a: xp.einsum("ijk,ikl->jl", a, a), sample("float32", 5, 12, 12))


@checks.add
def fourier_transforms() -> None:
    for dtype in ("complex64", "complex128"):
        for size in (1024, 1000, 1009):
            compare("fft.fft", sample(dtype, 3, size))
        compare("fft.ifft", sample(dtype, 60, 5), axis=0)
        compare("fft.fft2", sample(dtype, 48, 64), norm="ortho")
        compare("fft.irfft", sample(dtype, 4, 129), n=255)
    for dtype in ("float32", "float64"):
        compare("fft.rfft", sample(dtype, 4, 500))
        compare("fft.rfftn", sample(dtype, 8, 12, 30))


@checks.add
def linear_algebra() -> None:
    matrix = sample("float64", 30, 30)
    matrix = matrix @ matrix.T + 30 * np.eye(30)
    for name in ("inv", "cholesky", "slogdet", "eigvalsh", "norm"):
        compare(f"linalg.{name}", matrix)
    compare("linalg.solve", matrix, sample("float64", 30, 4))
    compare("linalg.svd", sample("float32", 40, 20), compute_uv=False)
    compare(lambda xp, a: xp.matmul(*xp.linalg.qr(a)), matrix)


@checks.add
def random_numbers() -> None:
    """By their moments, to five standard errors, since the streams are not NumPy's."""
    count = 100_000
    cupy.random.seed(1)
    modern = cupy.random.default_rng(1)
    for values, mean, variance in (
        (cupy.random.rand(count), 1 / 2, 1 / 12),
        (cupy.random.randn(count), 0, 1),
        (cupy.random.poisson(4, count), 4, 4),
        (modern.standard_normal(count), 0, 1),
        (modern.integers(0, 10, count), 4.5, 99 / 12),
    ):
        drawn = values.get()
        assert abs(drawn.mean() - mean) < 5 * (variance / count) ** 0.5, (drawn.mean(), mean)
        assert abs(drawn.var() / variance - 1) < 0.03, (drawn.var(), variance)


@checks.add
def scipy_routines() -> None:
    dense, vector = sample("float64", 40, 40), sample("float64", 40)
    dense[dense < 0.7] = 0
    sparse = cupyx.scipy.sparse.csr_matrix(cupy.array(dense))
    assert_same(sparse @ cupy.array(vector), dense @ vector)
    assert_same((sparse @ sparse.T).toarray(), dense @ dense.T)
    assert_same(cupyx.scipy.special.gamma(cupy.arange(1.0, 8.0)), np.cumprod([1.0, *range(1, 7)]))
    smoothed = cupyx.scipy.ndimage.convolve(cupy.array(vector), cupy.arange(3.0), mode="constant")
    assert_same(smoothed, np.convolve(vector, np.arange(3.0), "same"))


_BLOCK_SUMS = """
#include <cooperative_groups.h>
#include <cuda_fp16.h>
extern "C" __global__ void block_sums(const __half* in, float* out, int count) {
  extern __shared__ float partial[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = i < count ? __half2float(in[i]) : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  cooperative_groups::this_thread_block().sync();
  if (threadIdx.x < blockDim.x / 32) atomicAdd(&out[blockIdx.x], partial[threadIdx.x]);
}
"""

_TEMPLATES = """
#include <cupy/complex.cuh>
__constant__ float scale;
template <class T> __global__ void scaled(T* data) { data[threadIdx.x] *= T(scale); }
"""

_WITH_CUB = """
#include <cub/block/block_scan.cuh>
extern "C" __global__ void scan(int* data) {
  using Scan = cub::BlockScan<int, 128>;
  __shared__ typename Scan::TempStorage storage;
  Scan(storage).InclusiveSum(data[threadIdx.x], data[threadIdx.x]);
}
"""


@checks.add
def raw_kernels() -> None:
    values = sample("float16", 1000)
    expected = np.pad(values.astype("float32"), (0, 24)).reshape(8, 128).sum(axis=1)
    for options in ((), ("-rdc=true", "--use_fast_math")):
        sums = cupy.zeros(8, "float32")
        kernel = cupy.RawKernel(_BLOCK_SUMS, "block_sums", options)
        kernel((8,), (128,), (cupy.array(values), sums, np.int32(1000)), shared_mem=16)
        assert_same(sums, expected)
    numbers = sample("int32", 128)
    scanned = cupy.array(numbers)
    cupy.RawKernel(_WITH_CUB, "scan", ("-std=c++17",))((1,), (128,), (scanned,))
    assert_same(scanned, np.cumsum(numbers, dtype="int32"))


@checks.add
def raw_modules() -> None:
    kernels = {"float32": "scaled<float>", "complex128": "scaled<complex<double>>"}
    module = cupy.RawModule(code=_TEMPLATES, name_expressions=list(kernels.values()))
    cupy.ndarray((), "float32", module.get_global("scale"))[...] = 3
    for dtype, name in kernels.items():
        values = sample(dtype, 50)
        data = cupy.array(values)
        module.get_function(name)((1,), (50,), (data,))
        assert_same(data, values * 3)


@checks.add
def generated_kernels() -> None:
    @cupy.fuse()
    def fused(x: Any, y: Any) -> Any:
        return cupy.sum((x - y) ** 2, axis=1)

    @cupyx.jit.rawkernel()
    def doubled(data: Any) -> None:
        data[cupyx.jit.threadIdx.x] *= 2

    a, b = sample("float32", 20, 30), sample("float32", 20, 30)
    x, y = cupy.array(a), cupy.array(b)
    assert_same(cupy.ElementwiseKernel("T x, T y", "T z", "z = x * y + 1")(x, y), a * b + 1)
    norm = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0")
    assert_same(norm(x, axis=0), np.linalg.norm(a, axis=0))
    assert_same(fused(x, y), ((a - b) ** 2).sum(axis=1))
    doubled[1, 30](x[0])
    assert_same(x[0], a[0] * 2)


@checks.add
def streams_and_graphs() -> None:
    data = cupy.zeros(1000, "int32")
    with cupy.cuda.Stream() as stream:
        data += 1
        stream.begin_capture()
        data += 1
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
        stream.record().synchronize()
    assert_same(data, np.full(1000, 4, "int32"))


if __name__ == "__main__":
    sys.exit(checks.main())
