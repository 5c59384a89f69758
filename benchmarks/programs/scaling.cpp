// scaling MODULE KERNELS LAUNCHES WORDS: launches each of the module's kernels on an array, and checks it.
// Prints the seconds that all of it took. Then it waits, so that its memory can be measured.
#include <cuda.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

static void check(CUresult status) {
  if (status != CUDA_SUCCESS) std::exit(1);
}

int main(int, char** argv) {
  const unsigned kernels = std::atoi(argv[2]), launches = std::atoi(argv[3]), words = std::atoi(argv[4]);
  const unsigned threads = 32;
  const auto start = std::chrono::steady_clock::now();
  CUcontext context;
  CUmodule module;
  CUdeviceptr data;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoad(&module, argv[1]));
  std::vector<unsigned> host(words);
  check(cuMemAlloc(&data, words * sizeof(unsigned)));
  check(cuMemcpyHtoD(data, host.data(), words * sizeof(unsigned)));
  void* arguments[] = {&data};
  for (unsigned kernel = 0; kernel < kernels; ++kernel) {
    CUfunction function;
    check(cuModuleGetFunction(&function, module, ("add_one_" + std::to_string(kernel)).c_str()));
    for (unsigned launch = 0; launch < launches; ++launch) {
      check(cuLaunchKernel(function, words / threads, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
    }
  }
  check(cuMemcpyDtoH(host.data(), data, words * sizeof(unsigned)));
  if (host.front() != kernels * launches || host.back() != kernels * launches) return 1;
  std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  std::fflush(stdout);
  std::getchar();
}
