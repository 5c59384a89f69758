// Versions, errors, and the few calls that differ from the driver's only by a default argument.
#include "api/face.h"
#include "core/thread_state.h"

namespace pobi::runtime {
namespace {

constexpr int kCuda12Version = 12090;
constexpr char kUnknownError[] = "unrecognized error code";  // the documented answer

}  // namespace

void cudaRuntimeGetVersion(int* version) { *version = CUDART_VERSION; }
void cuda12::cudaRuntimeGetVersion(int* version) { *version = kCuda12Version; }

cudaError_t cudaPeekAtLastError() { return static_cast<cudaError_t>(this_thread().last_error); }

cudaError_t cudaGetLastError() {
  return static_cast<cudaError_t>(std::exchange(this_thread().last_error, Status::kSuccess));
}

const char* cudaGetErrorName(cudaError_t code) {
  const ErrorText* error = find_error(runtime_errors(), code);
  return error ? error->name : kUnknownError;
}

const char* cudaGetErrorString(cudaError_t code) {
  const ErrorText* error = find_error(runtime_errors(), code);
  return error ? error->description : kUnknownError;
}

void cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                      unsigned long long flags, cudaDriverEntryPointQueryResult* result) {
  if (flags == cudaEnableDefault && this_thread().per_thread_default)
    flags = cudaEnablePerThreadDefaultStream;
  driver::cuGetProcAddress_v2(symbol, function, version, flags, recast(result));
}

void cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long flags,
                             cudaDriverEntryPointQueryResult* result) {
  cudaGetDriverEntryPointByVersion(symbol, function, CUDART_VERSION, flags, result);
}

void cuda12::cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long flags,
                                     cudaDriverEntryPointQueryResult* result) {
  cudaGetDriverEntryPointByVersion(symbol, function, kCuda12Version, flags, result);
}

void cudaStreamCreate(cudaStream_t* stream) { driver::cuStreamCreate(stream, cudaStreamDefault); }
void cudaEventCreate(cudaEvent_t* event) { driver::cuEventCreate(event, cudaEventDefault); }

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

}  // namespace pobi::runtime
