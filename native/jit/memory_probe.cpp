#include "jit/memory_probe.h"

#include <sys/uio.h>

#include <cstring>

#include "jit/client.h"

namespace pobi::jit {
namespace {

constexpr uintptr_t kSmallestPage = 4096;
constexpr int kPagesPerCall = 256;

uintptr_t next_page(uintptr_t address) { return (address | (kSmallestPage - 1)) + 1; }

}  // namespace

MemoryProbe::MemoryProbe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
    throw Error(ErrorKind::kCompilerUnavailable, "cannot examine a module: " + describe_errno(errno) + ".");
  }
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
}

bool MemoryProbe::can_read(const char* start, uint64_t size) {
  uintptr_t address = reinterpret_cast<uintptr_t>(start);
  uintptr_t end;
  if (__builtin_add_overflow(address, size, &end) || end > UINTPTR_MAX - kSmallestPage) return false;
  while (address < end) {
    iovec samples[kPagesPerCall];  // one byte of each page
    int count = 0;
    for (; count < kPagesPerCall && address < end; address = next_page(address)) {
      samples[count++] = {reinterpret_cast<void*>(address), 1};
    }
    const ssize_t written = writev(write_end_.get(), samples, count);
    char discarded[kPagesPerCall];
    if (written > 0) read_exactly(read_end_.get(), discarded, written);
    if (written != count) return false;
  }
  return true;
}

bool MemoryProbe::starts_with(const char* start, std::string_view prefix) {
  for (size_t i = 0; i < prefix.size(); ++i) {
    const bool enters_page = i == 0 || reinterpret_cast<uintptr_t>(start + i) % kSmallestPage == 0;
    if ((enters_page && !can_read(start + i, 1)) || start[i] != prefix[i]) return false;
  }
  return true;
}

std::optional<std::string_view> MemoryProbe::c_string(const char* start) {
  for (const char* position = start; can_read(position, 1);) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(position);
    const size_t rest_of_page = next_page(address) - address;
    const size_t length = strnlen(position, rest_of_page);
    position += length;
    if (length < rest_of_page) return std::string_view(start, position - start);
  }
  return std::nullopt;
}

}  // namespace pobi::jit
