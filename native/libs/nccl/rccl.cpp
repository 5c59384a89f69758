// RCCL has NCCL's names, types and numbers. Its communicator is a non-blocking one, so that no call into it
// waits for a rank that may be dead.
#include "libs/nccl/rccl.h"

#include <dlfcn.h>

#include <algorithm>

#include "core/polling.h"
#include "devices/gpu/shutdown.h"
#include "jit/interpreter.h"

namespace pobi::libs::nccl {
namespace {

using hip::Entry;
using hip::hipStream_t;

constexpr hip::hipError_t kHipNotReady = 600;

// The oldest form of ncclConfig_t that has `blocking`. Later releases give the other fields their defaults.
struct Config {
  size_t size = sizeof(Config);
  unsigned magic = NCCL_API_MAGIC;
  unsigned version = 21400;
  int blocking = 0;
};

#define POBI_RCCL_ENTRY(name, ...) \
  const Entry<ncclResult_t(__VA_ARGS__)> name { library, #name }

struct Library {
  void* const library;

  POBI_RCCL_ENTRY(ncclGetUniqueId, ncclUniqueId*);
  POBI_RCCL_ENTRY(ncclCommInitRankConfig, ncclComm_t*, int, ncclUniqueId, int, Config*);
  POBI_RCCL_ENTRY(ncclCommGetAsyncError, ncclComm_t, ncclResult_t*);
  POBI_RCCL_ENTRY(ncclCommAbort, ncclComm_t);
  POBI_RCCL_ENTRY(ncclGroupStart, void);
  POBI_RCCL_ENTRY(ncclGroupEnd, void);
  POBI_RCCL_ENTRY(ncclRedOpCreatePreMulSum, ncclRedOp_t*, void*, ncclDataType_t, ncclScalarResidence_t,
                  ncclComm_t);
  POBI_RCCL_ENTRY(ncclRedOpDestroy, ncclRedOp_t, ncclComm_t);
  POBI_RCCL_ENTRY(ncclAllReduce, const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t,
                  hipStream_t);
  POBI_RCCL_ENTRY(ncclReduce, const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, int, ncclComm_t,
                  hipStream_t);
  POBI_RCCL_ENTRY(ncclReduceScatter, const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t,
                  hipStream_t);
  POBI_RCCL_ENTRY(ncclBroadcast, const void*, void*, size_t, ncclDataType_t, int, ncclComm_t, hipStream_t);
  POBI_RCCL_ENTRY(ncclAllGather, const void*, void*, size_t, ncclDataType_t, ncclComm_t, hipStream_t);
  POBI_RCCL_ENTRY(ncclSend, const void*, size_t, ncclDataType_t, int, ncclComm_t, hipStream_t);
  POBI_RCCL_ENTRY(ncclRecv, void*, size_t, ncclDataType_t, int, ncclComm_t, hipStream_t);

  const Entry<hip::hipError_t(hipStream_t)> hipStreamQuery{hip::api().library, "hipStreamQuery"};
  const Entry<hip::hipError_t(hipStream_t)> hipStreamDestroy{hip::api().library, "hipStreamDestroy"};
};

#undef POBI_RCCL_ENTRY

// One from anywhere but the runtime's folder might bring a second runtime. It must find its own functions
// before ours, which have the same names.
const Library* open_library() try {
  const std::string chosen = jit::environment("POBI_RCCL_LIBRARY");
  if (chosen == "none") return nullptr;
  const std::string runtime = jit::file_holding(reinterpret_cast<void*>(hip::api().hipInit.function));
  const std::string path =
      chosen.empty() ? runtime.substr(0, runtime.rfind('/') + 1) + "librccl.so.1" : chosen;
  if (void* opened = dlopen(path.c_str(), RTLD_NOW | RTLD_DEEPBIND)) return new Library{opened};
  if (chosen.empty() && access(path.c_str(), F_OK) != 0) return nullptr;
  throw Error(Status::kNotFound, dlerror());
} catch (const Error& error) {
  report(std::string("NCCL: cannot load RCCL, so data goes through the host: ") + error.what());
  return nullptr;
}

const Library* library() {
  static const Library* const opened = open_library();
  return opened;
}

void check_result(ncclResult_t result, const char* activity) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  throw Failure(result,
                std::string("RCCL failed in ") + activity + " (result " + std::to_string(result) + ")");
}

template <class Signature, class... Arguments>
void call(const Entry<Signature>& entry, Arguments... arguments) {
  check_result(entry(arguments...), entry.name);
}

void use_device(int device) {
  gpu::require_drivers();
  hip::api().call(hip::api().hipSetDevice, device);
}

struct Offer {
  bool has_library;
  ncclUniqueId id;  // rank 0's counts
};

}  // namespace

std::unique_ptr<Rccl> Rccl::connect(Attendee& attendee, const DeviceInfo& device,
                                    const std::function<void()>& check) {
  Offer own{device.kind == "amd" && library(), {}};
  if (own.has_library && attendee.seat.rank == 0)
    own.has_library = library()->ncclGetUniqueId(&own.id) == ncclSuccess;
  const std::vector<Offer> offers = attendee.share(own);
  if (!std::all_of(offers.begin(), offers.end(), [](const Offer& each) { return each.has_library; }))
    return nullptr;

  // RCCL refuses two ranks on one card, for one thing.
  std::unique_ptr<Rccl> rccl(new Rccl(device.number));
  std::string problem;
  try {
    rccl->join(attendee.seat, offers[0].id, check);
  } catch (const Failure& failure) {
    check();
    problem = failure.message;
  }
  const std::vector<char> joined = attendee.share(char{problem.empty()});
  if (!problem.empty()) report("NCCL: " + problem + ", so data goes through the host");
  return std::count(joined.begin(), joined.end(), false) == 0 ? std::move(rccl) : nullptr;
}

void Rccl::join(const Seat& seat, const ncclUniqueId& id, const std::function<void()>& check) {
  use_device(device_);
  hip::api().call(hip::api().hipStreamCreateWithFlags, &stream_, hip::hipStreamNonBlocking);
  Config config;
  call(library()->ncclCommInitRankConfig, &handle_, seat.size, id, seat.rank, &config);
  settle(check);
}

// Aborting waits for no other rank, and loses nothing where the work has finished.
Rccl::~Rccl() {
  if (!gpu::drivers_are_alive() || hip::api().hipSetDevice(device_) != hip::hipSuccess) return;
  if (handle_) library()->ncclCommAbort(handle_);
  if (stream_) library()->hipStreamDestroy(stream_);
}

// Some of AMD's cards have other 8-bit floats than CUDA.
bool Rccl::takes(const Operation& work) { return work.type < ncclFloat8e4m3; }

void Rccl::start(const Batch& batch, Host& host, const std::function<void()>& check) {
  std::vector<ncclRedOp_t> reductions;
  for (const Operation& work : batch) reductions.push_back(reduction_for(work, host));
  use_device(device_);
  call(library()->ncclGroupStart);
  try {
    for (size_t index = 0; index < batch.size(); ++index) add(batch[index], reductions[index]);
  } catch (const Failure&) {
    library()->ncclGroupEnd();
    throw;
  }
  call(library()->ncclGroupEnd);
  settle(check);
  for (const ncclRedOp_t made : std::exchange(made_reductions_, {}))
    call(library()->ncclRedOpDestroy, made, handle_);
}

ncclRedOp_t Rccl::reduction_for(const Operation& work, Host& host) {
  if (!work.factor) return work.reduction;
  void* const factor = const_cast<void*>(work.factor->read(host));
  ncclRedOp_t made;
  call(library()->ncclRedOpCreatePreMulSum, &made, factor, work.type, ncclScalarHostImmediate, handle_);
  return made_reductions_.emplace_back(made);
}

void Rccl::add(const Operation& work, ncclRedOp_t reduction) {
  const Library& rccl = *library();
  auto queue = [&](const auto& entry, auto... arguments) { call(entry, arguments..., handle_, stream_); };
  const auto& [kind, input, output, count, root, type, plain, factor] = work;
  switch (kind) {
    case Operation::kAllReduce: return queue(rccl.ncclAllReduce, input, output, count, type, reduction);
    case Operation::kReduce: return queue(rccl.ncclReduce, input, output, count, type, reduction, root);
    case Operation::kReduceScatter:
      return queue(rccl.ncclReduceScatter, input, output, count, type, reduction);
    case Operation::kBroadcast: return queue(rccl.ncclBroadcast, input, output, count, type, root);
    case Operation::kAllGather: return queue(rccl.ncclAllGather, input, output, count, type);
    case Operation::kSend: return queue(rccl.ncclSend, input, count, type, root);
    case Operation::kReceive: return queue(rccl.ncclRecv, output, count, type, root);
  }
}

ncclResult_t Rccl::state() {
  ncclResult_t result;
  call(library()->ncclCommGetAsyncError, handle_, &result);
  check_result(result, "the background");
  return result;
}

void Rccl::settle(const std::function<void()>& check) {
  poll_until([&] {
    if (state() == ncclSuccess) return true;
    check();
    return false;
  });
}

void Rccl::finish(const std::function<void()>& check) {
  poll_until([&] {
    use_device(device_);
    const hip::hipError_t result = library()->hipStreamQuery(stream_);
    state();
    if (result == kHipNotReady) {
      check();
      return false;
    }
    hip::api().check(result, "RCCL's work");
    return true;
  });
}

}  // namespace pobi::libs::nccl
