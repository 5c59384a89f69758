#include "devices/opencl/platforms.h"

#include <dirent.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

#include "jit/interpreter.h"
#include "jit/system.h"

namespace pobi::opencl {
namespace {

using ListPlatforms = cl_int (*)(cl_uint, cl_platform_id*, cl_uint*);
using Strings = std::vector<std::string>;

bool ends_with(const std::string& text, const std::string& end) {
  return text.size() >= end.size() && text.compare(text.size() - end.size(), end.size(), end) == 0;
}

// An .icd file holds the name of a library.
std::string library_named_in(const std::string& path) {
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  char line[4096];
  if (!file || !std::fgets(line, sizeof line, file.get())) return "";
  std::string name = line;
  name.erase(name.find_last_not_of(" \t\r\n") + 1);
  return name.rfind("\xef\xbb\xbf", 0) == 0 ? name.substr(3) : name;
}

// A folder of .icd files, one such file, or a library.
Strings libraries_at(const std::string& place) {
  if (ends_with(place, ".icd")) return {library_named_in(place)};
  std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(place.c_str()), closedir);
  if (!folder) return place.find(".so") == std::string::npos ? Strings{} : Strings{place};
  Strings files;
  while (const dirent* entry = readdir(folder.get())) {
    if (ends_with(entry->d_name, ".icd")) files.push_back(place + "/" + entry->d_name);
  }
  std::sort(files.begin(), files.end());
  std::transform(files.begin(), files.end(), files.begin(), library_named_in);
  return files;
}

// pip puts Intel's runtime in PREFIX/lib, above the site folder, and registers it nowhere.
std::string runtime_from_pip() {
  const std::string site_folder = jit::find_site_folder();
  const std::string path = site_folder + "/../../libintelocl.so";
  return !site_folder.empty() && access(path.c_str(), R_OK) == 0 ? path : "";
}

// The loaders disagree about these variables, so they are read here.
Strings named_libraries() {
  Strings libraries;
  const std::string list = jit::environment("OCL_ICD_FILENAMES") + ":";
  for (size_t start = 0, end; (end = list.find(':', start)) != std::string::npos; start = end + 1) {
    libraries.push_back(list.substr(start, end - start));
  }
  const std::string vendors = jit::environment("OCL_ICD_VENDORS");
  for (const std::string& library : libraries_at(vendors.empty() ? "/etc/OpenCL/vendors" : vendors)) {
    libraries.push_back(library);
  }
  if (vendors.empty()) libraries.push_back(runtime_from_pip());
  libraries.erase(std::remove(libraries.begin(), libraries.end(), ""), libraries.end());
  return libraries;
}

ListPlatforms driver_entry(void* library) {
  constexpr char kName[] = "clIcdGetPlatformIDsKHR";
  auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
  void* entry = find ? find(kName) : nullptr;
  return reinterpret_cast<ListPlatforms>(entry ? entry : dlsym(library, kName));
}

void add_platforms(ListPlatforms list, std::vector<cl_platform_id>& platforms) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return;
  std::vector<cl_platform_id> found(count);
  if (list(count, found.data(), nullptr) != CL_SUCCESS) return;
  for (cl_platform_id platform : found) {
    if (std::count(platforms.begin(), platforms.end(), platform) == 0) platforms.push_back(platform);
  }
}

// The system's loader may know of places that we do not.
void add_from_loader(std::vector<cl_platform_id>& platforms) {
  if (!jit::environment("OCL_ICD_VENDORS").empty()) return;
  void* loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  void* entry = loader ? dlsym(loader, "clGetPlatformIDs") : nullptr;
  if (entry) add_platforms(reinterpret_cast<ListPlatforms>(entry), platforms);
}

}  // namespace

std::vector<cl_platform_id> find_platforms(gpu::Findings& findings) {
  std::vector<cl_platform_id> platforms;
  for (const std::string& name : named_libraries()) {
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
      findings.problems.push_back(std::string("cannot load an OpenCL driver: ") + dlerror());
    } else if (ListPlatforms list = driver_entry(library)) {
      add_platforms(list, platforms);
      findings.files.push_back(jit::file_holding(reinterpret_cast<void*>(list)));
    } else {
      findings.problems.push_back(name + " is not an OpenCL driver");
    }
  }
  add_from_loader(platforms);
  if (platforms.empty() && findings.problems.empty()) {
    findings.problems.push_back(findings.files.empty()
                                    ? "no OpenCL driver is installed"
                                    : "the OpenCL drivers that are installed find no device");
  }
  return platforms;
}

}  // namespace pobi::opencl
