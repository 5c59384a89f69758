// Cooperative groups. The host knows each group as a list of threads, and works out its collectives from
// that.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <vector>

#include "check.h"

namespace cg = cooperative_groups;

constexpr int threads = 256;

struct Seen {
  int rank, size, erased_rank, sum, largest, inclusive, exclusive, last, any;
};

__host__ __device__ int value_of(int thread) { return thread * 37 % 101 - 50; }

__device__ int rank_in_any(cg::thread_group group) {
  group.sync();
  return group.thread_rank();
}

// With nvcc, a tile of several warps is no thread_group.
__device__ int rank_in_any(const cg::thread_block_tile<128, cg::thread_block>& tile) {
  return tile.thread_rank();
}

template <class Group>
__device__ void observe(const Group& group, Seen* all) {
  int thread = cg::this_thread_block().thread_rank(), value = value_of(thread);
  Seen& seen = all[thread];
  seen.rank = group.thread_rank();
  seen.size = group.size();
  seen.erased_rank = rank_in_any(group);
  seen.sum = cg::reduce(group, value, cg::plus<int>());
  seen.largest = cg::reduce(group, double(value), cg::greater<double>());
  seen.inclusive = cg::inclusive_scan(group, value);
  seen.exclusive = cg::exclusive_scan(group, value);
  seen.last = group.shfl(value, group.size() - 1);
  seen.any = group.any(value == 50) != 0;
}

template <unsigned size>
__global__ void tiles(Seen* seen) {
  observe(cg::tiled_partition<size>(cg::this_thread_block()), seen);
}

// The parts of a warp's threads with one remainder by three, cut again into fours.
__global__ void labelled(Seen* seen) {
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  observe(cg::tiled_partition(cg::labeled_partition(warp, int(block.thread_rank() % 3)), 4), seen);
}

__global__ void halves(Seen* seen) {
  cg::thread_block block = cg::this_thread_block();
  observe(cg::binary_partition(cg::tiled_partition<16>(block), value_of(block.thread_rank()) < 0), seen);
}

// Threads with equal keys form a group.
template <class Key>
void check(void (*kernel)(Seen*), Key key_of) {
  Seen* all = managed<Seen>(threads);
  kernel<<<1, dim3(16, 4, 4)>>>(all);
  synchronize();
  for (int thread = 0; thread < threads; thread++) {
    Seen expected = {};
    expected.largest = -1000;
    for (int other = 0; other < threads; other++) {
      if (key_of(other) != key_of(thread)) continue;
      if (other == thread) expected.rank = expected.size, expected.exclusive = expected.sum;
      expected.size++;
      expected.last = value_of(other);
      expected.sum += expected.last;
      expected.largest = std::max(expected.largest, expected.last);
      expected.any |= expected.last == 50;
    }
    EXPECT_AT(thread, all[thread].rank, expected.rank);
    EXPECT_AT(thread, all[thread].erased_rank, expected.rank);
    EXPECT_AT(thread, all[thread].size, expected.size);
    EXPECT_AT(thread, all[thread].sum, expected.sum);
    EXPECT_AT(thread, all[thread].largest, expected.largest);
    EXPECT_AT(thread, all[thread].exclusive, expected.exclusive);
    EXPECT_AT(thread, all[thread].inclusive, expected.exclusive + value_of(thread));
    EXPECT_AT(thread, all[thread].last, expected.last);
    EXPECT_AT(thread, all[thread].any, expected.any);
  }
}

__global__ void reverse_twice(const int* from, int2* to) {
  __shared__ int by_group[threads], by_thread[threads];
  cg::thread_block block = cg::this_thread_block();
  int i = cg::this_grid().thread_rank();
  __pipeline_memcpy_async(&by_thread[i], &from[i], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cg::memcpy_async(block, by_group, from, sizeof by_group);
  cg::wait(block);
  to[i] = make_int2(by_group[threads - 1 - i], by_thread[threads - 1 - i]);
}

void check_copies() {
  int* from = managed<int>(threads);
  int2* to = managed<int2>(threads);
  for (int i = 0; i < threads; i++) from[i] = value_of(i);
  reverse_twice<<<1, threads>>>(from, to);
  synchronize();
  for (int i = 0; i < threads; i++) {
    EXPECT_AT(i, to[i].x, from[threads - 1 - i]);
    EXPECT_AT(i, to[i].y, from[threads - 1 - i]);
  }
}

int main() {
  check(tiles<8>, [](int thread) { return thread / 8; });
  check(tiles<32>, [](int thread) { return thread / 32; });
  check(tiles<128>, [](int thread) { return thread / 128; });
  check(labelled, [](int thread) { return thread / 32 * 100 + thread % 3 * 10 + thread % 32 / 3 / 4; });
  check(halves, [](int thread) { return thread / 16 * 2 + (value_of(thread) < 0); });
#ifdef __POBI__  // nvcc makes cp.async of these, which pobi cannot run yet
  check_copies();
#endif
  return finish();
}
