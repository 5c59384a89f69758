#include <algorithm>
#include <cstdio>
#include <optional>
#include <set>

#include "devices/opencl/driver.h"
#include "devices/opencl/platforms.h"
#include "jit/system.h"

namespace pobi::opencl {
namespace {

constexpr std::pair<const char*, Addressing> kAddressings[] = {{"usm", Addressing::kUnified},
                                                               {"svm", Addressing::kFineShared},
                                                               {"coarse-svm", Addressing::kCoarseShared},
                                                               {"addresses", Addressing::kBufferAddresses}};

std::set<std::string> names_in(const std::string& list) {
  std::set<std::string> names;
  for (size_t end = 0, start; (start = list.find_first_not_of(", ", end)) != std::string::npos;) {
    end = list.find_first_of(", ", start);
    names.insert(list.substr(start, end - start));
  }
  return names;
}

class Describer {
 public:
  Describer(cl_platform_id platform, cl_device_id device) : api_{platform}, device_(device) {
    std::sscanf(text(CL_DEVICE_VERSION).c_str(), "OpenCL %d", &version_);
  }

  gpu::Adapter describe() const {
    gpu::Adapter adapter;
    adapter.info = {kKind,
                    text(CL_DEVICE_NAME),
                    processor_count(),
                    wide(CL_DEVICE_GLOBAL_MEM_SIZE),
                    wide(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
                    0};
    adapter.target = target();
    adapter.driver = platform_text(CL_PLATFORM_NAME) + " " + text(CL_DRIVER_VERSION);
    adapter.is_gpu = wide(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    adapter.problem = problem();
    if (!adapter.problem.empty()) return adapter;

    const auto [name, addressing] = *best_addressing();
    adapter.driver += std::string(", ") + name;
    adapter.info.abilities = abilities(addressing);
    const Choice choice{api_.platform,          device_,           version_, addressing, is_processor(),
                        adapter.info.abilities, adapter.identity()};
    adapter.open = [choice] { return open_driver(choice); };
    return adapter;
  }

 private:
  std::string text(cl_uint name) const { return query_text(api_.clGetDeviceInfo, device_, name); }
  cl_uint narrow(cl_uint name) const { return query_number<cl_uint>(api_.clGetDeviceInfo, device_, name); }
  cl_ulong wide(cl_uint name) const { return query_number<cl_ulong>(api_.clGetDeviceInfo, device_, name); }
  std::string platform_text(cl_uint name) const {
    return query_text(api_.clGetPlatformInfo, api_.platform, name);
  }

  bool has(const std::string& extension) const {
    return extensions_.find(" " + extension + " ") != std::string::npos;
  }

  bool is_processor() const { return wide(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU; }

  // Each must be able to hold a block. On Intel's GPUs that takes a sub-slice, of several compute units.
  uint32_t processor_count() const {
    const cl_uint units = narrow(CL_DEVICE_MAX_COMPUTE_UNITS);
    if (is_processor() || !has("cl_intel_device_attribute_query")) return units;
    return std::max(units / std::max(narrow(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL), 1u), 1u);
  }

  // Other drivers offer such sub-groups too, but give wrong values where lanes have diverged.
  bool has_trusted_sub_groups() const {
    if (platform_text(CL_PLATFORM_VENDOR).rfind("Intel", 0) != 0) return false;
    for (const char* needed : {"cl_intel_required_subgroup_size", "cl_intel_subgroups",
                               "cl_khr_subgroup_ballot", "cl_khr_subgroup_shuffle"}) {
      if (!has(needed)) return false;
    }
    const std::string bytes = query_bytes(api_.clGetDeviceInfo, device_, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
    std::vector<size_t> sizes(bytes.size() / sizeof(size_t));
    std::copy_n(bytes.data(), sizes.size() * sizeof(size_t), reinterpret_cast<char*>(sizes.data()));
    return std::count(sizes.begin(), sizes.end(), 32) > 0;
  }

  std::vector<std::pair<std::string, bool>> features() const {
    const cl_ulong floats = wide(CL_DEVICE_SINGLE_FP_CONFIG);
    return {
        {"cpu", is_processor()},
        {"denormals", floats & CL_FP_DENORM},
        {"fp16", has("cl_khr_fp16")},
        {"fp64", has("cl_khr_fp64")},
        {"ieee-divide", floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
        {"int64-atomics", has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics")},
        {"repeats-loads", is_processor() && platform_text(CL_PLATFORM_NAME) == "Portable Computing Language"},
        {"sub-groups-32", has_trusted_sub_groups()}};
  }

  std::string target() const {
    std::string target = kKind;
    for (const auto& [name, is_present] : features()) {
      if (is_present && unwanted_.count(name) == 0) target += ":" + name;
    }
    return target;
  }

  // The setting is for ruling out a fault, so a mistake in it must not pass for an answer.
  std::string problem_with_unwanted() const {
    std::set<std::string> unknown = unwanted_;
    std::string choices;
    for (const auto& feature : features()) {
      unknown.erase(feature.first);
      choices += (choices.empty() ? "" : ", ") + feature.first;
    }
    if (unknown.empty()) return "";
    return "POBI_OPENCL_WITHOUT names \"" + *unknown.begin() + "\"; unset it, or choose among " + choices;
  }

  bool offers(Addressing addressing) const {
    switch (addressing) {
      case Addressing::kUnified:
        return has("cl_intel_unified_shared_memory") &&
               wide(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
      case Addressing::kFineShared: return wide(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
      case Addressing::kCoarseShared:
        return wide(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
      default: return version_ >= 3 && has("cl_ext_buffer_device_address");
    }
  }

  std::optional<std::pair<const char*, Addressing>> best_addressing() const {
    for (const auto& entry : kAddressings) {
      if ((chosen_.empty() || chosen_ == entry.first) && offers(entry.second)) return entry;
    }
    return std::nullopt;
  }

  std::string problem() const {
    if (version_ < 2) return "its driver has " + text(CL_DEVICE_VERSION) + ", and pobi needs 2.0 or later";
    if (narrow(CL_DEVICE_ADDRESS_BITS) != 64) return "its addresses do not have 64 bits";
    if (!narrow(CL_DEVICE_COMPILER_AVAILABLE)) return "its driver has no compiler";
    if (best_addressing()) return problem_with_unwanted();
    if (!chosen_.empty()) {
      return "its driver does not offer \"" + chosen_ +
             "\"; unset POBI_OPENCL_MEMORY, or set it to another of usm, svm, coarse-svm and addresses";
    }
    return "CUDA kernels keep pointers in device memory, and its driver has no way to follow them: "
           "no unified shared memory, shared virtual memory or buffer device addresses";
  }

  Abilities abilities(Addressing addressing) const {
    Abilities abilities;
    abilities.max_block_threads = std::min<cl_ulong>(wide(CL_DEVICE_MAX_WORK_GROUP_SIZE), UINT32_MAX);
    abilities.max_shared_size = std::min<cl_ulong>(wide(CL_DEVICE_LOCAL_MEM_SIZE), UINT32_MAX);
    abilities.is_integrated = !is_processor() && narrow(CL_DEVICE_HOST_UNIFIED_MEMORY);
    const cl_ulong shared = wide(CL_DEVICE_SVM_CAPABILITIES);
    const bool is_fine = addressing == Addressing::kFineShared;
    abilities.maps_host_memory = abilities.has_managed_memory = is_fine;
    abilities.has_host_atomics = is_fine && shared & CL_DEVICE_SVM_ATOMICS;
    abilities.has_concurrent_managed_memory = abilities.has_host_atomics;
    if (addressing == Addressing::kUnified) add_unified_abilities(abilities);
    // A GPU that can reach any page would do so across a bus, and programs expect its own memory.
    abilities.reaches_any_page =
        is_processor() && abilities.maps_host_memory && shared & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    return abilities;
  }

  void add_unified_abilities(Abilities& abilities) const {
    const cl_ulong host = wide(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL);
    const cl_ulong managed = wide(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);
    abilities.maps_host_memory = host & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
    abilities.has_host_atomics = host & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    abilities.has_managed_memory = managed & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
    abilities.has_concurrent_managed_memory = managed & CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
  }

  const Api api_;
  const cl_device_id device_;
  const std::string extensions_ = " " + text(CL_DEVICE_EXTENSIONS) + " ";
  const std::string chosen_ = jit::environment("POBI_OPENCL_MEMORY");
  const std::set<std::string> unwanted_ = names_in(jit::environment("POBI_OPENCL_WITHOUT"));
  int version_ = 0;
};

std::vector<cl_device_id> devices_of(const Api& api) {
  cl_uint count = 0;
  if (api.clGetDeviceIDs(api.platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  if (api.clGetDeviceIDs(api.platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr) != CL_SUCCESS)
    return {};
  return devices;
}

}  // namespace

gpu::Findings find_adapters() {
  gpu::Findings findings;
  std::vector<gpu::Adapter>& adapters = findings.adapters;
  for (cl_platform_id platform : find_platforms(findings)) {
    const Api api{platform};
    const std::vector<cl_device_id> devices = devices_of(api);
    for (cl_device_id device : devices) adapters.push_back(Describer(platform, device).describe());
    if (!devices.empty()) continue;
    const std::string name = query_text(api.clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    findings.problems.push_back("the OpenCL driver " + name + " is installed, but finds no device");
  }
  std::stable_partition(adapters.begin(), adapters.end(), [](const auto& adapter) { return adapter.is_gpu; });
  for (size_t number = 0; number < adapters.size(); ++number) adapters[number].info.number = number;
  return findings;
}

}  // namespace pobi::opencl
