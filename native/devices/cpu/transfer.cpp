#include "devices/cpu/transfer.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/faults.h"

namespace pobi::cpu {
namespace {

constexpr size_t kLeastShared = 1 << 20;
constexpr size_t kPieceSize = 64 << 10;

// Cuts the bytes of an extent into pieces, and calls `action(row, offset, size)` on runs of them.
template <class Action>
class PieceJob final : public Job {
 public:
  PieceJob(const Extent& extent, Action action, uint32_t threads)
      : Job((extent.width * extent.rows() + kPieceSize - 1) / kPieceSize, UINT64_MAX, threads),
        width_(extent.width),
        total_(extent.width * extent.rows()),
        action_(action) {}

  void work(uint32_t) noexcept override {
    while (auto chunk = claim()) cover(chunk->begin * kPieceSize, std::min(chunk->end * kPieceSize, total_));
  }

  void cover(size_t begin, size_t end) {
    std::optional<MemoryFault> fault = catch_fault([=] { act_on(begin, end); });
    if (fault && !failed_.exchange(true)) fault_ = *fault;
  }

  void check() const {
    if (failed_) throw Error(Status::kIllegalAddress, "a copy or a fill made " + fault_.describe());
  }

 private:
  void act_on(size_t begin, size_t end) const {
    while (begin < end) {
      size_t offset = begin % width_;
      size_t size = std::min(width_ - offset, end - begin);
      action_(begin / width_, offset, size);
      begin += size;
    }
  }

  const size_t width_;
  const size_t total_;
  const Action action_;
  std::atomic<bool> failed_{false};
  MemoryFault fault_;
};

template <class Action>
void for_each_run(const Extent& extent, Workers& workers, bool may_split, Action action) {
  claim_fault_signals();
  PieceJob job(extent, action, workers.threads());
  size_t total = extent.width * extent.rows();
  if (may_split && total >= kLeastShared && workers.threads() > 1) {
    workers.share(job);
    job.work(0);
    workers.finish(job);
  } else {
    job.cover(0, total);
  }
  job.check();
}

template <class Element>
void fill_elements(char* to, size_t size, uint32_t value) {
  std::fill_n(reinterpret_cast<Element*>(to), size / sizeof(Element), static_cast<Element>(value));
}

}  // namespace

void run_copy(const Copy& copy, Workers& workers) {
  const Extent& extent = copy.extent;
  // CUDA leaves overlapping copies undefined, but programs shift arrays this way.
  bool overlaps = extent.rows() == 1 && copy.to.base < copy.from.base + extent.width &&
                  copy.from.base < copy.to.base + extent.width;
  for_each_run(extent, workers, !overlaps, [&](size_t row, size_t offset, size_t size) {
    std::memmove(copy.to.row(row, extent) + offset, copy.from.row(row, extent) + offset, size);
  });
}

void run_fill(const Fill& fill, Workers& workers) {
  for_each_run(fill.extent, workers, true, [&](size_t row, size_t offset, size_t size) {
    char* to = fill.to.row(row, fill.extent) + offset;
    if (fill.element_size == 1 || fill.value == 0) {
      std::memset(to, static_cast<uint8_t>(fill.value), size);
    } else if (fill.element_size == 2) {
      fill_elements<uint16_t>(to, size, fill.value);
    } else {
      fill_elements<uint32_t>(to, size, fill.value);
    }
  });
}

}  // namespace pobi::cpu
