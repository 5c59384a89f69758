// The files in the folder that POBI_TUNED names.
#pragma once

#include <string>
#include <vector>

#include "core/commands.h"

namespace pobi {

struct Winner {
  // The launches that it is for.
  std::string kernel;
  std::string module_digest;
  uint32_t capability;
  std::string device;  // its kind and name, or empty for any
  Geometry geometry;
  std::string mask;                  // of the parameters' bits that are fixed
  std::vector<std::string> choices;  // for those bits
  struct Pointer {
    uint32_t offset;
    uint32_t first;     // the position in `pointers` of the first into its allocation
    uint64_t distance;  // from that
  };
  std::vector<Pointer> pointers;  // none may be null

  // What runs instead.
  Geometry new_geometry;
  std::string new_kernel;  // followed by a space and its recipe
  std::string code;        // empty for the original's module
  bool shares_constants;

  bool covers(const Launch& launch) const;
};

// Read once. A file that is damaged, or of a later version, is reported and left out.
const std::vector<Winner>& winners();

}  // namespace pobi
