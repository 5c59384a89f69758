#include "devices/gpu/message_buffer.h"

#include <algorithm>
#include <cstdio>

#include "devices/gpu/messages.h"
#include "devices/gpu/transfers.h"

namespace pobi::gpu {
namespace {

constexpr size_t kLongestText = 64 << 10;

}  // namespace

MessageBuffer::MessageBuffer(Card& card, Queue& queue, size_t capacity)
    : capacity(capacity),
      queue_(queue),
      storage_(card.device_memory.allocate(checked_sum(sizeof(GpuMessages), capacity))) {
  clear(capacity);
}

void MessageBuffer::clear(size_t used) {
  const GpuMessages empty{0, capacity, 0, {}};
  queue_.fill(storage_.get(), sizeof empty + used, 0, 1);
  copy_now(queue_, storage_.get(), &empty, sizeof empty);
}

std::string MessageBuffer::text_at(uint64_t address) {
  const char* start = reinterpret_cast<const char*>(address);
  auto allocation = address_space().find(start);
  if (!allocation) return "";
  std::string text(std::min(allocation->bytes_from(start), kLongestText), '\0');
  copy_now(queue_, text.data(), start, text.size());
  return text.c_str();
}

void MessageBuffer::drain(Services& services) {
  GpuMessages head;
  copy_now(queue_, &head, storage_.get(), sizeof head);
  if (head.used == 0 && head.failures == 0) return;

  std::string records(std::min<uint64_t>(head.used, capacity), '\0');
  if (!records.empty()) {
    copy_now(queue_, records.data(), static_cast<char*>(storage_.get()) + sizeof head, records.size());
    services.print_text(format_records(records));
  }
  if (head.used > capacity) {
    report("kernels printed more than the " + std::to_string(capacity) +
           " bytes that are kept, and the rest is lost; raise that with "
           "cudaDeviceSetLimit(cudaLimitPrintfFifoSize, bytes)");
  }
  for (uint64_t index = 0; index < std::min<uint64_t>(head.failures, kKeptAssertions); ++index) {
    auto read_text = [this](uint64_t address) { return text_at(address); };
    std::fputs(describe_assertion(head.assertions[index], read_text).c_str(), stderr);
  }
  clear(records.size());
}

}  // namespace pobi::gpu
