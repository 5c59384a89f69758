#include "devices/cpu/sanitizer/runtime_calls.h"

#include "core/printf.h"
#include "devices/cpu/sanitizer/guarded_memory.h"

namespace pobi::cpu::sanitizer {
namespace {

Diagnosis diagnose_free(uint64_t address) {
  std::optional<GuardedBlock> block = nearest_block(address);
  if (!block || block->owner != Owner::kKernel) {
    return {"invalid free", [] { return "did not come from malloc in a kernel"; }};
  }
  if (block->start == address && block->freed) return {"double free", [] { return "was freed before"; }};
  return {"invalid free", [address, range = Range{block->start, block->size}] {
            return range.relation(address, 1) + "a device-malloc block of " + counted(range.size, "byte");
          }};
}

class CheckedMemory final : public PrintfMemory {
 public:
  CheckedMemory(Bounds& bounds, const Site& site, uint32_t thread)
      : bounds_(bounds), site_(site), thread_(thread) {}

  bool can_read(const char* bytes, size_t size) override {
    return is_good = is_good && bounds_.check_bytes(site_, thread_, reinterpret_cast<uint64_t>(bytes), size);
  }

  bool can_read_text(const char* text, size_t limit) override {
    return is_good = is_good && bounds_.check_text(site_, thread_, reinterpret_cast<uint64_t>(text), limit);
  }

  bool is_good = true;

 private:
  Bounds& bounds_;
  const Site& site_;
  const uint32_t thread_;
};

}  // namespace

void checked_free(Reporter& reporter, const Site& site, uint32_t thread, uint64_t address) {
  if (!address || reporter.check.services.release(reinterpret_cast<void*>(address))) return;
  Diagnosis diagnosis = diagnose_free(address);
  reporter.check.fault(Status::kLaunchFailed);
  reporter.report(
      {Severity::kError, diagnosis.problem, &site}, [&] { return diagnosis.problem; },
      [&] {
        return reporter.culprit(thread) +
               Reporter::line("the address " + hexadecimal(address) + " " + diagnosis.explanation());
      });
}

bool check_printf(Bounds& bounds, const Site& site, uint32_t thread, uint64_t format, uint64_t arguments) {
  if (!format || !bounds.check_text(site, thread, format)) return false;
  CheckedMemory memory(bounds, site, thread);
  format_packed(reinterpret_cast<const char*>(format), reinterpret_cast<const char*>(arguments), &memory);
  return memory.is_good;
}

}  // namespace pobi::cpu::sanitizer
