// Ranks as programs make them. The first argument chooses: one thread with every device, or forked processes
// of which one finishes early or is killed.
#include <nccl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define CHECK(condition) ((condition) ? void() : (printf("FAIL: %s\n", #condition), exit(1)))

constexpr size_t kCount = 4 << 20;

float* filled(float value) {
  const std::vector<float> values(kCount, value);
  float* buffer;
  CHECK(cudaMalloc(&buffer, kCount * sizeof value) == cudaSuccess);
  CHECK(cudaMemcpy(buffer, values.data(), kCount * sizeof value, cudaMemcpyDefault) == cudaSuccess);
  return buffer;
}

bool holds(const float* buffer, float value) {
  std::vector<float> values(kCount);
  CHECK(cudaMemcpy(values.data(), buffer, kCount * sizeof value, cudaMemcpyDefault) == cudaSuccess);
  return values == std::vector<float>(kCount, value);
}

// The null stream is that of each communicator's device.
void use_every_device() {
  int count;
  CHECK(cudaGetDeviceCount(&count) == cudaSuccess);
  std::vector<ncclComm_t> ranks(count);
  CHECK(ncclCommInitAll(ranks.data(), count, nullptr) == ncclSuccess);
  std::vector<float*> buffers;
  for (int device = 0; device < count; ++device) {
    CHECK(cudaSetDevice(device) == cudaSuccess);
    buffers.push_back(filled(device + 1));
  }
  ncclGroupStart();
  for (int device = 0; device < count; ++device) {
    ncclAllReduce(buffers[device], buffers[device], kCount, ncclFloat, ncclSum, ranks[device], nullptr);
  }
  CHECK(ncclGroupEnd() == ncclSuccess);
  for (int device = 0; device < count; ++device) {
    CHECK(cudaSetDevice(device) == cudaSuccess);
    CHECK(holds(buffers[device], count * (count + 1) / 2));
    CHECK(ncclCommDestroy(ranks[device]) == ncclSuccess);
  }
}

ncclComm_t join(const ncclUniqueId& id, int rank) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  ncclComm_t communicator;
  CHECK(ncclCommInitRankConfig(&communicator, 3, id, rank, &config) == ncclSuccess);
  return communicator;
}

// The root exits as soon as its part is done, and its data must arrive all the same.
void finish_early(ncclComm_t communicator, int rank) {
  float* buffer = filled(rank);
  CHECK(ncclBcast(buffer, kCount, ncclFloat, 2, communicator, nullptr) == ncclSuccess);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  if (rank == 2) _exit(0);
  CHECK(holds(buffer, 2));
}

// Rank 2 dies in the middle of a message, and leaves a child that lives as long as `lifeline` is open.
void be_killed(ncclComm_t communicator, int rank, const int lifeline[2]) {
  float* buffer = filled(0);
  char byte;
  if (rank == 2 && fork() == 0) _exit(read(lifeline[0], &byte, 1));
  ncclResult_t result = ncclSuccess;
  for (int step = 0; result == ncclSuccess; ++step) {
    if (rank == 2 && step == 1) std::thread([] { usleep(3000), raise(SIGKILL); }).detach();
    result = ncclBcast(buffer, kCount, ncclFloat, step % 2 * 2, communicator, nullptr);
    if (cudaDeviceSynchronize() != cudaSuccess) ncclCommGetAsyncError(communicator, &result);
  }
  CHECK(result == ncclRemoteError);
  CHECK(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

void use_processes(bool kills) {
  ncclUniqueId id;
  int lifeline[2];
  CHECK(ncclGetUniqueId(&id) == ncclSuccess && pipe(lifeline) == 0);
  for (int rank = 0; rank < 3; ++rank) {
    if (fork() != 0) continue;
    close(lifeline[1]);
    kills ? be_killed(join(id, rank), rank, lifeline) : finish_early(join(id, rank), rank);
    exit(0);
  }
  int successes = 0;
  for (int status; wait(&status) > 0;) successes += status == 0;
  CHECK(successes == 3 - kills);
}

int main(int, char** arguments) {
  const std::string mode = arguments[1];
  int version;
  CHECK(ncclGetVersion(&version) == ncclSuccess &&
        version == NCCL_VERSION(NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH));
  mode == "devices" ? use_every_device() : use_processes(mode == "kill");
  puts("PASS");
}
