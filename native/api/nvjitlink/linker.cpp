// libnvJitLink. Its options steer NVIDIA's optimiser and assembler, so all but -arch are only checked.
#include <cstdio>
#include <string_view>

#include "api/face.h"
#include "api/files.h"
#include "api/outputs.h"
#include "jit/link.h"

namespace pobi::nvjitlink {
namespace {

// Without their dash. A final "=" stands for any value.
constexpr std::string_view kOptions[] = {"arch=",
                                         "device-stack-protector",
                                         "fma=",
                                         "ftz=",
                                         "g",
                                         "jump-table-density=",
                                         "kernels-used=",
                                         "lineinfo",
                                         "lto",
                                         "maxrregcount=",
                                         "no-cache",
                                         "O0",
                                         "O1",
                                         "O2",
                                         "O3",
                                         "optimize-unused-variables",
                                         "prec-div=",
                                         "prec-sqrt=",
                                         "ptx",
                                         "split-compile-extended=",
                                         "split-compile=",
                                         "time",
                                         "variables-used=",
                                         "verbose",
                                         "Xnvvm=",
                                         "Xptxas="};

struct Linker {
  std::mutex mutex;
  std::optional<jit::Link> link;  // absent if the options were refused
  std::string image;              // empty until the link is complete
  std::string errors;

  [[noreturn]] void refuse(nvJitLinkResult code, const std::string& message) {
    errors += "error: " + message + "\n";
    throw Refusal(code);
  }

