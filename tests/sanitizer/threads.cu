// Races in shared memory and deadlocks, and their correct twins.
#include "cases.h"

constexpr unsigned kAll = 0xffffffff;

__global__ void neighbours(int* out, int skip_first, int skip_second, int distance) {
  __shared__ int slots[64];
  for (int round = 1; round < 3; ++round) {
    slots[threadIdx.x] = round;  // @fill
    if (!skip_first) __syncthreads();
    out[threadIdx.x] += slots[(threadIdx.x + distance) % 64];  // @take
    if (!skip_second) __syncthreads();
  }
}
CASE(no_barrier_after_write) { neighbours<<<1, 64>>>(zeroed(64), bug, 0, 32); }
CASE(no_barrier_after_read) { neighbours<<<1, 64>>>(zeroed(64), 0, bug, 32); }

// All may store one value, and each may read it back at once.
__global__ void one_slot(int* out, int differ) {
  __shared__ int slots[2];
  slots[out[0]] = differ ? threadIdx.x / 32 : 5;  // @one_slot
  out[1 + threadIdx.x] = slots[out[65]];
}
CASE(different_values) { one_slot<<<1, 64>>>(zeroed(66), bug); }

__global__ void bytes(int* out, int whole_word) {
  __shared__ __align__(4) char parts[64];
  parts[threadIdx.x] = threadIdx.x;  // @byte
  asm volatile("" ::: "memory");
  if (whole_word && threadIdx.x == 63) *out = *(int*)parts;  // @word
  __syncthreads();
  out[1 + threadIdx.x] = parts[63 - threadIdx.x];
}
CASE(parts_of_a_word) { bytes<<<1, 64>>>(zeroed(65), bug); }

// Each half of the warp meets by itself.
__global__ void halves(int* out, int partner) {
  __shared__ int slots[32];
  slots[threadIdx.x] = threadIdx.x;  // @half_fill
  __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = slots[threadIdx.x ^ partner];  // @half_take
}
CASE(outside_the_mask) { halves<<<1, 32>>>(zeroed(32), bug ? 16 : 8); }

__global__ void lockstep(int* out, int unsynchronised) {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = sums[threadIdx.x + 32] = 1;
  __syncthreads();
  for (int step = 16; step > 0; step /= 2) {
    int sum = sums[threadIdx.x] + sums[threadIdx.x + step];  // @lockstep_read
    if (!unsynchronised) __syncwarp();
    sums[threadIdx.x] = sum;  // @lockstep_write
    if (!unsynchronised) __syncwarp();
  }
  if (threadIdx.x == 0) *out = sums[0];
}
CASE(old_lockstep_code) { lockstep<<<1, 32>>>(zeroed(1), bug); }

__global__ void histogram(int* out, int skip_barrier) {
  __shared__ int bins[4];
  if (threadIdx.x < 4) bins[threadIdx.x] = 0;  // @clear
  if (!skip_barrier) __syncthreads();
  atomicAdd(&bins[threadIdx.x % 4], 1);  // @count
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x % 4];
}
CASE(atomics_before_clearing) { histogram<<<2, 96>>>(zeroed(96), bug); }

// Thread 1 writes, thread 0 passes that on with a flag, and the other warp reads.
__global__ void message(int* out, int skip_fence) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
    if (threadIdx.x == 1) data = *out;  // @send
    __syncwarp();
    if (!skip_fence) __threadfence_block();
    if (threadIdx.x == 0) ready = 1;
  } else {
    while (!ready) continue;
    __threadfence_block();
    out[threadIdx.x] = data;  // @receive
  }
}
CASE(flag_without_fence) { message<<<1, 64>>>(zeroed(64), bug); }

__global__ void locked(int* lock, int skip_lock) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  while (!skip_lock && atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  total += threadIdx.x + 1;  // @total
  __threadfence();
  if (!skip_lock) atomicExch(lock, 0);
  __syncthreads();
  lock[1] = total;
}
CASE(no_lock) { locked<<<2, 64>>>(zeroed(2), bug); }

