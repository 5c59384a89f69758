#include "jit/survey.h"

#include <glob.h>
#include <sys/utsname.h>

#include <algorithm>

#include "jit/cache.h"
#include "jit/identity.h"
#include "jit/system.h"
#include "jit/wire.h"
#include "jit/worker.h"

namespace pobi::jit {
namespace {

// The variables that decide which drivers are found and what they offer.
constexpr std::string_view kPrefixes[] = {"LD_LIBRARY_PATH=", "POBI_HIP_", "POBI_AMD_", "POBI_OPENCL_",
                                          "ROCM_PATH=",       "HIP_",      "HSA_",      "ROCR_",
                                          "GPU_DEVICE_",      "OCL_ICD_",  "RUSTICL_",  "ZE_"};

std::vector<std::string> matching(const char* pattern) {
  glob_t found{};
  glob(pattern, 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::vector<std::string> device_files() {
  std::vector<std::string> files = matching("/dev/dri/renderD*");
  files.insert(files.end(), {"/dev/kfd", "/dev/dxg", "/dev/nvidiactl"});
  auto is_closed = [](const std::string& path) { return access(path.c_str(), R_OK | W_OK) != 0; };
  files.erase(std::remove_if(files.begin(), files.end(), is_closed), files.end());
  return files;
}

std::string start_of(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(256, '\0');
  text.resize(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0));
  return text;
}

std::vector<std::string> describe_hardware() {
  std::vector<std::string> facts = device_files();
  for (const std::string& path : matching("/sys/class/drm/renderD*/device/modalias"))
    facts.push_back(start_of(path));
  utsname system{};
  uname(&system);
  facts.push_back(system.release);
  return facts;
}

std::vector<std::string> driver_settings() {
  std::vector<std::string> settings;
  for (char** variable = environ; variable && *variable; ++variable) {
    auto starts = [text = std::string_view(*variable)](std::string_view prefix) {
      return text.rfind(prefix, 0) == 0;
    };
    if (std::any_of(std::begin(kPrefixes), std::end(kPrefixes), starts)) settings.push_back(*variable);
  }
  std::sort(settings.begin(), settings.end());
  return settings;
}

Survey decode(Reader& reader) {
  Survey found;
  for (uint32_t count = reader.u32(); count > 0; --count) {
    found.devices.push_back({std::string(reader.blob()), reader.u32(), std::string(reader.blob()),
                             std::string(reader.blob()), reader.u64()});
  }
  found.notice = reader.blob();
  return found;
}

}  // namespace

bool may_have_gpu() { return !device_files().empty() || !environment("POBI_HIP_LIBRARY").empty(); }

Survey survey(const std::string& kind, bool afresh) {
  const std::string question = Writer().blob(kind).list(driver_settings()).list(describe_hardware()).take();
  const Request request = request_for(Task::kSurvey, question, "what the GPUs can do");
  if (const std::optional<std::string> cached = afresh ? std::nullopt : read_cache(request.key)) {
    Reader reader(*cached);
    Survey found = decode(reader);
    if (files_are_unchanged(reader)) return found;
  }
  const std::string answer = ask_worker(request);
  Reader reader(answer);
  return decode(reader);
}

}  // namespace pobi::jit
