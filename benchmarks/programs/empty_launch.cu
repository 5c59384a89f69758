// With no argument it makes no CUDA call. "once" launches an empty kernel. "time" prints the median
// microseconds of a launch that is only queued, and of one that is waited for.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

__global__ void empty() {}

// A batch ends with a synchronise, so that work cannot hide in the queue.
template <class Step>
double median_microseconds(Step step) {
  constexpr int kBatches = 21, kSteps = 2000;
  std::vector<double> times;
  for (int batch = 0; batch < kBatches; batch++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kSteps; i++) step();
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count() / kSteps);
  }
  std::sort(times.begin(), times.end());
  return times[kBatches / 2];
}

int main(int argc, char** argv) {
  if (argc < 2) return 0;
  empty<<<1, 32>>>();
  if (std::string(argv[1]) == "time") {
    double queued = median_microseconds([] { empty<<<1, 32>>>(); });
    double synchronised = median_microseconds([] {
      empty<<<1, 32>>>();
      cudaDeviceSynchronize();
    });
    printf("%f %f\n", queued, synchronised);
  }
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