__global__ void named(int* out, int early, int expected) {
  __shared__ int slots[32];
  if (threadIdx.x < 32) {
    if (early) asm volatile("bar.arrive 1, %0;" ::"r"(expected) : "memory");
    slots[threadIdx.x] = 1;  // @produce
    if (!early) asm volatile("bar.arrive 1, %0;" ::"r"(expected) : "memory");
  } else if (threadIdx.x < 64) {
    asm volatile("bar.sync 1, %0;" ::"r"(expected) : "memory");  // @named_wait
    out[threadIdx.x] = slots[threadIdx.x - 32];                  // @consume
  }
}
__global__ void numbered(int other) {
  if (threadIdx.x < 32 || !other) {
    asm volatile("bar.sync 1, 64;" ::: "memory");  // @first_number
  } else {
    asm volatile("bar.sync 2, 64;" ::: "memory");
  }
}

__global__ void uncounted(int* out, int bug) {
  __shared__ int slots[64];
  slots[threadIdx.x] = threadIdx.x;
  if (threadIdx.x >= 32 || !bug) {
    asm volatile("bar.sync 1;" ::: "memory");  // @uncounted
  } else {
    __syncthreads();  // @number_zero
  }
  out[threadIdx.x] = slots[63 - threadIdx.x];
}

CASE(uncounted_barriers_differ) { uncounted<<<1, 64>>>(zeroed(64), bug); }
CASE(named_barriers_differ) { numbered<<<1, 64>>>(bug); }
CASE(arrival_before_write) { named<<<1, 96>>>(zeroed(64), bug, 64); }
CASE(named_barrier_never_fills) { named<<<1, 96>>>(zeroed(64), 0, bug ? 96 : 64); }

__global__ void phases(int* out, int expected) {
  __shared__ int slots[64];
  __shared__ unsigned long long barrier;
  unsigned address = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(expected) : "memory");
  __syncthreads();
  slots[threadIdx.x] = 1;
  unsigned long long state;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(address) : "memory");
  // The growing sleep must not pass for progress.
  for (unsigned done = 0, sleep = 1; !done; __nanosleep(++sleep)) {
    // clang-format off
    asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }" : "=r"(done) : "r"(address), "l"(state) : "memory");  // @phase_wait
    // clang-format on
  }
  out[threadIdx.x] = slots[63 - threadIdx.x];
}
CASE(mbarrier_never_fills) { phases<<<1, 64>>>(zeroed(64), 64 + bug); }

__global__ void split(int* out, int first_group) {
  if (threadIdx.x >= 60) return;
  if (threadIdx.x < first_group) {
    out[threadIdx.x] = 1;
    __syncthreads();  // @one_barrier
    atomicAdd(out, 1);
  } else {
    atomicMax(out, 2);
    __syncthreads();  // @other_barrier
    out[threadIdx.x] = 3;
  }
}
CASE(different_barriers) { split<<<1, 64>>>(zeroed(64), bug ? 40 : 64); }

// A barrier that is not `.aligned` may be reached at several places.
__global__ void split_legally(int* out) {
  if (threadIdx.x < 40) {
    asm volatile("barrier.sync 0; // one" ::: "memory");
    atomicAdd(out, 1);
  } else {
    asm volatile("barrier.sync 0; // other" ::: "memory");
  }
}
CASE(unaligned_barriers) { split_legally<<<1, 64>>>(zeroed(1)); }

__global__ void too_wide(int* out, unsigned mask) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_sync(mask, threadIdx.x, 0);  // @shuffle
  __syncthreads();                                                             // @after_shuffle
  out[32 + threadIdx.x] = 1;
}
CASE(mask_too_wide) { too_wide<<<1, 32>>>(zeroed(64), bug ? kAll : 0xffff); }

__global__ void wait_for_flag(int* out, int sends, int tries) {
  __shared__ volatile int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    // Neither a wait that gives up, nor a thread that works for long, is stuck.
    for (int left = tries; left > 0 && !flag; --left) continue;
    if (sends) flag = 1;
  } else if (threadIdx.x == 0) {
    while (!flag) continue;  // @poll
  }
  __syncthreads();  // @after_poll
  *out = 1;
}
CASE(flag_never_set) { wait_for_flag<<<1, 64>>>(zeroed(1), !bug, 50000); }
