// An OpenCL driver with one GPU that can do nothing. It claims the kinds of shared virtual memory that
// BROKEN_SVM gives, and it crashes when it is opened, or already when it is listed if that is "crash".
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "devices/opencl/api.h"

using namespace pobi::opencl;

namespace {

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

cl_int get_info(void*, cl_uint question, size_t, void* place, size_t* size) {
  const std::map<cl_uint, std::string> answers{
      {CL_PLATFORM_NAME, "Broken"},
      {CL_DEVICE_NAME, "Broken GPU"},
      {CL_DEVICE_VERSION, "OpenCL 2.0"},
      {CL_DRIVER_VERSION, "1"},
      {CL_DEVICE_TYPE, bytes_of(CL_DEVICE_TYPE_GPU)},
      {CL_DEVICE_ADDRESS_BITS, bytes_of<cl_uint>(64)},
      {CL_DEVICE_COMPILER_AVAILABLE, bytes_of<cl_uint>(1)},
      {CL_DEVICE_SVM_CAPABILITIES, bytes_of<cl_ulong>(std::atoi(std::getenv("BROKEN_SVM")))}};
  auto answer = answers.find(question);
  if (answer == answers.end()) return -30;
  if (size) *size = answer->second.size();
  if (place) std::memcpy(place, answer->second.data(), answer->second.size());
  return CL_SUCCESS;
}

cl_int list_devices(void* platform, cl_ulong, cl_uint, void** devices, cl_uint* count) {
  if (std::getenv("BROKEN_SVM") == std::string("crash")) std::abort();
  if (count) *count = 1;
  if (devices) *devices = platform;
  return CL_SUCCESS;
}

void* table[200] = {nullptr, (void*)get_info, (void*)list_devices, (void*)get_info, (void*)std::abort};
void** platform = table;

}  // namespace

extern "C" cl_int clIcdGetPlatformIDsKHR(cl_uint, void** platforms, cl_uint* count) {
  if (count) *count = 1;
  if (platforms) *platforms = &platform;
  return CL_SUCCESS;
}
