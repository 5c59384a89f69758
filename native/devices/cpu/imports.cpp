#include "devices/cpu/imports.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>

#include "core/threads.h"
#include "devices/cpu/allocator.h"
#include "devices/cpu/sanitizer/launch_check.h"

namespace pobi::cpu {
namespace {

thread_local KernelHost* host = nullptr;

const char* text(uint64_t address) { return reinterpret_cast<const char*>(address); }

// Nothing can unwind through a kernel, so the services report lack of memory in their results.
uint64_t print(const uint64_t* args) try {
  return host->services().print(text(args[0]), text(args[1]));
} catch (const std::exception&) {
  return -2;
}

uint64_t report_assertion(const uint64_t* args) try {
  auto number = [args](int position) { return static_cast<unsigned>(args[position]); };
  // A wild pointer must fault here, and not while stderr is locked.
  std::string condition = text(args[0]), file = text(args[1]), function = text(args[3]);
  std::fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
               file.c_str(), number(2), function.c_str(), number(4), number(5), number(6), number(7),
               number(8), number(9), condition.c_str());
  return 0;
} catch (const std::exception&) {
  return 0;
}

// Not the host's heap, which a kernel that overruns its block would spoil.
std::shared_ptr<void> from_kernel_heap(size_t size) {
  constexpr size_t kAlignment = 16;
  static Allocator& heap = *new Allocator(SIZE_MAX, kAlignment);
  return heap.allocate(std::max<size_t>(size, 1));
}

uint64_t allocate(const uint64_t* args) try {
  return reinterpret_cast<uint64_t>(host->services().allocate(args[0], from_kernel_heap));
} catch (const std::exception&) {
  return 0;
}

uint64_t release(const uint64_t* args) {
  host->services().release(reinterpret_cast<void*>(args[0]));
  return 0;
}

uint32_t idle() { return host->idle(); }

}  // namespace

void set_kernel_host(KernelHost* new_host) { host = new_host; }

void* find_service(std::string_view name) {
  if (name == "pobi_printf") return reinterpret_cast<void*>(print);
  if (name == "pobi_assert") return reinterpret_cast<void*>(report_assertion);
  if (name == "pobi_malloc") return reinterpret_cast<void*>(allocate);
  if (name == "pobi_free") return reinterpret_cast<void*>(release);
  if (name == "pobi_clock") return reinterpret_cast<void*>(now_ns);
  if (name == "pobi_idle") return reinterpret_cast<void*>(idle);
  if (name == "pobi_sanitize") return reinterpret_cast<void*>(sanitizer::take_event);
  return nullptr;
}

}  // namespace pobi::cpu
