// A thread's calls are collected in a group, and take effect at its end. A call outside one is a group of
// its own.
#pragma once

#include <functional>

#include "libs/nccl/communicator.h"

namespace pobi::libs::nccl {

void start_group();
void end_group();

// Runs the body of a call. If that fails, so does its group, and nothing in it runs.
void in_group(const std::function<void()>& body);

// These two are for such a body.
void add_operation(const std::shared_ptr<Communicator>& communicator, cudaStream_t stream,
                   const Operation& work);

// The making of a communicator, which needs a thread because it waits for other ranks.
struct Making {
  std::shared_ptr<Communicator> made;    // null for a rank that is left out
  std::shared_ptr<Communicator> parent;  // if it has one
  ncclComm_t* handle;

  // Waits through `check`.
  std::function<Seat(const std::function<void()>& check)> find_seat;
};

void add_making(const Making& making);

}  // namespace pobi::libs::nccl
