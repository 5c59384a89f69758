// A driver-API program that performs the steps on its command line and prints one line for each.
#include <cuda.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kReport = 200;  // a copy of stdout that outlives the steps that close descriptors
CUcontext context;
CUmodule module;
volatile sig_atomic_t child_signals = 0;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// The image ends where readable memory does, and is gone once it has been loaded.
std::string load(const std::string& path) {
  const std::string image = read_file(path);
  const size_t page = getpagesize();
  const size_t size = (image.size() / page + 1) * page;
  auto* area = static_cast<char*>(mmap(nullptr, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(area, size, PROT_READ | PROT_WRITE);
  char* start = area + size - image.size();
  std::memcpy(start, image.data(), image.size());
  const CUresult result = cuModuleLoadData(&module, start);
  mprotect(area, size, PROT_NONE);
  return result == CUDA_SUCCESS ? "loaded" : "error " + std::to_string(result);
}

std::string launch(const std::string& kernel, unsigned threads) {
  CUfunction function;
  CUdeviceptr out;
  void* arguments[] = {&out};
  int value = 0;
  CUresult result = cuModuleGetFunction(&function, module, kernel.c_str());
  if (!result) result = cuMemAlloc(&out, sizeof value);
  if (!result) result = cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
  if (!result) result = cuMemcpyDtoH(&value, out, sizeof value);
  return result == CUDA_SUCCESS ? std::to_string(value) : "error " + std::to_string(result);
}

// Each letter names a kernel.
std::string launch_from_threads(const std::string& letters) {
  std::vector<std::string> results(letters.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < letters.size(); ++i) {
    threads.emplace_back([&, i] {
      cuCtxSetCurrent(context);
      results[i] = launch(letters.substr(i, 1), 1);
    });
  }
  std::string line;
  for (size_t i = 0; i < letters.size(); ++i) {
    threads[i].join();
    line += (i ? " " : "") + results[i];
  }
  return line;
}

// As a daemon does: close everything, and open files that take the same numbers.
std::string reuse_descriptors(const std::string& path) {
  for (int number = 3; number < 32; ++number) close(number);
  for (int number = 3; number < 32; ++number) open(path.c_str(), O_RDWR | O_CREAT, 0600);
  return "reused";
}

std::string list_open(int first, int last) {
  std::string line = "open:";
  for (int number = first; number <= last; ++number) {
    if (fcntl(number, F_GETFD) >= 0) line += " " + std::to_string(number);
  }
  return line;
}

std::string count_children() {
  const bool has_child = waitpid(-1, nullptr, WNOHANG | __WALL) >= 0;
  return std::to_string(has_child) + " children, " + std::to_string(child_signals) + " signals";
}

std::string perform(const std::string& verb, const std::string& object) {
  if (verb == "load") return load(object);
  if (verb == "launch") return launch(object, 1);
  if (verb == "launch-wide") return launch(object, 64);
  if (verb == "launch-with") return launch(object.substr(0, 1), std::stoi(object.substr(1)));  // as in "a 32"
  if (verb == "threads") return launch_from_threads(object);
  if (verb == "reuse") return reuse_descriptors(object);
  if (verb == "list") return object == "streams" ? list_open(0, 1) : list_open(3, 31);
  if (verb == "children") return count_children();
  if (verb == "close-streams") return close(0) == 0 && close(1) == 0 ? "closed" : "error";
  if (verb == "pause") return std::getchar() == EOF ? "error" : "resumed";
  return "unknown step";
}

}  // namespace

int main(int count, char** words) {
  dup2(STDOUT_FILENO, kReport);
  signal(SIGCHLD, [](int) { child_signals = child_signals + 1; });
  signal(SIGINT, [](int) {});
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 1;
  for (int i = 1; i < count; ++i) {
    const std::string step = words[i];
    const size_t space = step.find(' ');
    dprintf(kReport, "%s\n", perform(step.substr(0, space), step.substr(space + 1)).c_str());
  }
}
