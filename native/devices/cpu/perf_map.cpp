#include "devices/cpu/perf_map.h"

#include <sys/stat.h>

#include <cstdio>

#include "core/status.h"
#include "jit/system.h"

namespace pobi::cpu {

void add_to_perf_map(const void* code, size_t size, const std::string& kernel, const char* remark) {
  if (jit::environment("POBI_PERF_MAP") != "1") return;
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const jit::Descriptor file(open(path.c_str(), flags, 0600));
  // Anyone may have made a file of that name.
  struct stat status;
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
    return report("cannot write " + path + "; remove it, or unset POBI_PERF_MAP");
  }
  dprintf(file.get(), "%zx %zx %s%s\n", reinterpret_cast<size_t>(code), size, demangle(kernel).c_str(),
          remark);
}

}  // namespace pobi::cpu
