#include "devices/gpu/channel.h"

#include <algorithm>
#include <cstring>

#include "core/kernel_abi.h"
#include "devices/gpu/transfers.h"

namespace pobi::gpu {
namespace {

constexpr GridWorkspace kFreshWorkspace;
constexpr size_t kMostKernelsNamed = 3;

GpuLaunch describe(const Launch& launch, const Image& image, const Card& card) {
  static std::atomic<uint64_t> launch_count{0};
  GpuLaunch described{};
  described.globals = address_of(launch.memory->table);
  described.constants = address_of(launch.memory->constants);
  described.constants_size = launch.memory->constants_size;
  std::copy_n(launch.geometry.grid.begin(), 3, described.grid);
  std::copy_n(launch.geometry.block.begin(), 3, described.block);
  described.dynamic_shared_size = launch.geometry.dynamic_shared_size;
  described.processor_count = card.info.processor_count;
  described.grid_id = ++launch_count;
  described.number = image.number;
  return described;
}

}  // namespace

// In device memory.
struct Channel::Scratch {
  alignas(64) char parameters[kMaxParameterSize];
  alignas(64) uint64_t next_block;
  alignas(64) GridWorkspace workspace;
};

Channel::Scratch* Channel::scratch() {
  if (!scratch_) {
    scratch_ = card_.device_memory.allocate(sizeof(Scratch));
    queue_->fill(scratch_.get(), sizeof(Scratch), 0, 1);
  }
  return static_cast<Scratch*>(scratch_.get());
}

class Channel::Batch {
 public:
  Batch(Channel& channel, Services& services)
      : channel_(channel), card_(channel.card_), queue_(*channel.queue_), services_(services) {}

  void add(const Command& command) {
    if (const auto* copy = std::get_if<Copy>(&command)) return enqueue(queue_, *copy);
    if (const auto* fill = std::get_if<Fill>(&command)) return enqueue(queue_, *fill);
    if (const auto* gemm = std::get_if<Gemm>(&command)) return queue_.multiply(*gemm);
    if (const auto* convolution = std::get_if<VendorConvolution>(&command))
      return queue_.convolve(*convolution);
    if (std::holds_alternative<Release>(command)) return;
    const Launch& launch = std::get<Launch>(command).to_run();
    if (!launch.geometry.cooperative) return start(launch);
    finish();
    std::lock_guard alone(card_.cooperative_mutex);
    start(launch);
    finish();
  }

  void finish() {
    try {
      queue_.finish();
    } catch (const Error& error) {
      throw Error(error.status(), suspects() + error.what());
    }
    clock_.reset();
    if (std::exchange(prints_, false)) channel_.messages_->drain(services_);
    if (!kernels_.empty()) state_->check(queue_);
    kernels_.clear();
  }

 private:
  void start(const Launch& launch) {
    const auto& image = static_cast<const Image&>(*launch.executable);
    GpuLaunch described = describe(launch, image, card_);
    add_services(described, image);
    add_scratch(described, image, launch);

    std::string& argument = channel_.argument_;
    argument.assign(reinterpret_cast<const char*>(&described), sizeof described);
    if (!image.has(kParametersInMemory)) argument += launch.parameters;
    argument.resize(image.header.argument_size);
    const uint32_t shared_size =
        described.dynamic_shared_size + (image.has(kSharedArgument) ? image.header.shared_size : 0);
    try {
      queue_.launch({*image.program, launch.geometry.grid, image.launched_block(launch.geometry.block),
                     argument.data(), argument.size(), shared_size, image.has(kSharedArgument)});
    } catch (const Error& error) {
      throw Error(error.status(), "kernel " + card_.kernel_name(image.number) + ": " + error.what());
    }
    kernels_.push_back(image.number);
  }

  void add_services(GpuLaunch& described, const Image& image) {
    if (!state_) {
      auto make = [this] { return std::make_shared<ContextState>(card_, queue_); };
      state_ = std::static_pointer_cast<ContextState>(services_.device_state(make));
    }
    described.signals = state_->signals();
    if (image.has(kAllocates)) described.heap = state_->heap(queue_, services_.heap_limit);
    if (image.has(kReadsHostClock) && !clock_) clock_ = state_->start_clock();
    if (!image.has(kPrints)) return;
    std::optional<MessageBuffer>& messages = channel_.messages_;
    const size_t capacity = services_.print_limit;
    if (!prints_ && (!messages || messages->capacity != capacity)) messages.emplace(card_, queue_, capacity);
    described.messages = messages->address();
    prints_ = true;
  }

  void add_scratch(GpuLaunch& described, const Image& image, const Launch& launch) {
    if (image.has(kTakesTickets)) described.next_block = address_of(&channel_.scratch()->next_block);
    if (image.has(kParametersInMemory) && !launch.parameters.empty()) {
      char* parameters = channel_.scratch()->parameters;
      queue_.copy(parameters, launch.parameters.data(), launch.parameters.size());
      described.parameters = address_of(parameters);
    }
    if (launch.geometry.cooperative) {
      GridWorkspace* workspace = &channel_.scratch()->workspace;
      queue_.copy(workspace, &kFreshWorkspace, sizeof kFreshWorkspace);
      described.grid_workspace = address_of(workspace);
    }
  }

  // A driver does not say which kernel of a batch failed.
  std::string suspects() {
    std::sort(kernels_.begin(), kernels_.end());
    kernels_.erase(std::unique(kernels_.begin(), kernels_.end()), kernels_.end());
    std::string names;
    for (size_t index = 0; index < std::min(kernels_.size(), kMostKernelsNamed); ++index) {
      names += (index ? " or " : "kernel ") + card_.kernel_name(kernels_[index]);
    }
    if (kernels_.size() > kMostKernelsNamed) names += " or another";
    return names.empty() ? "" : names + ": ";
  }

  Channel& channel_;
  Card& card_;
  Queue& queue_;
  Services& services_;
  std::shared_ptr<ContextState> state_;
  std::shared_ptr<void> clock_;
  std::vector<uint32_t> kernels_;
  bool prints_ = false;
};

void Channel::run(const std::vector<const Command*>& commands, Services& services) {
  Batch batch(*this, services);
  for (const Command* command : commands) batch.add(*command);
  batch.finish();
}

bool Channel::recover() try {
  queue_->finish();
  scratch_.reset();
  messages_.reset();
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace pobi::gpu
