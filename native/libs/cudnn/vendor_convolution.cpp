// Convolutions by the library of the GPU's vendor. It chooses its method by the shapes, so each problem must
// first pass a trial on the device. A library that gets one wrong then only costs speed.
#include <cmath>
#include <map>
#include <random>

#include "core/context.h"
#include "libs/cudnn/convolution.h"

namespace pobi::libs::cudnn {
namespace {

using Plan = VendorConvolution::Plan;

// For less, one portable kernel is as quick, and the library need not even be loaded.
constexpr double kLeastWork = 64 * 64 * 64;
constexpr int kSamples = 64;

std::vector<int> narrow(const Sizes& sizes) { return {sizes.begin(), sizes.end()}; }

bool has_order(const Convolution& given, Order order) {
  const auto fits = [&](const Tensor& tensor) {
    return tensor.is_laid_out_as(tensor.packed_as(given.x.type(), order));
  };
  return fits(given.x) && fits(given.w) && fits(given.y);
}

bool is_in_device_memory(const Tensor& tensor) {
  const auto allocation = address_space().find(tensor.array.data);
  return allocation && allocation->kind == MemoryKind::kDevice;
}

std::optional<VendorConvolution> describe(const Convolution& given) {
  const Sliding& sliding = given.sliding;
  const Type type = given.x.type();
  const Order order = has_order(given, Order::kChannelsFirst) ? Order::kChannelsFirst : Order::kChannelsLast;
  if (type == CUDA_R_64F || given.x.rank() < 4 || !has_order(given, order) || !given.blend.is_plain())
    return {};
  if (sliding.is_flipped || sliding.pad_before != sliding.pad_after) return {};
  const auto tensor = [&](const Tensor& each) {
    return VendorConvolution::Tensor{each.array.data, narrow(each.sizes),
                                     narrow(each.packed_as(type, order).steps)};
  };
  const Gemm::Element narrow_element = type == CUDA_R_16F ? Gemm::Element::kHalf : Gemm::Element::kBFloat16;
  return VendorConvolution{
      given.direction,        type == CUDA_R_32F ? Gemm::Element::kFloat : narrow_element,
      tensor(given.x),        tensor(given.w),
      tensor(given.y),        narrow(sliding.pad_before),
      narrow(sliding.stride), narrow(sliding.dilation),
      given.groups()};
}

// The same problem on small whole numbers. The host computes some elements of the result.
template <class T>
class Trial {
 public:
  Trial(Context& context, const Convolution& problem)
      : context_(context), on_device_(problem), on_host_(problem) {
    for (Tensor Convolution::* operand : {&Convolution::x, &Convolution::w, &Convolution::y}) {
      std::vector<T>& values = values_.emplace_back((problem.*operand).count());
      for (T& value : values) value = int(random_() % 3) - 1;
      (on_host_.*operand).array.data = values.data();
      (on_device_.*operand).array.data = allocate(values.size() * sizeof(T));
      transfer(on_device_.*operand, on_host_.*operand);
    }
  }

  bool passes(Plan plan) {
    VendorConvolution described = describe(on_device_).value();
    described.plan = plan;
    described.workspace = allocate(plan.workspace_size);
    const Command command = described;
    context_.device.run({&command}, context_.services);
    transfer(on_host_.result(), on_device_.result());
    for (const dnn::Correlation& job : correlations_of(on_host_)) {
      for (int sample = 0; sample < kSamples; ++sample) {
        if (!(on_host_.direction == Direction::kFilter ? has_weight(job) : has_output(job))) return false;
      }
    }
    return true;
  }

 private:
  void* allocate(size_t size) { return storage_.emplace_back(context_.device.allocate(size + 1)).get(); }

  void transfer(const Tensor& to, const Tensor& from) {
    context_.device.run(Copy{{to.array.as<char>()}, {from.array.as<char>()}, {to.count() * sizeof(T)}});
  }

  // Close enough for bf16, and for methods that transform their operands.
  static bool is_near(float got, float sum) { return std::abs(got - sum) < 0.25 + 0.01 * std::abs(sum); }

  bool has_output(const dnn::Correlation& job) {
    const dnn::Place output = job.y.place(random_() % job.y.count());
    const int group = output.channel / job.w.images;
    float sum = 0;
    for (int term = 0; term < job.depth(); ++term) {
      const dnn::Place tap = job.tap(output.channel % job.w.images, term);
      sum += job.input<T>(output, group, tap) * float(job.weight<T>(group, tap));
    }
    return is_near(job.y.at<T>(output), sum);
  }

  bool has_weight(const dnn::Correlation& job) {
    const int group = random_() % job.groups, channel = random_() % job.w.images;
    const dnn::Place tap = job.tap(channel, random_() % job.depth());
    float sum = 0;
    for (int position = 0; position < job.positions(); ++position) {
      const dnn::Place output = job.output(position, group, channel);
      sum += job.input<T>(output, group, tap) * float(job.y.at<T>(output));
    }
    return is_near(job.weight<T>(group, tap), sum);
  }

  Context& context_;
  Convolution on_device_, on_host_;
  std::minstd_rand random_;
  std::deque<std::vector<T>> values_;
  std::vector<std::shared_ptr<void>> storage_;
};

std::optional<Plan> try_out(Context& context, const Convolution& given, const VendorConvolution& described) {
  std::string problem = "gave a wrong result in a trial";
  try {
    const std::optional<Plan> plan = context.device.plan(described);
    bool passes = !plan;
    with_type_among<float, Half, BFloat16>(given.x.type(), [&](auto zero) {
      passes = passes || Trial<decltype(zero)>(context, given).passes(*plan);
    });
    if (passes) return plan;
  } catch (const Error& error) {
    problem = std::string("failed a trial: ") + error.what();
  }
  report("the convolution library of " + context.device.info().identifier() + " " + problem +
         "; pobi's own kernels will do that convolution");
  return {};
}

std::optional<Plan> trusted_plan(Context& context, const Convolution& given,
                                 const VendorConvolution& described) {
  static std::mutex mutex;
  static auto& plans = *new std::map<std::pair<const Device*, std::vector<int>>, std::optional<Plan>>;
  std::vector<int> key{int(described.direction), int(described.element)};
  for (const auto* part : {&described.x.sizes, &described.x.steps, &described.w.sizes, &described.w.steps,
                           &described.pad, &described.stride, &described.dilation}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = plans.try_emplace({&context.device, key});
  if (is_new) entry->second = try_out(context, given, described);
  return entry->second;
}

}  // namespace

bool convolve_by_vendor(Queue& queue, const Convolution& given) {
  const double work = double(given.y.count()) * given.w.count() / given.w.sizes[0];
  if (!queue.prefers_kernels() || queue.is_portable() || work < kLeastWork) return false;
  if (!is_in_device_memory(given.x) || !is_in_device_memory(given.w) || !is_in_device_memory(given.y))
    return false;
  std::optional<VendorConvolution> described = describe(given);
  const std::optional<Plan> plan =
      described ? trusted_plan(queue.stream().context, given, *described) : std::nullopt;
  if (!plan) return false;
  described->plan = *plan;
  described->workspace = queue.scratch(plan->workspace_size);
  queue.stream().post(*described);
  return true;
}

}  // namespace pobi::libs::cudnn
