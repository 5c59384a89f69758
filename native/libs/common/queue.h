// How a library call puts its work on a stream: as a routine for the host, or as portable kernels.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/commands.h"
#include "core/trace/work.h"
#include "libs/common/host.h"
#include "libs/common/kernels.h"

namespace pobi::libs {

// What every library's handle, plan or generator holds.
struct Binding {
  Binding();  // starts CUDA, and reads POBI_LIBRARIES

  cudaStream_t stream = nullptr;
  bool scalars_on_device = false;
  bool is_portable;  // the CPU device is to be treated as a GPU is, and no vendor's library used

  Scalar scalar(Array where) const { return Scalar::at(where, scalars_on_device); }
};

// Lasts for one call. No other thread's commands come between that call's.
class Queue {
 public:
  explicit Queue(const Binding& binding);
  Queue(const Queue&) = delete;
  ~Queue();

  // True on a GPU, where a routine would be staged. Common calls launch kernels there.
  bool prefers_kernels() const { return prefers_kernels_; }
  bool is_portable() const { return is_portable_; }

  // `routine` runs later, and again at each launch of a graph that captures it, so it must own what it
  // refers to. Check the arguments first: an error in the routine ruins the context.
  void on_host(std::function<void(Host&)> routine);

  // For a call whose results go to the host. It waits, so it cannot be captured. The routine's errors are
  // the call's, and nothing staged is written after one.
  void on_host_and_wait(const std::function<void(Host&)>& routine);

  // Each argument must have the size of its parameter. An Array is passed as its pointer, and a Scalar as a
  // ScalarArgument.
  template <class... Arguments>
  void launch(const KernelName& kernel, Shape grid, Shape block, const Arguments&... arguments) {
    launch_with(kernel, {grid, block, 0}, {KernelArgument(arguments)...});
  }

  void launch_with(const KernelName& kernel, const Geometry& geometry,
                   const std::vector<KernelArgument>& arguments);

  // Device memory for this call's work, not cleared.
  void* scratch(size_t size);

  // Memory that an object owns, kept until this call's work is done.
  void keep(std::shared_ptr<void> storage) { kept_.push_back(std::move(storage)); }

  // Like cudaMemcpyAsync and cudaMemsetAsync. The first waits if it writes the host's ordinary memory.
  void copy(void* to, const void* from, size_t size);
  void clear(void* to, size_t size);

  // Takes the host's bytes now, even for a graph.
  void upload(void* to, const void* from, size_t size);

  void wait();

  Stream& stream() { return *stream_; }

 private:
  const std::shared_ptr<Stream> stream_;
  const std::unique_lock<std::recursive_mutex> exclusive_;
  const trace::LibraryWork traced_;
  const bool is_portable_;
  const bool prefers_kernels_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace pobi::libs
