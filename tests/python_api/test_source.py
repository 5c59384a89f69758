import numpy as np
import pytest

import pobi

SOURCE = """
#include <cmath>
#include <cstdint>

__device__ int launches;

template <class T, int Step>
__global__ void count(T* out) { *out = launches += Step; }

namespace shapes {
__global__ void side(float* out, float area, int32_t times) { *out = std::sqrt(area) * times * SCALE; }
}

static __global__ void hidden(int* out) { *out = 9; }

int main() { hidden<<<1, 1>>>(nullptr); }
"""


@pytest.fixture(scope="module")
def module():
    return pobi.load_cuda(SOURCE, options=["-DSCALE=10"], templates=["count<int, 1>", "count<double, 10>"])


def result_of(kernel, dtype, *arguments):
    out = np.zeros(1, dtype)
    kernel.launch(out, *arguments, grid=1, block=1)
    return out[0]


def test_kernels_are_found_by_their_cxx_names(module):
    assert result_of(module.kernel("shapes::side"), np.float32, 9.0, 2) == 60
    assert result_of(module.kernel("hidden"), np.int32) == 9


def test_numbers_take_the_types_of_the_parameters(module):
    assert result_of(module.kernel("shapes::side"), np.float32, 9, 2) == 60
    with pytest.raises(TypeError):
        result_of(module.kernel("shapes::side"), np.float32, 9, 2.5)


def test_instances_of_a_template_share_the_modules_variables(module):
    assert result_of(module.kernel("count<int,1>"), np.int32) == 1
    assert result_of(module.kernel("count<double, 10>"), np.float64) == 11
    with pytest.raises(pobi.PobiError, match=r"templates=\['count<float, 1>'\]"):
        module.kernel("count<float, 1>")


def test_a_file_finds_the_headers_beside_it(tmp_path):
    folder = tmp_path / "我的 kernels"
    folder.mkdir()
    (folder / "error.h").write_text("#define N 5\n")
    source = '#include "error.h"\r\n__global__ void five(int* out) { *out = N; }\r\n'
    (folder / "five.cu").write_text(source, encoding="utf-16")
    assert result_of(pobi.load_file(folder / "five.cu").kernel("five"), np.int32) == 5


def test_a_compile_error_carries_the_log(tmp_path):
    (tmp_path / "bad.cu").write_text("\n__global__ void f() { undeclared(); }")
    with pytest.raises(pobi.PobiError, match=r"^\S*bad\.cu\(2\): error: .*undeclared"):
        pobi.load_file(tmp_path / "bad.cu")


def test_mistakes_are_named(tmp_path):
    with pytest.raises(pobi.PobiError, match="use load_file"):
        pobi.load_cuda("kernel.cu")
    with pytest.raises(pobi.PobiError, match="cannot read"):
        pobi.load_file(tmp_path / "absent.cu")
    with pytest.raises(pobi.PobiError, match="--nonsense"):
        pobi.load_cuda("", options=["--nonsense"])
    with pytest.raises(TypeError, match="list of strings"):
        pobi.load_cuda("", options="-DN=1")
    with pytest.raises(ValueError, match="CUDA source"):
        pobi.load_file("kernel.ptx", options=["-DN=1"])
