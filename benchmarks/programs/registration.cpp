// Registers as many modules, kernels and variables as PyTorch does, with the calls that nvcc puts before
// main, and prints the seconds that this took. The fatbins cannot be read, which shows that none is.
#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

extern "C" {
void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFatBinaryEnd(void**);
void __cudaUnregisterFatBinary(void**);
void __cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*, void*, void*, int*);
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int);
}

constexpr int kModules = 480, kKernelsInModule = 50, kVariablesInModule = 25;

int main() {
  std::vector<std::string> names(kModules * (kKernelsInModule + kVariablesInModule));
  for (size_t i = 0; i < names.size(); ++i) names[i] = "_Z300" + std::string(294, 'k') + std::to_string(i);
  auto* fatbins = static_cast<char*>(mmap(nullptr, kModules, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

  const auto start = std::chrono::steady_clock::now();
  std::vector<void**> handles;
  auto name = names.begin();
  for (int module = 0; module < kModules; ++module) {
    void** handle = handles.emplace_back(__cudaRegisterFatBinary(fatbins + module));
    // A name's address stands in for that of its function or variable.
    for (int i = 0; i < kKernelsInModule; ++i, ++name) {
      char* text = name->data();
      __cudaRegisterFunction(handle, text, text, text, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
    }
    for (int i = 0; i < kVariablesInModule; ++i, ++name) {
      __cudaRegisterVar(handle, name->data(), name->data(), name->data(), 0, 4, 0, 0);
    }
    __cudaRegisterFatBinaryEnd(handle);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", time.count());
  for (void** handle : handles) __cudaUnregisterFatBinary(handle);
}
