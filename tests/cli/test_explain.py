"""`pobi explain`"""

import re

import pytest

from tests.support.programs import pobi, pobi_nvcc

SOURCE = r"""
__global__ void plain(float* out, const float* in) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void columns(float* out, const float* in, int pitch, int rows) {
  float sum = 0;
  for (int row = 0; row < rows; ++row) {
    sum += in[threadIdx.x * pitch + row];  // strided
    __syncthreads();
  }
  atomicAdd(out, sum);  // atomic
}

__global__ void locked(int* lock, int* out) {
  while (atomicCAS(lock, 0, 1) != 0) continue;  // waits
  ++*out;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void lists(float* out, const float* in, const int* starts, const int* items) {
  float sum = 0;
  for (int at = starts[threadIdx.x]; at < starts[threadIdx.x + 1]; ++at) sum += in[items[at]];  // walks
  out[threadIdx.x] = sum;
}

__global__ void own(int* data) {
  int counts[16] = {};
  for (int each = 0; each < 50; ++each) ++counts[data[each * 64 + threadIdx.x] & 15];  // local
  data[threadIdx.x] = counts[data[0] & 15];
}

int main() {
  float* data;
  cudaMalloc(&data, 4096);
  columns<<<1, 64>>>(data, data + 16, 1, 100);
  return cudaDeviceSynchronize();
}
"""


def line_of(comment):
    return next(
        number for number, line in enumerate(SOURCE.splitlines(), 1) if line.endswith(f"// {comment}")
    )


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return pobi_nvcc(SOURCE, tmp_path_factory.mktemp("explain") / "app", "-lineinfo")


def test_each_cost_is_given_with_its_line_and_a_remedy(program):
    result = pobi("explain", program, "--block", "64")
    assert (result.returncode, result.stderr) == (0, "")
    plain, columns, locked, _, _ = result.stdout.strip().split("\n\n")
    assert "No cause was found" in plain
    assert "in blocks of 64 x 1 x 1, with any arguments" in columns
    assert f"app.cu:{line_of('strided')}, 1 loop(s) deep" in columns.splitlines()[2]
    assert "a gather" in columns.splitlines()[2]
    assert f"app.cu:{line_of('atomic')}: an atomic operation" in columns
    assert "Try: Let `threadIdx.x` walk along memory" in columns
    assert f"app.cu:{line_of('waits')}: a wait that only some threads" in locked
    assert "in the general mode" in locked.splitlines()[1]


def test_a_kernel_that_is_not_vectorised_is_told_why(program):
    text = pobi("explain", program, "--kernel", "lists", "--kernel", "own").stdout
    assert "It runs one thread at a time" in text
    assert re.search(rf"app.cu:{line_of('walks')}, 1 loop.*: a gather", text)
    assert re.search(rf"app.cu:{line_of('local')}.*: an access to a thread's own array", text)


def test_a_trace_gives_the_block_and_the_arguments(program, tmp_path):
    assert pobi("run", "--device=cpu", "--trace", tmp_path / "trace", "--", program).returncode == 0
    result = pobi("explain", tmp_path / "trace")
    assert "in blocks of 64 x 1 x 1, with its arguments known" in result.stdout
    assert "a barrier" in result.stdout and "a gather" not in result.stdout


def test_bad_input_is_refused_with_a_remedy(program, tmp_path):
    for arguments, remedy in [
        ([program.with_name("app.cu")], "Build it first"),
        ([program, "--kernel", "absent"], "there is no kernel 'absent'"),
        ([tmp_path], "trace"),
    ]:
        result = pobi("explain", *arguments)
        assert result.returncode == 1 and remedy in result.stderr and "Traceback" not in result.stderr
