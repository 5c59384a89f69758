// Integrates a formula from 0 to 1. NVRTC compiles it into a kernel while the program runs.
//
//   pobi nvcc examples/integrate.cu -lnvrtc -lcuda -o integrate && ./integrate 'exp(-x * x)'
#include <cuda.h>
#include <nvrtc.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

const char kKernel[] = R"(
// Adds up the formula at the middle of each of `steps` intervals.
extern "C" __global__ void integrate(int steps, double* total) {
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < steps; i += gridDim.x * blockDim.x) {
    double x = (i + 0.5) / steps;
    sum += (
#include "formula"
    );
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum / steps);
})";

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* description;
  cuGetErrorString(result, &description);
  fprintf(stderr, "CUDA error: %s\n", description);
  exit(1);
}

std::string compile(const char* formula) {
  const char* header_name = "formula";
  const char* option = "--gpu-architecture=compute_75";
  nvrtcProgram program;
  nvrtcCreateProgram(&program, kKernel, "integrate", 1, &formula, &header_name);
  size_t size;
  if (nvrtcCompileProgram(program, 1, &option) != NVRTC_SUCCESS) {
    nvrtcGetProgramLogSize(program, &size);
    std::string log(size, '\0');
    nvrtcGetProgramLog(program, log.data());
    fputs(log.c_str(), stderr);
    exit(1);
  }
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  nvrtcGetPTX(program, ptx.data());
  nvrtcDestroyProgram(&program);
  return ptx;
}

double integrate(const char* formula) {
  CUmodule module;
  CUfunction kernel;
  check(cuModuleLoadData(&module, compile(formula).c_str()));
  check(cuModuleGetFunction(&kernel, module, "integrate"));

  int steps = 1 << 24;
  CUdeviceptr total;
  check(cuMemAlloc(&total, sizeof(double)));
  check(cuMemsetD8(total, 0, sizeof(double)));
  void* arguments[] = {&steps, &total};
  check(cuLaunchKernel(kernel, 64, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr));

  double result;
  check(cuMemcpyDtoH(&result, total, sizeof result));
  check(cuMemFree(total));
  check(cuModuleUnload(module));
  printf("The integral of %s from 0 to 1 is %.12f\n", formula, result);
  return result;
}

int main(int count, char** arguments) {
  CUcontext context;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  if (count > 1) {
    integrate(arguments[1]);
    return 0;
  }
  bool passed = std::abs(integrate("4 / (1 + x * x)") - M_PI) < 1e-10;
  puts(passed ? "PASS" : "FAIL");
  return !passed;
}
