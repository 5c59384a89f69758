// The processes that use a device.
#include <unistd.h>

#include "api/nvml/library.h"
#include "core/platform.h"
#include "core/users.h"

namespace pobi::nvml {
namespace {

constexpr unsigned long long kUnknownSize = NVML_VALUE_NOT_AVAILABLE;
constexpr unsigned kNoInstance = NVML_VALUE_NOT_AVAILABLE;

// Only this process's own figure is known.
unsigned long long memory_used_by(pid_t process, const DeviceInfo& info) {
  const Platform* own = process == getpid() ? platform_if_ready() : nullptr;
  const std::optional<int> ordinal = own ? own->ordinal_of(info.number) : std::nullopt;
  return ordinal ? own->slot(*ordinal).device().used_memory() : kUnknownSize;
}

template <class Entry>
void list_processes(nvmlDevice_t device, unsigned* count, Entry* entries, Entry blank) {
  const DeviceInfo info = info_of(device);
  require(entries || *count == 0);
  const std::vector<pid_t> users = users_of(info);
  const unsigned room = std::exchange(*count, users.size());
  refuse_unless(users.size() <= room, NVML_ERROR_INSUFFICIENT_SIZE);
  for (pid_t process : users) {
    *entries = blank;
    entries->pid = process;
    entries->usedGpuMemory = memory_used_by(process, info);
    ++entries;
  }
}

}  // namespace

void nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                          nvmlProcessInfo_v1_t* entries) {
  list_processes(device, count, entries, {});
}

void nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned* count,
                                             nvmlProcessInfo_v2_t* entries) {
  list_processes(device, count, entries, {0, 0, kNoInstance, kNoInstance});
}

// There are none, and no clients of MPS either.
void nvmlDeviceGetGraphicsRunningProcesses(nvmlDevice_t device, unsigned* count, nvmlProcessInfo_v1_t*) {
  index_of(device);
  *count = 0;
}

}  // namespace pobi::nvml
