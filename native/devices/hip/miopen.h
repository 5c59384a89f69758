// Convolutions by AMD's MIOpen, where it is installed beside the HIP runtime.
#pragma once

#include <optional>

#include "core/vendor_convolution.h"
#include "devices/hip/api.h"

namespace pobi::hip {

bool has_miopen();

// For one stream of the current device. It lasts as long as the process.
class Miopen {
 public:
  explicit Miopen(hipStream_t stream);

  // Nothing if MIOpen has no way to compute it. This may compile kernels.
  std::optional<VendorConvolution::Plan> plan(const VendorConvolution& convolution);
  void convolve(const VendorConvolution& convolution);

 private:
  void* handle_ = nullptr;
};

}  // namespace pobi::hip
