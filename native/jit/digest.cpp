#include "jit/digest.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "jit/wire.h"

namespace pobi::jit {
namespace {

using State = std::array<uint64_t, 8>;

constexpr size_t kBlockSize = 128;
constexpr int kRounds = 12;

constexpr State kInitial = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                            0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

// The order in which each round takes a block's words.
constexpr uint8_t kSchedule[10][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
};

constexpr uint64_t rotate_right(uint64_t word, int count) { return word >> count | word << (64 - count); }

[[gnu::always_inline]] inline void mix(uint64_t& a, uint64_t& b, uint64_t& c, uint64_t& d, uint64_t first,
                                       uint64_t second) {
  a += b + first;
  d = rotate_right(d ^ a, 32);
  c += d;
  b = rotate_right(b ^ c, 24);
  a += b + second;
  d = rotate_right(d ^ a, 16);
  c += d;
  b = rotate_right(b ^ c, 63);
}

// `total` counts the bytes up to the end of this block, without padding.
void absorb(State& state, const char* block, uint64_t total, bool is_last) {
  const auto words = load_unaligned<std::array<uint64_t, 16>>(block);
  uint64_t grid[4][4];
  std::memcpy(&grid[0], state.data(), sizeof state);
  std::memcpy(&grid[2], kInitial.data(), sizeof kInitial);
  grid[3][0] ^= total;
  if (is_last) grid[3][2] = ~grid[3][2];

  // Unrolled, every subscript is a constant and the grid lives in registers.
#pragma GCC unroll 12
  for (int round = 0; round < kRounds; ++round) {
    const uint8_t* order = kSchedule[round % 10];
#pragma GCC unroll 8
    for (int step = 0; step < 8; ++step) {
      const int slant = step / 4;  // four columns, then four diagonals
      mix(grid[0][step % 4], grid[1][(step + slant) % 4], grid[2][(step + 2 * slant) % 4],
          grid[3][(step + 3 * slant) % 4], words[order[2 * step]], words[order[2 * step + 1]]);
    }
  }
  for (int i = 0; i < 8; ++i) state[i] ^= grid[i / 4][i % 4] ^ grid[2 + i / 4][i % 4];
}

}  // namespace

std::string digest(std::string_view data) {
  State state = kInitial;
  state[0] ^= 0x01010000 | kDigestSize;  // the parameters: sequential, with no key
  size_t done = 0;
  for (; data.size() - done > kBlockSize; done += kBlockSize) {
    absorb(state, data.data() + done, done + kBlockSize, false);
  }
  char last[kBlockSize] = {};
  std::copy(data.begin() + done, data.end(), last);
  absorb(state, last, data.size(), true);
  return std::string(bytes_of(state).substr(0, kDigestSize));
}

}  // namespace pobi::jit
