"""`pobi run --sanitize` and POBI_SANITIZE."""

import re

import pytest

from tests.support.programs import pobi, pobi_nvcc, run

OVERRUN = """#include <cstdio>
__global__ void fill(int* data) {
  data[threadIdx.x] = 1;
}
int main() {
  int* data;
  if (cudaMalloc(&data, 31 * sizeof(int)) != cudaSuccess) return 2;
  fill<<<1, 32>>>(data);
  cudaDeviceSynchronize();
  printf("done");
}
"""


@pytest.fixture(scope="module")
def without_lines(tmp_path_factory):
    return pobi_nvcc(OVERRUN, tmp_path_factory.mktemp("overrun") / "overrun")


def test_source_file_is_built_with_line_information(tmp_path):
    source = tmp_path / "越界 test.cu"
    source.write_text(OVERRUN)
    result = pobi("run", "--sanitize", source)
    assert (result.returncode, result.stdout) == (66, "done")
    assert "越界 test.cu:3, in kernel fill(int*)" in result.stderr
    assert "-lineinfo" not in result.stderr


def test_checked_and_plain_code_share_a_cache(without_lines):
    for setting, status in (("0", 0), ("1", 66), ("", 0), ("1", 66)):
        result = run(without_lines, env={"POBI_SANITIZE": setting})
        assert (result.returncode, bool(result.stderr)) == (status, bool(status))


def test_report_without_line_information_says_how_to_get_it(without_lines):
    result = run(without_lines, env={"POBI_SANITIZE": 1})
    assert re.search(r"at PTX line \d+, in kernel fill", result.stderr)
    assert "build with -lineinfo" in result.stderr


def test_unknown_setting_is_refused(without_lines):
    setting = {"POBI_SANITIZE": "yes"}
    for result in (run(without_lines, env=setting), pobi("run", "--", "true", env=setting)):
        assert result.returncode != 0
        assert "POBI_SANITIZE is" in result.stderr
