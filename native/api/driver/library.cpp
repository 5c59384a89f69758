// Initialisation, versions, error texts and finding entry points.
#include <algorithm>
#include <cstring>

#include "api/face.h"
#include "core/thread_state.h"

namespace pobi::driver {

void cuInit(unsigned flags) {
  require(flags == 0);
  initialize();
  platform();
}

void cuDriverGetVersion(int* version) { *version = CUDA_VERSION; }

void cuGetErrorName(CUresult code, const char** name) {
  const ErrorText* error = find_error(driver_errors(), code);
  *name = error ? error->name : nullptr;
  require(error != nullptr);
}

void cuGetErrorString(CUresult code, const char** description) {
  const ErrorText* error = find_error(driver_errors(), code);
  *description = error ? error->description : nullptr;
  require(error != nullptr);
}

void cuGetProcAddress_v2(const char* symbol, void** function, int version, cuuint64_t flags,
                         CUdriverProcAddressQueryResult* result) {
  require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  const std::vector<DriverEntry>& entries = driver_entries();
  auto entry = std::partition_point(entries.begin(), entries.end(), [symbol](const DriverEntry& other) {
    return std::strcmp(other.name, symbol) < 0;
  });
  auto found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  *function = nullptr;
  for (; entry != entries.end() && std::strcmp(entry->name, symbol) == 0; ++entry) {
    found = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    if (entry->since > version) break;
    *function = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? entry->per_thread : entry->legacy;
  }
  if (result) *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : found;
}

void cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t flags) {
  cuGetProcAddress_v2(symbol, function, version, flags, nullptr);
  require(*function != nullptr, Status::kNotFound);
}

// The tables are undocumented, and it is NVIDIA's own runtime that asks for them.
void cuGetExportTable(const void** table, const CUuuid*) {
  *table = nullptr;
  throw Error(
      Status::kNotSupported,
      "cuGetExportTable was called, so this program or one of its libraries holds a copy of NVIDIA's CUDA "
      "runtime that pobi could not replace; start it with `pobi run`, and if it is stripped, relink it "
      "with `-cudart shared` or do not strip it");
}

// No profiler is ever attached, and CUDA defines these to do nothing then.
void cuProfilerStart() { current_context(); }
void cuProfilerStop() { current_context(); }

const char* pobiTakeLastMessage() {
  ThreadState& thread = this_thread();
  thread.taken_message = std::exchange(thread.last_message, "");
  return thread.taken_message.c_str();
}

}  // namespace pobi::driver
