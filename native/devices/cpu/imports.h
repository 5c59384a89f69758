// The pobi_* functions that kernels import.
#pragma once

#include <string_view>

#include "core/services.h"

namespace pobi::cpu {

// What those functions reach on the thread that calls them.
class KernelHost {
 public:
  virtual Services& services() = 0;

  // The running block can only poll. Returns whether it should give up.
  virtual bool idle() = 0;

 protected:
  ~KernelHost() = default;
};

void set_kernel_host(KernelHost* host);

// Null if `name` is not one of them.
void* find_service(std::string_view name);

}  // namespace pobi::cpu
