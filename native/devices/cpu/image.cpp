#include "devices/cpu/image.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cerrno>
#include <cstring>

#include "core/kernel_faults.h"
#include "devices/cpu/hot_versions.h"
#include "devices/cpu/imports.h"
#include "devices/cpu/perf_map.h"
#include "devices/cpu/sanitizer/findings.h"

namespace pobi::cpu {
namespace {

void require_intact(bool intact, const std::string& kernel) {
  if (!intact) throw damaged_image(kernel);
}

KernelImageHeader read_header(const std::string& bytes, const std::string& kernel) {
  KernelImageHeader header;
  require_intact(bytes.size() >= sizeof header, kernel);
  std::memcpy(&header, bytes.data(), sizeof header);
  require_intact(std::memcmp(header.magic, "pobicpu1", sizeof header.magic) == 0, kernel);
  require_intact(
      bytes.size() >= sizeof header + header.import_count * sizeof(KernelImport) + header.code_size, kernel);
  require_intact(header.entry_offset < header.code_size, kernel);
  return header;
}

void* resolve(const std::string& name, const std::string& kernel) {
  if (void* service = find_service(name)) return service;
  // libm depends on libc, so this finds the functions of both, and not the host's namesakes.
  static void* const system = dlopen(LIBM_SO, RTLD_NOW | RTLD_LOCAL);
  if (void* function = dlsym(system, name.c_str())) return function;
  throw Error(Status::kNotSupported,
              "kernel " + demangle(kernel) + " calls " + name + ", which the C library lacks");
}

}  // namespace

Image::Image(std::string kernel_name, const std::string& bytes, const char* remark)
    : kernel(std::move(kernel_name)), header(read_header(bytes, kernel)), code_(header.code_size) {
  const char* imports = bytes.data() + sizeof header;
  std::memcpy(code_.data(), imports + header.import_count * sizeof(KernelImport), header.code_size);
  for (uint32_t position = 0; position < header.import_count; ++position) {
    KernelImport import;
    std::memcpy(&import, imports + position * sizeof import, sizeof import);
    require_intact(import.offset + sizeof(void*) <= header.code_size, kernel);
    void* address = resolve({import.name, strnlen(import.name, sizeof import.name)}, kernel);
    std::memcpy(code_.data() + import.offset, &address, sizeof address);
  }
  size_t code_end = sizeof header + header.import_count * sizeof(KernelImport) + header.code_size;
  if (bytes.size() > code_end) {
    sites.emplace(std::string_view(bytes).substr(code_end));
    sanitizer::summarize_at_exit();  // now, since the launch may still be queued when the host exits
  }
  __builtin___clear_cache(code_.data(), code_.data() + code_.size());
  if (mprotect(code_.data(), code_.size(), PROT_READ | PROT_EXEC) != 0) {
    throw Error(
        Status::kOperatingSystem,
        std::string("the system does not let this program make memory executable: ") + std::strerror(errno));
  }
  add_to_perf_map(code_.data(), header.code_size, kernel, remark);
}

void Image::prepare(const Launch& launch) const {
  if (hot_versions) hot_versions->prepare(launch);
}

}  // namespace pobi::cpu
