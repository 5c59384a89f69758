#include "jit/identity.h"

#include <sys/stat.h>

#include <mutex>
#include <optional>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include "jit/cache.h"
#include "jit/digest.h"
#include "jit/interpreter.h"
#include "jit/wire.h"
#include "jit/worker.h"

namespace pobi::jit {
namespace {

constexpr uint64_t kAbsent = UINT64_MAX;

bool is_unchanged(const std::string& path, uint64_t size, uint64_t modified) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return size == kAbsent;
  const uint64_t nanoseconds = uint64_t{1'000'000'000} * status.st_mtim.tv_sec + status.st_mtim.tv_nsec;
  return static_cast<uint64_t>(status.st_size) == size && nanoseconds == modified;
}

std::optional<std::string> remembered_version(const std::string& key) {
  const std::optional<std::string> identity = read_cache(key);
  if (!identity) return std::nullopt;
  Reader reader(*identity);
  std::string version(reader.blob());
  if (!files_are_unchanged(reader)) return std::nullopt;
  return version;
}

std::string find_version() {
  const Interpreter python = find_interpreter();
  Request request;
  request.key = digest(Writer().u32(kProtocolVersion).blob(python.path).blob(python.site_folder).take());
  if (std::optional<std::string> version = remembered_version(request.key)) return *version;
  return std::string(Reader(ask_worker(request)).blob());
}

#if defined(__x86_64__)
std::string describe_processor() {
  constexpr uint32_t kSystemSavesVectors = 1u << 27;
  Writer description;
  uint32_t a = 0, b = 0, c = 0, d = 0;
  __get_cpuid(0, &a, &b, &c, &d);
  description.u32(b).u32(c).u32(d);  // the maker
  __get_cpuid(1, &a, &b, &c, &d);
  description.u32(a).u32(c).u32(d);  // `b` says which core this is
  if (c & kSystemSavesVectors) {
    asm("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    description.u32(a);  // the registers that the system has enabled
  }
  constexpr uint32_t kFeatureLeaves[][2] = {{7, 0}, {7, 1}, {0x24, 0}, {0x80000001, 0}};
  for (const auto& [leaf, subleaf] : kFeatureLeaves) {
    if (__get_cpuid_count(leaf, subleaf, &a, &b, &c, &d)) description.u32(a).u32(b).u32(c).u32(d);
  }
  return description.take();
}
#else
std::string describe_processor() {
  return Writer().u64(getauxval(AT_HWCAP)).u64(getauxval(AT_HWCAP2)).take();
}
#endif

}  // namespace

bool files_are_unchanged(Reader& stamps) {
  for (uint32_t files = stamps.u32(); files > 0; --files) {
    const std::string path(stamps.blob());
    const uint64_t size = stamps.u64();
    if (!is_unchanged(path, size, stamps.u64())) return false;
  }
  return true;
}

std::string compiler_version() {
  static std::mutex mutex;
  static const std::string* version = nullptr;  // never freed: kernels may be launched at exit
  const std::lock_guard lock(mutex);
  if (!version) version = new std::string(find_version());
  return *version;
}

const std::string& processor_identity() {
  static const auto* identity = new std::string(describe_processor());
  return *identity;
}

}  // namespace pobi::jit
