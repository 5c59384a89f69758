#include "devices/cpu/hot_versions.h"

#include <algorithm>
#include <cstring>

#include "core/memory.h"
#include "core/threads.h"
#include "jit/system.h"

namespace pobi::cpu {
namespace {

constexpr uint32_t kWord = sizeof(uint32_t);
constexpr size_t kSlots = 32;
constexpr size_t kMaxValuesOfSteadyByte = 16;
constexpr size_t kMaxCostsKept = 256;
constexpr uint64_t kHotNs = 100'000'000;
constexpr uint64_t kSampleNs = 200'000;  // looking at arguments takes longer than a small launch
constexpr uint64_t kLeastHotLaunches = 2;

enum class Policy { kAuto, kNever, kAlways };

Policy read_policy() {
  const std::string value = jit::environment("POBI_SPECIALIZE");
  if (value.empty() || value == "auto") return Policy::kAuto;
  if (value == "never") return Policy::kNever;
  if (value == "always") return Policy::kAlways;
  throw Error(Status::kInvalidValue,
              "POBI_SPECIALIZE is \"" + value + "\". Unset it, or choose one of auto, never, always");
}

Policy policy() {
  static const Policy chosen = read_policy();
  return chosen;
}

uint32_t word_at(const Launch& launch, size_t offset) {
  static_assert(kMaxParameterSize <= jit::kGridOffset);
  if (offset >= jit::kGridOffset) return launch.geometry.grid[(offset - jit::kGridOffset) / kWord % 3];
  const std::string& parameters = launch.parameters;
  uint32_t word = 0;
  if (offset < parameters.size()) {
    std::memcpy(&word, parameters.data() + offset, std::min<size_t>(kWord, parameters.size() - offset));
  }
  return word;
}

bool is_in_pointer(const Launch& launch, size_t offset) {
  const uint64_t high = word_at(launch, offset | kWord), low = word_at(launch, offset & ~size_t{kWord});
  return high != 0 && address_space().find(reinterpret_cast<void*>(high << 32 | low));
}

bool has_arguments(const Launch& launch, const jit::Arguments& arguments) {
  auto is_passed = [&](const jit::Word& word) {
    return (word_at(launch, word.offset) & word.mask) == word.bits;
  };
  return launch.geometry.block == arguments.block &&
         std::all_of(arguments.words.begin(), arguments.words.end(), is_passed);
}

// One compile at a time leaves the other cores to the program.
std::atomic<bool> is_compiling{false};

}  // namespace

jit::Words ArgumentHistory::steady_words(const Launch& launch) {
  const size_t axes = launch.geometry.grid.size();
  const size_t count = (launch.parameters.size() + kWord - 1) / kWord;
  seen_.resize((count + axes) * kWord);
  jit::Words steady;
  for (size_t index = 0; index < count + axes; ++index) {
    const uint32_t offset = index < count ? index * kWord : jit::kGridOffset + (index - count) * kWord;
    if (index < count && is_in_pointer(launch, offset)) continue;
    const uint32_t bits = word_at(launch, offset);
    uint32_t mask = 0;
    for (uint32_t byte = 0; byte < kWord; ++byte) {
      auto& seen = seen_[index * kWord + byte];
      if (seen.set(bits >> 8 * byte & 0xff).count() <= kMaxValuesOfSteadyByte) mask |= 0xffu << 8 * byte;
    }
    steady.push_back({offset, mask, bits & mask});
  }
  return steady;
}

std::shared_ptr<HotVersions> HotVersions::open(jit::ModuleCode& code, const std::string& kernel,
                                               std::optional<Shape> block) {
  if (policy() == Policy::kNever || jit::sanitizing()) return nullptr;
  auto versions = std::make_shared<HotVersions>(code, kernel, block);
  for (size_t slot = 0; slot < kSlots; ++slot) {
    const std::optional<jit::HotImage> cached = code.cached_hot_image(kernel, block, slot);
    if (!cached) break;
    versions->install(slot, *cached);
  }
  return versions;
}

void HotVersions::prepare(const Launch& launch) {
  if (policy() != Policy::kAlways) return;
  std::unique_lock lock(mutex_);
  if (has_given_up_ || look_up(launch)) return;
  const jit::Arguments arguments{launch.geometry.block, history_.steady_words(launch)};
  lock.unlock();
  compile(arguments);
}

std::shared_ptr<const Image> HotVersions::find(const Launch& launch) {
  std::lock_guard lock(mutex_);
  return look_up(launch);
}

// Of several that serve, the one that knows most.
std::shared_ptr<const Image> HotVersions::look_up(const Launch& launch) {
  Version* best = nullptr;
  for (Version& version : slots_) {
    const bool knows_more = !best || version.arguments.words.size() > best->arguments.words.size();
    if (knows_more && has_arguments(launch, version.arguments)) best = &version;
  }
  if (!best) return nullptr;
  best->is_used = true;
  return best->image;
}

void HotVersions::add_time(const Launch& launch, uint64_t ns) {
  if ((unsampled_ns_ += ns) < kSampleNs) return;
  ns = unsampled_ns_.exchange(0);
  std::lock_guard lock(mutex_);
  if (has_given_up_ || look_up(launch)) return;
  if (costs_.size() >= kMaxCostsKept) costs_.clear();
  const jit::Arguments arguments{launch.geometry.block, history_.steady_words(launch)};
  Cost& cost = costs_[arguments];
  cost = {cost.ns + ns, cost.launches + 1};
  if (cost.ns < kHotNs || cost.launches < kLeastHotLaunches || is_compiling.exchange(true)) return;
  costs_.erase(arguments);
  auto in_background = [self = shared_from_this(), arguments] {
    self->compile(arguments);
    is_compiling = false;
  };
  if (!start_thread("pobi compile", in_background)) is_compiling = false;
}

// A new slot, or else one that an earlier run filled and this one has had no use for.
std::optional<size_t> HotVersions::slot_to_fill() {
  std::lock_guard lock(mutex_);
  if (slots_.size() < kSlots) return slots_.size();
  auto unused = std::find_if(slots_.begin(), slots_.end(), [](const Version& each) { return !each.is_used; });
  if (unused != slots_.end()) return unused - slots_.begin();
  has_given_up_ = true;
  return std::nullopt;
}

// The kernel runs without it, so a failure is not the program's.
void HotVersions::compile(const jit::Arguments& arguments) noexcept try {
  const std::optional<size_t> slot = slot_to_fill();
  if (!slot) return;
  install(*slot, code_->hot_image(kernel_, block_, *slot, arguments));
  std::lock_guard lock(mutex_);
  slots_[*slot].is_used = true;
} catch (const std::exception&) {
  report("kernel " + demangle(kernel_) + " is not specialised: " + current_error().what());
  std::lock_guard lock(mutex_);
  has_given_up_ = true;
}

void HotVersions::install(size_t slot, const jit::HotImage& compiled) {
  Version version{compiled.arguments, std::make_shared<Image>(kernel_, compiled.image, " (specialised)")};
  std::lock_guard lock(mutex_);
  slots_.resize(std::max(slots_.size(), slot + 1));
  slots_[slot] = std::move(version);
}

}  // namespace pobi::cpu
