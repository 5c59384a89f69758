#include "libraries.h"

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <string_view>

namespace pobi::loader {
namespace {

// The first are in the order of `Library`. A name with no version gets the last that matches, which is the
// newest.
constexpr std::string_view kFileNames[] = {
    "libcuda.so.1",         "libcudart.so.12",    "libcudart.so.13",    "libnvrtc.so.12",
    "libnvrtc.so.13",       "libnvJitLink.so.12", "libnvJitLink.so.13", "libnvidia-ml.so.1",
    "libcublas.so.12",      "libcublas.so.13",    "libcublasLt.so.12",  "libcublasLt.so.13",
    "libcufft.so.11",       "libcufft.so.12",     "libcurand.so.10",    "libcusolver.so.11",
    "libcusolver.so.12",    "libcusparse.so.12",  "libcudnn.so.9",      "libcupti.so.12",
    "libcupti.so.13",       "libcufile.so.0",     "libcusparseLt.so.0", "libcudss.so.0",
    "libnvshmem_host.so.3", "libnccl.so.2"};

const char* base_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// With its final slash.
std::string_view own_folder() {
  static const std::string_view folder = [] {
    Dl_info self;
    dladdr(reinterpret_cast<void*>(&own_folder), &self);
    return std::string_view(self.dli_fname, base_name(self.dli_fname));
  }();
  return folder;
}

// Whether `name` is `prefix`, perhaps with more version numbers.
bool extends(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return name.empty() || (name[0] == '.' && name.find_first_not_of(".0123456789") == name.npos);
}

const char* find_replacement(std::string_view name) {
  // The driver's files are named for its release, as in libcuda.so.550.54.14.
  if (extends(name, "libcuda.so")) return path_of(Library::kDriver);
  if (extends(name, "libnvidia-ml.so")) return path_of(Library::kNvml);

  const char* found = nullptr;
  for (size_t i = 0; i < std::size(kFileNames); ++i) {
    bool is_link_name = name.ends_with(".so") && extends(kFileNames[i], name);
    if (is_link_name || extends(name, kFileNames[i])) found = path_of(static_cast<Library>(i));
  }
  return found;
}

}  // namespace

const char* path_of(Library library) {
  static char paths[std::size(kFileNames)][PATH_MAX];
  auto index = static_cast<size_t>(library);
  if (paths[index][0] == '\0') {
    std::string_view folder = own_folder();
    snprintf(paths[index], PATH_MAX, "%.*s%s", static_cast<int>(folder.size()), folder.data(),
             kFileNames[index].data());
  }
  return paths[index];
}

const char* replacement_for(const char* name) {
  const char* replacement = find_replacement(base_name(name));
  if (replacement == nullptr || base_name(name) == name) return replacement;

  // A path such as /opt/cuda-12/lib64/libcudart.so is a link, whose target says which version is meant.
  char target[PATH_MAX];
  const char* exact = realpath(name, target) ? find_replacement(base_name(target)) : nullptr;
  return exact && std::string_view(name).ends_with(".so") ? exact : replacement;
}

bool is_ours(const char* path) { return std::string_view(path, base_name(path)) == own_folder(); }

}  // namespace pobi::loader
