"""A kernel that runs for long is compiled again for its arguments, and must still serve all others."""

import re

import pytest

from tests.support.programs import pobi_nvcc, run_on_pobi

# Each argument is STRIDE:BLOCKS, for one launch, or `until`, which launches until a version has been loaded.
PROGRAM = r"""
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>

struct Layout {
  bool adds;  // the padding after it is different in each launch
  int stride;
};

__global__ void walk(int* out, const int* in, Layout layout, int count, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = layout.adds ? in[i * layout.stride] + step : 0;
}

constexpr int kWords = 1 << 17;
int *in, *out, step;

bool launch(int stride, int blocks) {
  Layout layout;
  memset(&layout, ++step, sizeof layout);
  layout.adds = true;
  layout.stride = stride;
  const int count = blocks * 64 - 5;
  out[count] = -1;
  walk<<<blocks, 64>>>(out, in, layout, count, step);
  if (cudaDeviceSynchronize() != cudaSuccess) return false;
  for (int i = 0; i < count; ++i) {
    if (out[i] != i * stride + step) return false;
  }
  return out[count] == -1;
}

std::string perf_map() { return "/tmp/perf-" + std::to_string(getpid()) + ".map"; }

std::string loaded() {
  std::stringstream text;
  text << std::ifstream(perf_map()).rdbuf();
  return text.str();
}

int main(int argc, char** argv) {
  cudaMallocManaged(&in, kWords * sizeof(int));
  cudaMallocManaged(&out, kWords * sizeof(int));
  for (int i = 0; i < kWords; ++i) in[i] = i;
  bool is_right = true;
  for (int each = 1; each < argc && is_right; ++each) {
    int stride, blocks;
    if (sscanf(argv[each], "%d:%d", &stride, &blocks) == 2) {
      is_right = launch(stride, blocks);
      continue;
    }
    while (is_right && loaded().find("(specialised)") == std::string::npos) is_right = launch(2, 500);
  }
  printf("%s%s\n", loaded().c_str(), is_right ? "right" : "wrong");
  remove(perf_map().c_str());
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return pobi_nvcc(PROGRAM, tmp_path_factory.mktemp("hot") / "walk")


def count_versions(program, *launches, **settings):
    result = run_on_pobi(program, *launches, env={"POBI_PERF_MAP": 1, "POBI_DEVICE": "cpu", **settings})
    assert (result.stdout.split()[-1], result.stderr) == ("right", "")
    assert re.match(r"[0-9a-f]+ [0-9a-f]+ walk\(int\*, .*\)\n", result.stdout)
    return result.stdout.count("(specialised)")


def test_each_size_and_stride_gets_one_version_whatever_else_changes(program, cold_cache):
    launches = ["1:8", "3:8", "1:9"] * 20
    assert count_versions(program, *launches, POBI_SPECIALIZE="always") == 3


def test_a_hot_kernel_is_specialised_and_the_next_run_needs_no_compiler(program, cold_cache):
    assert count_versions(program, "1:8") == 0
    assert count_versions(program, "until", "2:500", "3:500", "2:499") == 1
    entries = sorted(cold_cache.glob("v1/*"))
    assert count_versions(program, "2:500", "1:8") == 1
    assert count_versions(program, "2:500", POBI_SPECIALIZE="never") == 0
    assert sorted(cold_cache.glob("v1/*")) == entries


def test_a_stride_that_never_repeats_is_left_as_an_argument(program, cold_cache):
    launches = [f"{stride}:1" for stride in range(1, 60)]
    assert count_versions(program, *launches, POBI_SPECIALIZE="always") < 20


@pytest.mark.full
def test_versions_that_a_run_does_not_use_give_way_to_new_ones(program, cold_cache):
    for blocks in (1, 2, 3):
        launches = [f"{stride}:{blocks}" for stride in range(1, 15)]
        count_versions(program, *launches, POBI_SPECIALIZE="always")
    assert count_versions(program, *launches, POBI_SPECIALIZE="always") == 32


def test_an_unknown_setting_is_refused(program):
    result = run_on_pobi(program, "1:8", env={"POBI_SPECIALIZE": "yes", "POBI_DEVICE": "cpu"})
    assert result.stdout.split()[-1] == "wrong"
    assert 'POBI_SPECIALIZE is "yes"' in result.stderr
