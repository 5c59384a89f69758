// Stands in for RCCL on the emulated card, for two ranks in one process. It checks what it is asked, and
// computes with floats only. A call's work is done when the other rank makes the same call.
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

extern "C" int hipMemcpy(void* to, const void* from, size_t size, int kind);

struct Call {
  const void* input;
  void* output;
  size_t size;
  float factor;
};

struct ncclComm {
  int rank;
  int waiting = 0;
  float factor = 1;
};

namespace {

constexpr auto kScaled = static_cast<ncclRedOp_t>(77);
constexpr int kInferredKind = 4;

std::mutex mutex;
ncclComm ranks[2] = {{0}, {1}};
std::map<char, std::deque<Call>> calls[2];  // by a letter for their kind
thread_local int depth = 0;

std::vector<float> load(const Call& call, size_t part = 0) {
  std::vector<float> values(call.size / sizeof(float));
  hipMemcpy(values.data(), static_cast<const char*>(call.input) + part * call.size, call.size, kInferredKind);
  for (float& value : values) value *= call.factor;
  return values;
}

void store(const Call& call, const std::vector<float>& values, size_t part = 0) {
  if (!call.output) return;
  hipMemcpy(static_cast<char*>(call.output) + part * call.size, values.data(), call.size, kInferredKind);
}

std::vector<float> sum(const Call (&pair)[2], size_t part) {
  std::vector<float> total = load(pair[0], part), other = load(pair[1], part);
  for (size_t index = 0; index < total.size(); ++index) total[index] += other[index];
  return total;
}

void perform(char kind, const Call (&pair)[2]) {
  for (int rank : {0, 1}) {
    if (kind == '+' || kind == 's') store(pair[rank], sum(pair, kind == 's' ? rank : 0));
    for (int from : {0, 1}) {
      if (kind == 'g' || (kind == '0' + from && pair[from].input)) {
        store(pair[rank], load(pair[from]), kind == 'g' ? from : 0);
      }
    }
  }
}

ncclResult_t add(const char* name, char kind, const void* input, void* output, size_t count,
                 ncclDataType_t type, ncclRedOp_t reduction, ncclComm_t own, cudaStream_t stream) {
  const bool is_known =
      (type == ncclFloat || type == ncclInt8) && (reduction == ncclSum || reduction == kScaled);
  if (!is_known || depth == 0 || !stream) return ncclInvalidArgument;
  std::lock_guard lock(mutex);
  if (own->rank == 0) printf("%s\n", name);
  const size_t size = count * (type == ncclFloat ? sizeof(float) : 1);
  calls[own->rank][kind].push_back({input, output, size, reduction == kScaled ? own->factor : 1});
  ++own->waiting;
  if (calls[1 - own->rank][kind].empty()) return ncclSuccess;
  perform(kind, {calls[0][kind].front(), calls[1][kind].front()});
  for (int rank : {0, 1}) {
    calls[rank][kind].pop_front();
    --ranks[rank].waiting;
  }
  return ncclSuccess;
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {"stand-in"};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (getenv("STAND_IN_REFUSES")) return ncclInvalidUsage;
  if (size != 2 || id.internal[0] != 's' || config->magic != NCCL_API_MAGIC || config->blocking != 0) abort();
  *made = &ranks[rank];
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t own, ncclResult_t* state) {
  std::lock_guard lock(mutex);
  *state = own->waiting > 0 ? ncclInProgress : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t own) {
  if (own->rank == 0) puts(__func__);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() { return ++depth == 1 ? ncclSuccess : ncclInvalidUsage; }
ncclResult_t ncclGroupEnd() { return --depth == 0 ? ncclInProgress : ncclInvalidUsage; }

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* made, void* scalar, ncclDataType_t,
                                      ncclScalarResidence_t place, ncclComm_t own) {
  if (place != ncclScalarHostImmediate) return ncclInvalidArgument;
  own->factor = *static_cast<float*>(scalar);
  *made = kScaled;
  return ncclSuccess;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t reduction, ncclComm_t) {
  return reduction == kScaled ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t own, cudaStream_t stream) {
  return add(__func__, '+', input, output, count, type, reduction, own, stream);
}

ncclResult_t ncclReduce(const void* input, void* output, size_t count, ncclDataType_t type,
                        ncclRedOp_t reduction, int root, ncclComm_t own, cudaStream_t stream) {
  return add(__func__, '+', input, root == own->rank ? output : nullptr, count, type, reduction, own, stream);
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t own, cudaStream_t stream) {
  return add(__func__, 's', input, output, count, type, reduction, own, stream);
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t type, ncclComm_t own,
                           cudaStream_t stream) {
  return add(__func__, 'g', input, output, count, type, ncclSum, own, stream);
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t type, int root,
                           ncclComm_t own, cudaStream_t stream) {
  return add(__func__, '0' + root, input, output, count, type, ncclSum, own, stream);
}

ncclResult_t ncclSend(const void* input, size_t count, ncclDataType_t type, int peer, ncclComm_t own,
                      cudaStream_t stream) {
  return add(__func__, '1' - peer, input, nullptr, count, type, ncclSum, own, stream);
}

ncclResult_t ncclRecv(void* output, size_t count, ncclDataType_t type, int peer, ncclComm_t own,
                      cudaStream_t stream) {
  return add(__func__, '0' + peer, nullptr, output, count, type, ncclSum, own, stream);
}
