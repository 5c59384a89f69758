#include "libs/common/host.h"

#include "core/device.h"
#include "core/virtual_memory.h"
#include "devices/cpu/faults.h"
#include "jit/client.h"

namespace pobi::libs {
namespace {

constexpr double kLeastSharedWork = 50'000;
constexpr size_t kPage = 4096;

thread_local bool in_split = false;

void touch(volatile char* byte, bool writes) {
  writes ? __atomic_fetch_or(byte, 0, __ATOMIC_RELAXED) : __atomic_load_n(byte, __ATOMIC_RELAXED);
}

void touch_pages(char* first, size_t size, bool writes) {
  for (size_t offset = 0; offset < size; offset += kPage) touch(first + offset, writes);
  touch(first + size - 1, writes);
}

bool is_in_one_allocation(char* first, size_t span, bool writes) {
  const auto allocation = address_space().find(first);
  return allocation && span <= allocation->bytes_from(first) &&
         !lacks_access(first, span, writes ? Access::kReadWrite : Access::kRead);
}

// OpenBLAS cannot survive a fault, so an operand that might cause one is tried first.
void probe(char* first, size_t span, const Layout& layout, size_t element_size, bool writes) {
  const bool is_whole = is_in_one_allocation(first, span, writes);
  if (!is_whole && jit::sanitizing() && address_space().find(first)) {
    throw Error(Status::kIllegalAddress, "an operand runs past the end of its allocation");
  }
  const size_t pitch = layout.leading * element_size;
  const auto fault = cpu::catch_fault([&] {
    touch(first, writes);
    touch(first + span - 1, writes);
    if (is_whole) return;
    if (pitch <= kPage) return touch_pages(first, span, writes);
    for (Index column = 0; column < layout.columns; ++column) {
      touch_pages(first + column * pitch, layout.rows * element_size, writes);
    }
  });
  if (fault) throw Error(Status::kIllegalAddress, "an operand needs " + fault->describe());
}

size_t span_of(const Layout& layout, size_t element_size) {
  const __int128 elements = __int128{layout.columns - 1} * layout.leading + layout.rows;
  if (layout.leading < 0 || elements > PTRDIFF_MAX / element_size) {
    throw Error(Status::kIllegalAddress, "an operand is larger than memory");
  }
  return elements * element_size;
}

}  // namespace

Array Host::view(Array array, Layout layout, bool reads, bool writes) {
  return {view(array.data, size_of(array.type), layout, reads, writes), array.type};
}

void* Host::view(const void* data, size_t element_size, Layout layout, bool reads, bool writes) {
  char* const base = static_cast<char*>(const_cast<void*>(data));
  if (layout.is_empty()) return base;
  if (!base) throw Error(Status::kIllegalAddress, "an operand is a null pointer");
  const size_t span = span_of(layout, element_size);
  if (!stages_) {
    probe(base, span, layout, element_size, writes);
    return base;
  }
  char* const copy = buffers_.emplace_back(new char[span]).get();
  if (reads) device_.run(Copy{{copy}, {base}, {span}});
  if (!writes) return copy;

  // What lies between the columns may belong to work in another stream.
  const size_t pitch = layout.leading * element_size;
  const Extent columns{layout.rows * element_size, size_t(layout.columns)};
  results_.push_back({{base, pitch}, {copy, pitch}, layout.leading > layout.rows ? columns : Extent{span}});
  return copy;
}

Complex<double> Host::value(const Scalar& scalar) {
  if (scalar.argument.address) return load_number(read(Array(scalar.argument.address, scalar.type), 1));
  const auto room = scalar.argument.load<Complex<double>>();
  return load_number({&room, scalar.type});
}

void Host::split(Index count, double work, const std::function<void(Index, Index)>& body) {
  if (count <= 0) return;
  if (in_split) return body(0, count);
  struct Reset {
    ~Reset() { in_split = false; }
  } reset;
  const bool is_shared = work >= kLeastSharedWork;
  crew_.split(is_shared ? count : 1, [&](uint64_t begin, uint64_t end) {
    in_split = true;
    is_shared ? body(begin, end) : body(0, count);
    in_split = false;
  });
}

bool Host::is_in_split() { return in_split; }

void Host::finish() {
  for (const Copy& result : results_) device_.run(result);
}

}  // namespace pobi::libs
