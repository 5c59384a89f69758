#include "devices/catalogue.h"

#include <algorithm>

#include "devices/cpu/device.h"
#include "devices/gpu/device.h"
#include "devices/hip/driver.h"
#include "devices/opencl/driver.h"
#include "jit/survey.h"
#include "jit/system.h"

namespace pobi {
namespace {

// As in "amd:0", or "amd" for all of that kind.
class Name {
 public:
  explicit Name(std::string given) : text(std::move(given)), kind(text.substr(0, text.find(':'))) {
    if (!is_cpu() && kind != hip::kKind && kind != opencl::kKind) refuse({});
    if (is_cpu() || !jit::sanitizing()) return;
    throw Error(Status::kNotSupported,
                "the sanitizer does not run on " + text + "; use `--device cpu` with it");
  }

  bool is_cpu() const { return kind == kCpuKind; }

  // OpenCL's devices share no memory, as CUDA's must, so a process has only one of them.
  bool selects(const DeviceInfo& info) const {
    return text == info.identifier() || (text == kind && (kind != opencl::kKind || info.number == 0));
  }

  std::vector<DeviceInfo> select(std::vector<DeviceInfo> devices,
                                 const std::vector<std::string>& problems) const {
    auto is_unwanted = [this](const DeviceInfo& info) { return !selects(info); };
    devices.erase(std::remove_if(devices.begin(), devices.end(), is_unwanted), devices.end());
    if (devices.empty()) refuse(problems);
    return devices;
  }

  const std::string text;
  const std::string kind;

 private:
  [[noreturn]] void refuse(const std::vector<std::string>& problems) const {
    std::string message = "there is no device \"" + text + "\"";
    for (const std::string& problem : problems) message += "; " + problem;
    message += "; `pobi devices` lists the choices, and ";
    throw Error(Status::kNoDevice,
                message + (is_cpu() ? "POBI_CPU_DEVICES adds more" : "`pobi doctor` says what is missing"));
  }
};

DeviceInfo info_of(const jit::SurveyedDevice& device) {
  return {device.kind, device.name, 0, device.memory, 0, static_cast<int>(device.number)};
}

// Settings that only the CPU has are a way of asking for it.
std::optional<jit::SurveyedDevice> default_gpu(bool afresh) {
  if (!jit::environment("POBI_CPU_DEVICES").empty() || jit::sanitizing() || !jit::may_have_gpu())
    return std::nullopt;
  try {
    const jit::Survey survey = jit::survey("", afresh);
    report(survey.notice);
    if (!survey.devices.empty()) return survey.devices[0];
  } catch (const jit::Error& error) {
    report(std::string("cannot look for a GPU, so the CPU is used: ") + error.what());
  }
  return std::nullopt;
}

// A driver may have changed in a way that the survey's stamps do not show.
std::vector<gpu::Adapter> default_adapters() {
  for (bool afresh : {false, true}) {
    const std::optional<jit::SurveyedDevice> tested = default_gpu(afresh);
    if (!tested) return {};
    for (const gpu::Adapter& adapter : find_adapters(tested->kind).adapters) {
      if (adapter.info.number == info_of(*tested).number && adapter.identity() == tested->identity)
        return {adapter};
    }
  }
  report("this program cannot open the GPU that passed its self-test, so the CPU is used; see `pobi doctor`");
  return {};
}

std::vector<DeviceInfo> infos_of(const std::vector<gpu::Adapter>& adapters) {
  std::vector<DeviceInfo> infos;
  for (const gpu::Adapter& adapter : adapters) infos.push_back(adapter.info);
  return infos;
}

std::vector<std::unique_ptr<Device>> open_adapters(const std::vector<gpu::Adapter>& adapters,
                                                   const std::vector<DeviceInfo>& chosen) {
  std::vector<std::unique_ptr<Device>> devices;
  for (const DeviceInfo& info : chosen) {
    auto is_it = [&](const gpu::Adapter& adapter) { return adapter.info.number == info.number; };
    devices.push_back(gpu::open_device(*std::find_if(adapters.begin(), adapters.end(), is_it)));
  }
  return devices;
}

}  // namespace

gpu::Findings find_adapters(const std::string& kind) {
  return kind == hip::kKind ? hip::find_adapters() : opencl::find_adapters();
}

std::vector<DeviceInfo> present_devices() {
  const std::string setting = jit::environment("POBI_DEVICE");
  if (setting.empty()) {
    const std::optional<jit::SurveyedDevice> tested = default_gpu(false);
    return tested ? std::vector{info_of(*tested)} : cpu::describe_devices();
  }
  const Name name(setting);
  if (name.is_cpu()) return name.select(cpu::describe_devices(), {});
  std::vector<DeviceInfo> infos;
  for (const jit::SurveyedDevice& device : jit::survey(name.kind).devices) infos.push_back(info_of(device));
  return name.select(infos, {});
}

std::vector<std::unique_ptr<Device>> open_devices(const DeviceFilter& filter) {
  const std::string setting = jit::environment("POBI_DEVICE");
  if (setting.empty()) {
    const std::vector<gpu::Adapter> adapters = default_adapters();
    if (adapters.empty()) return cpu::open_devices(filter(cpu::describe_devices()));
    return open_adapters(adapters, filter(infos_of(adapters)));
  }
  const Name name(setting);
  if (name.is_cpu()) return cpu::open_devices(filter(name.select(cpu::describe_devices(), {})));
  const gpu::Findings findings = find_adapters(name.kind);
  return open_adapters(findings.adapters,
                       filter(name.select(infos_of(findings.adapters), findings.problems)));
}

}  // namespace pobi
