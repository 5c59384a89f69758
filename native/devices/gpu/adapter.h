// What is known of a device behind a vendor's runtime before it is opened.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/device.h"
#include "devices/gpu/driver.h"

namespace pobi::gpu {

struct Adapter {
  DeviceInfo info;
  std::string target;                    // what the compiler is asked for
  std::string driver;                    // its name and version
  bool is_gpu = true;                    // OpenCL also offers processors
  uint64_t max_grid_width = UINT64_MAX;  // in threads
  std::string problem;                   // why it cannot be used, if it cannot
  std::function<std::unique_ptr<Driver>()> open;

  // What a self-test, or the driver's compiled code, holds for.
  std::string identity() const { return info.kind + "; " + info.name + "; " + target + "; " + driver; }
};

struct Findings {
  std::vector<Adapter> adapters;
  std::vector<std::string> problems;  // with the runtime itself, each a sentence without its full stop
  std::vector<std::string> files;     // the libraries that were loaded
};

}  // namespace pobi::gpu
