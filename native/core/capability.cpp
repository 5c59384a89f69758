#include "core/capability.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>
#include <vector>

#include "core/immortal.h"
#include "core/status.h"
#include "jit/image.h"
#include "jit/system.h"

namespace pobi {
namespace {

constexpr uint32_t kLeastDefault = 80;
constexpr uint32_t kGreatest = 999;

// Each costs a few pages of a file that may have gigabytes.
constexpr size_t kSampledModules = 16;

struct Modules {
  std::mutex mutex;
  std::set<const void*> images;
};

uint32_t parse(const std::string& text) {
  unsigned major = 0;
  unsigned minor = 0;
  char extra;
  if (std::sscanf(text.c_str(), "%2u.%1u%c", &major, &minor, &extra) != 2 || major < 1 || major > 99) {
    throw Error(Status::kInvalidValue,
                "POBI_CAPABILITY is \"" + text + "\"; set it to a compute capability such as 8.0");
  }
  return major * 10 + minor;
}

// The median, since a library may have a few modules that it uses only on the newest GPUs.
uint32_t needed_by_modules() {
  Modules& modules = immortal<Modules>();
  const std::lock_guard lock(modules.mutex);
  const size_t gap = modules.images.size() / kSampledModules + 1;
  std::vector<uint32_t> needs;
  size_t place = 0;
  for (const void* image : modules.images) {
    const uint32_t need = place++ % gap == 0 ? jit::oldest_ptx_in_memory(image) : 0;
    if (need > 0 && need <= kGreatest) needs.push_back(need);
  }
  std::sort(needs.begin(), needs.end());
  return needs.empty() ? 0 : needs[(needs.size() - 1) / 2];
}

}  // namespace

uint32_t chosen_capability() {
  const std::string setting = jit::environment("POBI_CAPABILITY");
  return setting.empty() ? std::max(kLeastDefault, needed_by_modules()) : parse(setting);
}

void count_module(const void* image) {
  Modules& modules = immortal<Modules>();
  const std::lock_guard lock(modules.mutex);
  modules.images.insert(image);
}

void discount_module(const void* image) {
  Modules& modules = immortal<Modules>();
  const std::lock_guard lock(modules.mutex);
  modules.images.erase(image);
}

}  // namespace pobi