  template <class Work>
  void logging(Work work) {
    refuse_unless(link.has_value(), NVJITLINK_ERROR_MISSING_ARCH);
    try {
      work();
    } catch (const jit::Error& error) {
      errors += std::string("error: ") + error.what() + "\n";
      throw;
    }
  }
};

template <class Work>
void with_linker(nvJitLinkHandle handle, Work work) {
  auto linker = handles<Linker>().get(handle);
  std::lock_guard lock(linker->mutex);
  work(*linker);
}

bool is_known(std::string_view option) {
  if (option.substr(0, 1) != "-") return false;
  option.remove_prefix(1);
  if (const size_t equals = option.find('='); equals != option.npos) option = option.substr(0, equals + 1);
  return std::find(std::begin(kOptions), std::end(kOptions), option) != std::end(kOptions);
}

uint32_t read_options(Linker& linker, uint32_t count, const char* const* options) {
  uint32_t capability = 0;
  for (uint32_t position = 0; position < count; ++position) {
    require(options && options[position]);
    const std::string option = options[position];
    if (!is_known(option)) linker.refuse(NVJITLINK_ERROR_UNRECOGNIZED_OPTION, "unknown option " + option);
    if (option.rfind("-arch=", 0) != 0) continue;
    if (std::sscanf(option.c_str(), "-arch=sm_%3u", &capability) != 1 &&
        std::sscanf(option.c_str(), "-arch=compute_%3u", &capability) != 1) {
      linker.refuse(NVJITLINK_ERROR_UNRECOGNIZED_ARCH,
                    option + " names no architecture; write it like -arch=sm_80");
    }
  }
  if (capability == 0)
    linker.refuse(NVJITLINK_ERROR_MISSING_ARCH, "an option such as -arch=sm_80 is required");
  return capability;
}

// The bytes say what an input is, so its stated type is only checked.
void add_input(Linker& linker, nvJitLinkInputType type, std::string bytes, const char* name) {
  const bool has_code = type >= NVJITLINK_INPUT_CUBIN && type <= NVJITLINK_INPUT_LIBRARY;
  if (!has_code && type != NVJITLINK_INPUT_ANY) {
    linker.refuse(NVJITLINK_ERROR_INCORRECT_INPUT_TYPE, "pobi links PTX, and images that hold it");
  }
  linker.logging([&] { linker.link->add(std::move(bytes), name ? name : ""); });
}

const std::string& linked_image(Linker& linker) {
  if (linker.image.empty()) linker.refuse(NVJITLINK_ERROR_INTERNAL, "nvJitLinkComplete has not succeeded");
  return linker.image;
}

std::string linked_ptx(Linker& linker) {
  linked_image(linker);
  const std::vector<std::string>& sources = linker.link->sources();
  if (sources.size() > 1) {
    linker.refuse(NVJITLINK_ERROR_INTERNAL,
                  "pobi does not merge several inputs into one PTX text; use nvJitLinkGetLinkedCubin");
  }
  return sources.front().c_str();
}

}  // namespace

void nvJitLinkVersion(unsigned* major, unsigned* minor) {
  *major = 13;
  *minor = 0;
}

void cuda12::nvJitLinkVersion(unsigned* major, unsigned* minor) {
  *major = 12;
  *minor = 9;
}

// The handle is given even if an option is refused, so that the caller can read the log.
void nvJitLinkCreate(nvJitLinkHandle* handle, uint32_t count, const char* const* options) {
  auto linker = std::make_shared<Linker>();
  store_handle(handle, handles<Linker>().add(linker));
  linker->link.emplace(read_options(*linker, count, options));
}

void nvJitLinkDestroy(nvJitLinkHandle* handle) {
  handles<Linker>().remove(*handle);
  *handle = nullptr;
}

void nvJitLinkAddData(nvJitLinkHandle handle, nvJitLinkInputType type, const void* data, size_t size,
                      const char* name) {
  require(data != nullptr);
  with_linker(handle, [&](Linker& linker) {
    add_input(linker, type, std::string(static_cast<const char*>(data), size), name);
  });
}

void nvJitLinkAddFile(nvJitLinkHandle handle, nvJitLinkInputType type, const char* path) {
  with_linker(handle, [&](Linker& linker) {
    std::string bytes;
    try {
      bytes = read_file(path);
    } catch (const Error&) {
      linker.refuse(NVJITLINK_ERROR_INVALID_INPUT, std::string("cannot read ") + path);
    }
    add_input(linker, type, std::move(bytes), path);
  });
}

void nvJitLinkComplete(nvJitLinkHandle handle) {
  with_linker(handle,
              [](Linker& linker) { linker.logging([&] { linker.image = linker.link->complete(); }); });
}

void nvJitLinkGetLinkedCubinSize(nvJitLinkHandle handle, size_t* size) {
  with_linker(handle, [&](Linker& linker) { *size = linked_image(linker).size(); });
}

void nvJitLinkGetLinkedCubin(nvJitLinkHandle handle, void* cubin) {
  with_linker(handle, [&](Linker& linker) { copy_image(cubin, linked_image(linker)); });
}

void nvJitLinkGetLinkedPtxSize(nvJitLinkHandle handle, size_t* size) {
  with_linker(handle, [&](Linker& linker) { *size = text_size(linked_ptx(linker)); });
}

void nvJitLinkGetLinkedPtx(nvJitLinkHandle handle, char* ptx) {
  with_linker(handle, [&](Linker& linker) { copy_text(ptx, linked_ptx(linker)); });
}

// An empty log has no size at all, which is how callers tell that there is nothing to show.
void nvJitLinkGetErrorLogSize(nvJitLinkHandle handle, size_t* size) {
  with_linker(handle, [&](Linker& linker) { *size = linker.errors.empty() ? 0 : text_size(linker.errors); });
}

void nvJitLinkGetErrorLog(nvJitLinkHandle handle, char* log) {
  with_linker(handle, [&](Linker& linker) {
    if (!linker.errors.empty()) copy_text(log, linker.errors);
  });
}

// There are no registers or times of an assembler to report, so this log is always empty.
void nvJitLinkGetInfoLogSize(nvJitLinkHandle handle, size_t* size) {
  with_linker(handle, [&](Linker&) { *size = 0; });
}

void nvJitLinkGetInfoLog(nvJitLinkHandle handle, char*) { handles<Linker>().get(handle); }

}  // namespace pobi::nvjitlink
