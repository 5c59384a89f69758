#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "core/status.h"

namespace pobi {

inline std::string read_file(const char* path) {
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  require(file != nullptr, Status::kFileNotFound);
  std::string bytes;
  char buffer[4096];
  while (size_t size = std::fread(buffer, 1, sizeof buffer, file.get())) bytes.append(buffer, size);
  require(!std::ferror(file.get()), Status::kFileNotFound);
  return bytes;
}

}  // namespace pobi
