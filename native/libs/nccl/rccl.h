// AMD's RCCL, which works on the cards' own memory. It serves a communicator whose ranks all have it.
#pragma once

#include <functional>
#include <memory>

#include "core/device.h"
#include "devices/hip/api.h"
#include "libs/nccl/meeting.h"
#include "libs/nccl/operation.h"

namespace pobi::libs::nccl {

class Rccl {
 public:
  // Null for every rank, unless every rank can have one. `check` ends a wait by throwing.
  static std::unique_ptr<Rccl> connect(Attendee& attendee, const DeviceInfo& device,
                                       const std::function<void()>& check);
  ~Rccl();

  // Every rank answers alike for one operation.
  static bool takes(const Operation& work);

  // Queues the work and returns. If either of these throws, the object must be destroyed.
  void start(const Batch& batch, Host& host, const std::function<void()>& check);
  void finish(const std::function<void()>& check);

 private:
  explicit Rccl(int device) : device_(device) {}
  void join(const Seat& seat, const ncclUniqueId& id, const std::function<void()>& check);
  void add(const Operation& work, ncclRedOp_t reduction);
  ncclRedOp_t reduction_for(const Operation& work, Host& host);
  ncclResult_t state();
  void settle(const std::function<void()>& check);

  const int device_;
  hip::hipStream_t stream_ = nullptr;
  ncclComm_t handle_ = nullptr;
  std::vector<ncclRedOp_t> made_reductions_;
};

}  // namespace pobi::libs::nccl
