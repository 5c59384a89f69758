// Integer and SIMD intrinsics, atomics and cache hints, against plain arithmetic on the host.
#include <algorithm>
#include <random>
#include <vector>

#include "check.h"

using u64 = unsigned long long;
using i64 = long long;

template <class Element, class Operation>
unsigned packed(unsigned a, unsigned b, Operation operation) {
  Element x[4 / sizeof(Element)], y[4 / sizeof(Element)];
  memcpy(x, &a, 4);
  memcpy(y, &b, 4);
  for (size_t i = 0; i < 4 / sizeof(Element); i++) x[i] = operation(x[i], y[i]);
  memcpy(&a, x, 4);
  return a;
}

template <class Operation>
u64 sum_over(int count, Operation term) {
  u64 sum = 0;
  for (int i = 0; i < count; i++) sum += term(i);
  return sum;
}

#define PACKED(Element, result) packed<Element>(a, b, [](int x, int y) { return result; })
#define SUM(count, term) sum_over(count, [=](int i) { return term; })
#define BYTE(word, i) (word >> 8 * (i) & 255)

// nvcc makes video instructions of these, which pobi cannot run yet.
#ifdef __POBI__
#define VIDEO_CASES(ROW)                                        \
  ROW(__vabsss4(a), PACKED(int8_t, std::min(std::abs(x), 127))) \
  ROW(__vabs2(a), PACKED(int16_t, std::abs(x)))                 \
  ROW(__vsadu4(a, b), SUM(4, std::abs(int(BYTE(a, i)) - int(BYTE(b, i)))))
#else
#define VIDEO_CASES(ROW)
#endif

// Each row is what the device computes from a, b, c and their concatenation ab, and what the host expects.
#define CASES(ROW)                                                                              \
  VIDEO_CASES(ROW)                                                                              \
  ROW(__popc(a), SUM(32, a >> i & 1))                                                           \
  ROW(__popcll(ab), SUM(64, ab >> i & 1))                                                       \
  ROW(__clz(a), SUM(32, a >> i == 0))                                                           \
  ROW(__clzll(ab), SUM(64, ab >> i == 0))                                                       \
  ROW(__ffs(a), a ? 1 + SUM(32, a << (31 - i) == 0) : 0)                                        \
  ROW(__ffsll(ab), ab ? 1 + SUM(64, ab << (63 - i) == 0) : 0)                                   \
  ROW(__brev(a), SUM(32, (a >> i & 1) << (31 - i)))                                             \
  ROW(__brevll(ab), SUM(64, (ab >> i & 1) << (63 - i)))                                         \
  ROW(__byte_perm(b, a, c), SUM(4, BYTE(ab, c >> 4 * i & 7) << 8 * i))                          \
  ROW(__mul24(a, b), int(i64(int(a << 8) >> 8) * (int(b << 8) >> 8)))                           \
  ROW(__umul24(a, b), (a & 0xffffff) * (b & 0xffffff))                                          \
  ROW(__mulhi(a, b), i64(int(a)) * int(b) >> 32)                                                \
  ROW(__umulhi(a, b), u64(a) * b >> 32)                                                         \
  ROW(__mul64hi(ab, ~ab), __int128(i64(ab)) * i64(~ab) >> 64)                                   \
  ROW(__umul64hi(ab, ~ab), (unsigned __int128)ab * ~ab >> 64)                                   \
  ROW(__rhadd(a, b), (i64(int(a)) + int(b) + 1) >> 1)                                           \
  ROW(__uhadd(a, b), (u64(a) + b) >> 1)                                                         \
  ROW(__sad(a, b, c), unsigned(std::abs(i64(int(a)) - int(b)) + c))                             \
  ROW(__usad(a, b, c), unsigned(std::abs(i64(a) - b) + c))                                      \
  ROW(__funnelshift_l(b, a, c), ab << c % 32 >> 32)                                             \
  ROW(__funnelshift_r(b, a, c), unsigned(ab >> c % 32))                                         \
  ROW(__funnelshift_lc(b, a, c % 64), ab << std::min(c % 64, 32u) >> 32)                        \
  ROW(__funnelshift_rc(b, a, c % 64), unsigned(ab >> std::min(c % 64, 32u)))                    \
  ROW(__dp4a(a, b, c), unsigned(c + SUM(4, BYTE(a, i) * BYTE(b, i))))                           \
  ROW(__dp4a(int(a), int(b), int(c)), int(c + SUM(4, int8_t(BYTE(a, i)) * int8_t(BYTE(b, i))))) \
  ROW(__dp2a_hi(a, b, c), unsigned(c + SUM(2, uint16_t(a >> 16 * i) * BYTE(b, i + 2))))         \
  ROW(__vadd4(a, b), PACKED(uint8_t, x + y))                                                    \
  ROW(__vsubss4(a, b), PACKED(int8_t, std::clamp(x - y, -128, 127)))                            \
  ROW(__vaddus2(a, b), PACKED(uint16_t, std::min(x + y, 65535)))                                \
  ROW(__vsubus4(a, b), PACKED(uint8_t, std::max(x - y, 0)))                                     \
  ROW(__vavgs4(a, b), PACKED(int8_t, std::lround((x + y) / 2.0)))                               \
  ROW(__vhaddu2(a, b), PACKED(uint16_t, (x + y) / 2))                                           \
  ROW(__vcmplts2(a, b), PACKED(int16_t, x < y ? -1 : 0))                                        \
  ROW(__vsetgeu4(a, b), PACKED(uint8_t, x >= y))                                                \
  ROW(__vimax3_s32_relu(a, b, c), std::max({int(a), int(b), int(c), 0}))                        \
  ROW(__viaddmin_u32(a, b, c), std::min(a + b, c))                                              \
  ROW(__vimin_s16x2_relu(a, b), PACKED(int16_t, std::max(std::min(x, y), 0)))

