// A kernel that the driver has built, from source or from the binary that an earlier run kept.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "devices/opencl/memory.h"

namespace pobi::opencl {

class Program : public gpu::Program {
 public:
  // The source's first line is "// options:" and what it must be built with. `name` is for messages.
  Program(const Session& session, const std::string& source, const std::string& name);

  uint32_t max_threads() const override { return max_threads_; }

  void enqueue(cl_command_queue queue, const Memory& memory, const gpu::Dispatch& dispatch) const;

 private:
  void adopt(cl_program program);
  bool build(const std::string& options);
  bool load_binary(const std::string& binary, const std::string& options);
  void compile(const std::string& source, const std::string& options, const std::string& name);
  std::string binary() const;
  uint32_t find_max_threads() const;

  const Session& session_;
  const Api2& api_;
  std::shared_ptr<ProgramObject> program_;
  std::shared_ptr<KernelObject> kernel_;
  uint32_t max_threads_ = 0;

  mutable std::mutex mutex_;  // a kernel holds its arguments
  mutable uint64_t told_ = 0;
};

}  // namespace pobi::opencl
