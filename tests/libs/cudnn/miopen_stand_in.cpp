// The calls of MIOpen that pobi makes, for the emulated card, in two dimensions and single precision only.
// Each convolution prints a dot. With MIOPEN_IS_WRONG set, the padding is ignored.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

extern "C" int hipMemcpyAsync(void* to, const void* from, size_t size, int kind, void* stream);
extern "C" int hipStreamSynchronize(void* stream);

namespace {

constexpr int kSuccess = 0, kBadParameter = 3, kNotImplemented = 6, kFloat = 1;
constexpr uint64_t kGoodSolution = 7;
constexpr size_t kWorkspaceSize = 100;

struct Shape {
  int type;
  std::vector<int> sizes, steps;

  int count() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }
  int at(int n, int c, int h, int w) const {
    return n * steps[0] + c * steps[1] + h * steps[2] + w * steps[3];
  }
};

struct Sliding {
  std::vector<int> pad, stride, dilation;
  int groups = 1;
};

struct Solution {
  float time;
  size_t workspace_size;
  uint64_t id;
};

struct Operand {
  const Shape* shape;
  void* data;
  std::vector<float> values = {};
};

// Calls `body(x, w, y)` with the places of the three elements of each term.
template <class Body>
void for_each_term(const Sliding& sliding, const Shape& x, const Shape& w, const Shape& y, Body body) {
  const int pads = !std::getenv("MIOPEN_IS_WRONG");
  for (int output = 0; output < y.count(); ++output) {
    const int column = output % y.sizes[3], row = output / y.sizes[3] % y.sizes[2];
    const int plane = output / y.sizes[3] / y.sizes[2], made = plane % y.sizes[1], image = plane / y.sizes[1];
    const int first = made / (y.sizes[1] / sliding.groups) * w.sizes[1];
    for (int term = 0; term < w.count() / w.sizes[0]; ++term) {
      const int j = term % w.sizes[3], i = term / w.sizes[3] % w.sizes[2],
                channel = term / w.sizes[3] / w.sizes[2];
      const int down = row * sliding.stride[0] + i * sliding.dilation[0] - pads * sliding.pad[0];
      const int across = column * sliding.stride[1] + j * sliding.dilation[1] - pads * sliding.pad[1];
      if (down < 0 || down >= x.sizes[2] || across < 0 || across >= x.sizes[3]) continue;
      body(x.at(image, first + channel, down, across), w.at(made, channel, i, j),
           y.at(image, made, row, column));
    }
  }
}

// The operands are x, w and y.
int convolve(void* stream, const Sliding& sliding, std::vector<Operand> operands, int result, void* workspace,
             size_t size, uint64_t solution) {
  if (!workspace || size < kWorkspaceSize || solution != kGoodSolution) return kBadParameter;
  for (Operand& operand : operands) {
    operand.values.resize(operand.shape->count());
    hipMemcpyAsync(operand.values.data(), operand.data, 4 * operand.values.size(), 4, stream);
  }
  hipStreamSynchronize(stream);
  std::vector<float> sums(operands[result].values.size());
  for_each_term(sliding, *operands[0].shape, *operands[1].shape, *operands[2].shape,
                [&](int x, int w, int y) {
                  const int places[] = {x, w, y}, a = (result + 1) % 3, b = (result + 2) % 3;
                  sums[places[result]] += operands[a].values[places[a]] * operands[b].values[places[b]];
                });
  hipMemcpyAsync(operands[result].data, sums.data(), 4 * sums.size(), 4, stream);
  std::printf(".");
  return hipStreamSynchronize(stream);
}

}  // namespace

extern "C" {

int miopenCreateWithStream(void** handle, void* stream) { return *handle = stream, kSuccess; }
int miopenCreateTensorDescriptor(Shape** shape) { return *shape = new Shape, kSuccess; }
int miopenDestroyTensorDescriptor(Shape* shape) { return delete shape, kSuccess; }
int miopenCreateConvolutionDescriptor(Sliding** sliding) { return *sliding = new Sliding, kSuccess; }
int miopenDestroyConvolutionDescriptor(Sliding* sliding) { return delete sliding, kSuccess; }
int miopenSetConvolutionGroupCount(Sliding* sliding, int groups) {
  return sliding->groups = groups, kSuccess;
}
int miopenSetConvolutionAttribute(Sliding*, int name, int) { return name == 1 ? kSuccess : kBadParameter; }

int miopenSetTensorDescriptor(Shape* shape, int type, int rank, const int* sizes, const int* steps) {
  *shape = {type, {sizes, sizes + rank}, {steps, steps + rank}};
  return kSuccess;
}

int miopenInitConvolutionNdDescriptor(Sliding* sliding, int rank, const int* pad, const int* stride,
                                      const int* dilation, int mode) {
  *sliding = {{pad, pad + rank}, {stride, stride + rank}, {dilation, dilation + rank}};
  return mode == 0 ? kSuccess : kBadParameter;
}

// The fastest solution does not compile.
#define SOLUTIONS(direction)                                                                                \
  int miopenConvolution##direction##GetSolution(void*, Shape* first, Shape*, Sliding*, Shape*, size_t,      \
                                                size_t* count, Solution* solutions) {                       \
    if (first->type != kFloat) return kNotImplemented;                                                      \
    solutions[0] = {1, 0, kGoodSolution + 1};                                                               \
    solutions[1] = {2, kWorkspaceSize, kGoodSolution};                                                      \
    return *count = 2, kSuccess;                                                                            \
  }                                                                                                         \
  int miopenConvolution##direction##CompileSolution(void*, Shape*, Shape*, Sliding*, Shape*, uint64_t id) { \
    return id == kGoodSolution ? kSuccess : kBadParameter;                                                  \
  }

SOLUTIONS(Forward)
SOLUTIONS(BackwardData)
SOLUTIONS(BackwardWeights)

int miopenConvolutionForwardImmediate(void* handle, Shape* w_shape, void* w, Shape* x_shape, void* x,
                                      Sliding* sliding, Shape* y_shape, void* y, void* workspace, size_t size,
                                      uint64_t id) {
  return convolve(handle, *sliding, {{x_shape, x}, {w_shape, w}, {y_shape, y}}, 2, workspace, size, id);
}

int miopenConvolutionBackwardDataImmediate(void* handle, Shape* y_shape, void* y, Shape* w_shape, void* w,
                                           Sliding* sliding, Shape* x_shape, void* x, void* workspace,
                                           size_t size, uint64_t id) {
  return convolve(handle, *sliding, {{x_shape, x}, {w_shape, w}, {y_shape, y}}, 0, workspace, size, id);
}

int miopenConvolutionBackwardWeightsImmediate(void* handle, Shape* y_shape, void* y, Shape* x_shape, void* x,
                                              Sliding* sliding, Shape* w_shape, void* w, void* workspace,
                                              size_t size, uint64_t id) {
  return convolve(handle, *sliding, {{x_shape, x}, {w_shape, w}, {y_shape, y}}, 1, workspace, size, id);
}
}
