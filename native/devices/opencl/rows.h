// Copies of many short rows. OpenCL has no pitched copy between pointers, and a command for each row would
// cost far more than its bytes, so a kernel of our own moves them.
#pragma once

#include <memory>
#include <optional>

#include "devices/opencl/program.h"

namespace pobi::opencl {

class RowCopier {
 public:
  RowCopier(const Session& session, Memory& memory, cl_command_queue queue)
      : session_(session), memory_(memory), queue_(queue) {}

  bool suits(Region to, Region from, size_t width, size_t height) const;
  void copy(Region to, Region from, size_t width, size_t height);

 private:
  void launch(Region to, Region from, size_t width, size_t height);
  void upload(Region to, Region from, size_t width, size_t height);
  void download(Region to, Region from, size_t width, size_t height);

  const Session& session_;
  Memory& memory_;
  const cl_command_queue queue_;
  std::optional<Program> program_;

  // Kernels cannot reach the host's ordinary memory, so its rows travel packed.
  std::shared_ptr<void> packed_on_device_;
  std::unique_ptr<char[]> packed_on_host_;
};

}  // namespace pobi::opencl
