// first_launch FILE KERNEL: loads a module from memory and launches a kernel that stores 1. It prints the
// seconds that this took, and then waits for its input to end, so that its memory can be measured.
#include <cuda.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::string image(std::filesystem::file_size(argv[1]), '\0');
  std::ifstream(argv[1], std::ios::binary).read(image.data(), image.size());

  const auto start = std::chrono::steady_clock::now();
  CUcontext context;
  CUmodule module;
  CUfunction function;
  CUdeviceptr out;
  void* arguments[] = {&out};
  int stored = 0;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuModuleLoadData(&module, image.c_str()) || cuModuleGetFunction(&function, module, argv[2]) ||
      cuMemAlloc(&out, sizeof stored) ||
      cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr) ||
      cuMemcpyDtoH(&stored, out, sizeof stored) || stored != 1) {
    return 1;
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", time.count());
  std::fflush(stdout);
  std::getchar();
}
