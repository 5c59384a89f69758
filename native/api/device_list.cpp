#include "api/device_list.h"

#include "devices/catalogue.h"
#include "devices/cpu/device.h"
#include "jit/wire.h"

namespace pobi {
namespace {

gpu::Findings find(const std::string& kind) {
  gpu::Findings findings;
  try {
    if (kind != kCpuKind) return find_adapters(kind);
    for (const DeviceInfo& info : cpu::describe_devices()) {
      gpu::Adapter& adapter = findings.adapters.emplace_back();
      adapter.info = info;
      adapter.target = kCpuKind;
      adapter.is_gpu = false;
    }
  } catch (const std::exception&) {
    findings.problems.push_back(current_error().what());
  }
  return findings;
}

}  // namespace

void pobi_list_devices(const char* kind, void (*on_answer)(const char* bytes, size_t size)) {
  const gpu::Findings findings = find(kind);
  jit::Writer writer;
  writer.u32(findings.adapters.size());
  for (const gpu::Adapter& adapter : findings.adapters) {
    const DeviceInfo& info = adapter.info;
    writer.list({info.kind, info.name, adapter.target, adapter.driver, adapter.identity(), adapter.problem});
    writer.u32(info.number).u32(info.processor_count).u64(info.total_memory);
    writer.u32(adapter.is_gpu).u32(info.abilities.is_integrated);
    writer.u32(info.abilities.maps_host_memory && info.abilities.has_managed_memory);
  }
  const std::string answer = writer.list(findings.problems).list(findings.files).take();
  on_answer(answer.data(), answer.size());
}

}  // namespace pobi
