// Checks the arguments of collectives and transfers, and adds them to the thread's group.
#include "libs/nccl/group.h"

namespace pobi::libs::nccl {
namespace {

using Kind = Operation::Kind;

// Far more than any device holds.
constexpr size_t kLargestSize = size_t{1} << 48;

// What all these calls have.
struct Call {
  Call(ncclComm_t handle, cudaStream_t stream, size_t count, ncclDataType_t type, int root)
      : communicator(find(handle)), stream(stream), size(count * element_size(type)) {
    communicator->check_ready();
    communicator->stream_for(stream);
    check_argument(count < kLargestSize / element_size(type) / ranks(), "the count is larger than memory");
    check_argument(root >= 0 && root < ranks(), "the root or peer is no rank of the communicator");
    is_root = root == communicator->rank();
  }

  int ranks() const { return communicator->size(); }

  const char* input(const void* buffer) const {
    check_argument(buffer || size == 0, "the buffer to send is null");
    return static_cast<const char*>(buffer);
  }

  char* output(void* buffer) const {
    check_argument(buffer || size == 0, "the buffer to receive in is null");
    return static_cast<char*>(buffer);
  }

  // An empty collective waits for nobody, but an empty transfer does.
  void add(const Operation& work) const {
    if (size > 0 || work.is_transfer()) add_operation(communicator, stream, work);
  }

  void send(const void* buffer, int peer, int part = 0) const {
    add({Kind::kSend, input(buffer) + part * size, nullptr, size, peer});
  }

  void receive(void* buffer, int peer, int part = 0) const {
    add({Kind::kReceive, nullptr, output(buffer) + part * size, size, peer});
  }

  const std::shared_ptr<Communicator> communicator;
  const cudaStream_t stream;
  const size_t size;  // of one rank's part
  bool is_root;
};

void add_reduction(Kind kind, const void* from, void* to, size_t count, ncclDataType_t type,
                   ncclRedOp_t reduction, int root, ncclComm_t handle, cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, root);
    const bool has_output = kind != Kind::kReduce || call.is_root;
    Operation work{kind, call.input(from), has_output ? call.output(to) : nullptr, count, root,
                   type, reduction};
    if (static_cast<unsigned>(reduction) >= ncclNumOps) {
      work.factor = call.communicator->scaled_sums.get(reduction);
      work.reduction = ncclSum;
      check_argument(work.factor->type == type, "the reduction was made for another data type");
    }
    call.add(work);
  });
}

void all_reduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
                ncclComm_t handle, cudaStream_t stream) {
  add_reduction(Kind::kAllReduce, from, to, count, type, reduction, 0, handle, stream);
}

void reduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t reduction, int root,
            ncclComm_t handle, cudaStream_t stream) {
  add_reduction(Kind::kReduce, from, to, count, type, reduction, root, handle, stream);
}

void reduce_scatter(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t reduction,
                    ncclComm_t handle, cudaStream_t stream) {
  add_reduction(Kind::kReduceScatter, from, to, count, type, reduction, 0, handle, stream);
}

void broadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root, ncclComm_t handle,
               cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, root);
    call.add({Kind::kBroadcast, call.is_root ? call.input(from) : nullptr, call.output(to), call.size, root});
  });
}

void all_gather(const void* from, void* to, size_t count, ncclDataType_t type, ncclComm_t handle,
                cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, 0);
    call.add({Kind::kAllGather, call.input(from), call.output(to), call.size});
  });
}

void all_to_all(const void* from, void* to, size_t count, ncclDataType_t type, ncclComm_t handle,
                cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, 0);
    for (int peer = 0; count > 0 && peer < call.ranks(); ++peer) {
      call.send(from, peer, peer);
      call.receive(to, peer, peer);
    }
  });
}

void gather(const void* from, void* to, size_t count, ncclDataType_t type, int root, ncclComm_t handle,
            cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, root);
    if (count == 0) return;
    call.send(from, root);
    for (int peer = 0; call.is_root && peer < call.ranks(); ++peer) call.receive(to, peer, peer);
  });
}

void scatter(const void* from, void* to, size_t count, ncclDataType_t type, int root, ncclComm_t handle,
             cudaStream_t stream) {
  in_group([&] {
    const Call call(handle, stream, count, type, root);
    if (count == 0) return;
    call.receive(to, root);
    for (int peer = 0; call.is_root && peer < call.ranks(); ++peer) call.send(from, peer, peer);
  });
}

void send(const void* from, size_t count, ncclDataType_t type, int peer, ncclComm_t handle,
          cudaStream_t stream) {
  in_group([&] { Call(handle, stream, count, type, peer).send(from, peer); });
}

void receive(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t handle, cudaStream_t stream) {
  in_group([&] { Call(handle, stream, count, type, peer).receive(to, peer); });
}

void create_scaled_sum(ncclRedOp_t* reduction, const void* scalar, ncclDataType_t type,
                       ncclScalarResidence_t residence, ncclComm_t handle) {
  const size_t size = element_size(type);
  check_argument(scalar != nullptr, "the scalar is null");
  Factor factor{type, nullptr, {}};
  if (residence == ncclScalarHostImmediate) {
    std::memcpy(factor.value, scalar, size);
  } else {
    factor.address = static_cast<const char*>(scalar);
  }
  *reduction = find_made(handle)->scaled_sums.add(factor);
}

}  // namespace
}  // namespace pobi::libs::nccl

#include "nccl/operations.inc"
