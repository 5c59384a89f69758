#include "devices/hip/api.h"

#include <dlfcn.h>

#include <string>
#include <vector>

#include "core/status.h"
#include "jit/system.h"

namespace pobi::hip {
namespace {

constexpr const char* kNames[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};

// ROCm's packages do not always tell the dynamic loader where they are.
std::vector<std::string> candidates() {
  const std::string chosen = jit::environment("POBI_HIP_LIBRARY");
  if (!chosen.empty()) return {chosen};
  std::vector<std::string> folders{"", "/opt/rocm/lib/"};
  const std::string root = jit::environment("ROCM_PATH");
  if (!root.empty()) folders.insert(folders.begin(), root + "/lib/");
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const char* name : kNames) paths.push_back(folder + name);
  }
  return paths;
}

void* open_library() {
  std::string reason = "AMD's runtime, libamdhip64, is not installed";
  const std::vector<std::string> paths = candidates();
  for (const std::string& path : paths) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    const std::string error = dlerror();
    const bool is_absent = error.rfind(path + ": ", 0) == 0 && access(path.c_str(), F_OK) != 0;
    if (!is_absent || paths.size() == 1) reason = "cannot load AMD's runtime: " + error;
  }
  throw Error(Status::kNoDevice, reason);
}

Status status_of(hipError_t result) {
  switch (result) {
    case hipErrorOutOfMemory: return Status::kOutOfMemory;
    case hipErrorInvalidImage: return Status::kInvalidImage;
    case hipErrorNoBinaryForGpu: return Status::kNoBinary;
    case hipErrorIllegalAddress: return Status::kIllegalAddress;
    case hipErrorLaunchOutOfResources: return Status::kLaunchOutOfResources;
    case hipErrorHostMemoryAlreadyRegistered: return Status::kAlreadyRegistered;
    case hipErrorLaunchFailure: return Status::kLaunchFailed;
    default: return Status::kUnknown;
  }
}

}  // namespace

void* find_symbol(void* library, const char* name) {
  if (void* symbol = dlsym(library, name)) return symbol;
  throw Error(Status::kNoDevice,
              std::string("AMD's runtime has no ") + name + ", so it is not that of ROCm 6 or later");
}

void Api::check(hipError_t result, const char* call) const {
  if (result == hipSuccess) return;
  const char* text = hipGetErrorString(result);
  throw Error(status_of(result), std::string("AMD's runtime failed in ") + call + ": " + (text ? text : "") +
                                     " (error " + std::to_string(result) + ")");
}

const Api& api() {
  static const Api* const loaded = new Api{open_library()};
  return *loaded;
}

}  // namespace pobi::hip
