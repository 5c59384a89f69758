#include "devices/opencl/api.h"

#include "core/status.h"

namespace pobi::opencl {

void check(cl_int result, const char* call) {
  if (result == CL_SUCCESS) return;
  const std::string failure =
      std::string("the OpenCL driver failed in ") + call + " (error " + std::to_string(result) + ")";
  if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY) {
    throw Error(Status::kOutOfMemory, failure + " for lack of memory");
  }
  if (result != CL_OUT_OF_RESOURCES) throw Error(Status::kUnknown, failure);
  throw Error(Status::kLaunchFailed,
              failure + ", which may mean a bad address, or a kernel that ran too long");
}

void* find_extension(cl_platform_id platform, const char* name) {
  const Api2 api{{platform}};
  if (void* function = api.clGetExtensionFunctionAddressForPlatform(platform, name)) return function;
  throw Error(Status::kNoDevice, std::string("the OpenCL driver lacks ") + name);
}

}  // namespace pobi::opencl