constexpr int room = 64;

__global__ void evaluate(const uint3* inputs, i64* results) {
  unsigned a = inputs[threadIdx.x].x, b = inputs[threadIdx.x].y, c = inputs[threadIdx.x].z;
  u64 ab = u64(a) << 32 | b;
  results += threadIdx.x * room;
#define STORE(device, host) *results++ = device;
  CASES(STORE)
}

void check_arithmetic() {
  constexpr int count = 256;
  const unsigned edges[] = {0, 1, 0x7fffffff, 0x80000000, 0xffffffff, 0x80807f80, 0x00008000, 32};
  std::mt19937 random(1);
  uint3* inputs = managed<uint3>(count);
  for (int i = 0; i < count; i++) {
    inputs[i] =
        i < 64 ? make_uint3(edges[i / 8], edges[i % 8], random()) : make_uint3(random(), random(), random());
  }
  i64* results = managed<i64>(count * room);
  evaluate<<<1, count>>>(inputs, results);
  synchronize();
  for (int at = 0; at < count; at++) {
    unsigned a = inputs[at].x, b = inputs[at].y, c = inputs[at].z;
    u64 ab = u64(a) << 32 | b;
    const i64* next = results + at * room;
#define COMPARE(device, host) report(__LINE__, #device, at, *next++, host);
    CASES(COMPARE)
  }
}

struct Totals {
  int difference, lowest;
  unsigned highest, ring, countdown, bits, block_sum;
  u64 wide, swapped;
  i64 wide_lowest;
  float sum, exchanged, displaced;
  double precise;
};

__global__ void accumulate(Totals* totals) {
  __shared__ unsigned in_block;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  atomicSub(&totals->difference, i);
  atomicMin_system(&totals->lowest, 5 - i);
  atomicMax_system(&totals->highest, i == 7 ? 0x80000000u : i);
  atomicInc(&totals->ring, 9);
  atomicDec_system(&totals->countdown, 9);
  atomicOr(&totals->bits, 1u << i % 20);
  atomicAdd(&totals->wide, u64(i) << 32);
  atomicMin(&totals->wide_lowest, -(i64(i) << 32));
  atomicAdd(&totals->sum, 0.5f);
  atomicAdd(&totals->displaced, atomicExch(&totals->exchanged, float(i)));
  atomicAdd_system(&totals->precise, 0.25);
  for (u64 seen = 0, old; (old = atomicCAS(&totals->swapped, seen, seen + 3)) != seen;) seen = old;
  atomicAdd_block(&in_block, 2u);
  if (__syncthreads_count(i % 2) == 32 && threadIdx.x == 0) atomicAdd(&totals->block_sum, in_block);
}

void check_atomics() {
  Totals* totals = managed<Totals>();
  accumulate<<<2, 64>>>(totals);
  synchronize();
  const int sum = 127 * 128 / 2;
  EXPECT(totals->difference, -sum);
  EXPECT(totals->lowest, 5 - 127);
  EXPECT(totals->highest, 0x80000000u);
  EXPECT(totals->ring, 128 % 10);
  EXPECT(totals->countdown, 10 - 128 % 10);
  EXPECT(totals->bits, (1 << 20) - 1);
  EXPECT(totals->wide, u64(sum) << 32);
  EXPECT(totals->wide_lowest, -(127ll << 32));
  EXPECT(totals->sum, 64);
  EXPECT(totals->displaced + totals->exchanged, sum);
  EXPECT(totals->precise, 32);
  EXPECT(totals->swapped, 3 * 128);
  EXPECT(totals->block_sum, 2 * 128);
}

struct Record {
  signed char small;
  short2 pair;
  double real;
  int4 quad;
};

__global__ void copy_with_hints(const Record* from, Record* to, unsigned* spaces) {
  __shared__ int shared;
  __stcg(&to->small, __ldcs(&from->small));
  __stwt(&to->pair, __ldg(&from->pair));
  __stcs(&to->real, __ldcv(&from->real));
  __stwb(&to->quad, __ldcg(&from->quad));
  bool returns = __cvta_shared_to_generic(__cvta_generic_to_shared(&shared)) == &shared;
  *spaces = __isGlobal(from) | __isShared(from) << 1 | __isShared(&shared) << 2 | returns << 3;
}

void check_memory() {
  Record* records = managed<Record>(2);
  unsigned* spaces = managed<unsigned>();
  records->small = -3;
  records->pair = make_short2(-4, 5);
  records->real = 6.5;
  records->quad = make_int4(7, 8, 9, -10);
  copy_with_hints<<<1, 1>>>(records, records + 1, spaces);
  synchronize();
  EXPECT(memcmp(records, records + 1, sizeof(Record)), 0);
  EXPECT(*spaces, 0b1101);
}

int main() {
  check_arithmetic();
  check_atomics();
  check_memory();
  return finish();
}
