// This uses MIOpen's immediate mode, which chooses from its database and times nothing.
#include "devices/hip/miopen.h"

#include <array>

#include "devices/hip/companions.h"

namespace pobi::hip {
namespace {

constexpr int kCorrelation = 0;    // miopenConvolution
constexpr int kDeterministic = 1;  // pobi's cuDNN tells programs that its engine is
constexpr size_t kMostSolutions = 8;
constexpr size_t kLargestWorkspace = 1 << 30;

struct Solution {
  float time;
  size_t workspace_size;
  uint64_t id;
};

// The calls of one direction. Each takes a handle, two inputs, the convolution and the result.
struct Calls {
  Entry<int(void*, void*, void*, void*, void*, size_t, size_t*, Solution*)> list;
  Entry<int(void*, void*, void*, void*, void*, uint64_t)> compile;
  Entry<int(void*, void*, const void*, void*, const void*, void*, void*, void*, void*, size_t, uint64_t)> run;
};

struct Library {
  void* const library;

  const Entry<int(void**, hipStream_t)> create{library, "miopenCreateWithStream"};
  const Entry<int(void**)> create_tensor{library, "miopenCreateTensorDescriptor"};
  const Entry<int(void*, int, int, const int*, const int*)> set_tensor{library, "miopenSetTensorDescriptor"};
  const Entry<int(void*)> destroy_tensor{library, "miopenDestroyTensorDescriptor"};
  const Entry<int(void**)> create_sliding{library, "miopenCreateConvolutionDescriptor"};
  const Entry<int(void*, int, const int*, const int*, const int*, int)> set_sliding{
      library, "miopenInitConvolutionNdDescriptor"};
  const Entry<int(void*, int)> set_groups{library, "miopenSetConvolutionGroupCount"};
  const Entry<int(void*, int, int)> set_attribute{library, "miopenSetConvolutionAttribute"};
  const Entry<int(void*)> destroy_sliding{library, "miopenDestroyConvolutionDescriptor"};

  // In the order of VendorConvolution::Direction.
  const Calls directions[3] = {{{library, "miopenConvolutionForwardGetSolution"},
                                {library, "miopenConvolutionForwardCompileSolution"},
                                {library, "miopenConvolutionForwardImmediate"}},
                               {{library, "miopenConvolutionBackwardDataGetSolution"},
                                {library, "miopenConvolutionBackwardDataCompileSolution"},
                                {library, "miopenConvolutionBackwardDataImmediate"}},
                               {{library, "miopenConvolutionBackwardWeightsGetSolution"},
                                {library, "miopenConvolutionBackwardWeightsCompileSolution"},
                                {library, "miopenConvolutionBackwardWeightsImmediate"}}};
};

const Library* library() {
  static const Library* const opened = open_companion<Library>({"libMIOpen.so.1"});
  return opened;
}

int datatype(Gemm::Element element) {
  switch (element) {
    case Gemm::Element::kHalf: return 0;
    case Gemm::Element::kFloat: return 1;
    case Gemm::Element::kBFloat16: return 5;
    default: throw Error(Status::kNotSupported);
  }
}

using Descriptor = std::unique_ptr<void, int (*)(void*)>;

Descriptor create(const Entry<int(void**)>& make, const Entry<int(void*)>& destroy) {
  void* made = nullptr;
  call_companion(make, &made);
  return {made, destroy.function};
}

struct Operand {
  Operand(const VendorConvolution::Tensor& tensor, Gemm::Element element)
      : shape(create(library()->create_tensor, library()->destroy_tensor)), data(tensor.data) {
    call_companion(library()->set_tensor, shape.get(), datatype(element), int(tensor.sizes.size()),
                   tensor.sizes.data(), tensor.steps.data());
  }

  const Descriptor shape;
  void* const data;
};

struct Problem {
  using Direction = VendorConvolution::Direction;

  explicit Problem(const VendorConvolution& given)
      : calls(library()->directions[static_cast<int>(given.direction)]),
        first(given.direction == Direction::kForward ? given.w : given.y, given.element),
        second(given.direction == Direction::kData ? given.w : given.x, given.element),
        result(std::array{given.y, given.x, given.w}[static_cast<int>(given.direction)], given.element),
        sliding(create(library()->create_sliding, library()->destroy_sliding)) {
    call_companion(library()->set_sliding, sliding.get(), int(given.pad.size()), given.pad.data(),
                   given.stride.data(), given.dilation.data(), kCorrelation);
    call_companion(library()->set_groups, sliding.get(), given.groups);
    call_companion(library()->set_attribute, sliding.get(), kDeterministic, 1);
  }

  const Calls& calls;
  const Operand first, second, result;
  const Descriptor sliding;
};

}  // namespace

bool has_miopen() { return library(); }

Miopen::Miopen(hipStream_t stream) { call_companion(library()->create, &handle_, stream); }

// The solutions come with the fastest first.
std::optional<VendorConvolution::Plan> Miopen::plan(const VendorConvolution& convolution) {
  const Problem problem(convolution);
  const auto succeeds = [&](const auto& entry, auto... rest) {
    return entry(handle_, problem.first.shape.get(), problem.second.shape.get(), problem.sliding.get(),
                 problem.result.shape.get(), rest...) == 0;
  };
  Solution solutions[kMostSolutions];
  size_t count = 0;
  if (!succeeds(problem.calls.list, kMostSolutions, &count, solutions)) return {};
  for (const Solution* each = solutions; each < solutions + std::min(count, kMostSolutions); ++each) {
    if (each->workspace_size > kLargestWorkspace || !succeeds(problem.calls.compile, each->id)) continue;
    return VendorConvolution::Plan{each->id, each->workspace_size};
  }
  return {};
}

void Miopen::convolve(const VendorConvolution& convolution) {
  const Problem problem(convolution);
  const auto& [calls, first, second, result, sliding] = problem;
  call_companion(calls.run, handle_, first.shape.get(), first.data, second.shape.get(), second.data,
                 sliding.get(), result.shape.get(), result.data, convolution.workspace,
                 convolution.plan.workspace_size, convolution.plan.method);
}

}  // namespace pobi::hip
