"""PTX as the CUDA compilers write it, optimised and for debugging."""

import pytest

PROGRAM = """
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

struct Shape { __device__ virtual int area(int side) { return side * side; } };
struct Line : Shape { __device__ int area(int side) override { return side; } };
struct Record { char tag; double weight; short items[3]; };
struct __attribute__((packed)) Link { char tag; const int* target; };

__constant__ int offsets[2] = {1000, 2000};
__device__ Link chosen = {1, &offsets[1]};

__noinline__ __device__ Record bump(Record record, int index) {
  record.items[index] += record.tag + (int)record.weight;
  return record;
}

extern "C" __global__ void k(int* out) {
  int t = threadIdx.x;
  Shape square;
  Line line;
  Shape* shape = t % 2 ? &line : &square;
  Record record = bump({-3, 10.5, {1, 2, 3}}, t % 3);
  int third = cg::tiled_partition<64>(cg::this_thread_block()).shfl(t, 33);
  out[t] = shape->area(t) + record.items[1] + *chosen.target + third;
}
"""


@pytest.mark.parametrize("flags", [["-lineinfo"], ["-G"], ["-arch=sm_120"]], ids=" ".join)
@pytest.mark.sampled(3)
def test_calls_aggregates_initialisers_and_wide_tiles(build_cuda, device, tmp_path, flags):
    ptx = build_cuda(PROGRAM, tmp_path / "program.ptx", "-ptx", *flags).read_bytes()
    expected = [(t if t % 2 else t * t) + (9 if t % 3 == 1 else 2) + 2000 + 33 for t in range(64)]
    assert device.run(ptx, 64, block=64) == expected
