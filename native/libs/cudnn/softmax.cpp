// Softmax and its logarithm.
#include "libs/cudnn/channels.h"

namespace pobi::libs::cudnn {
namespace {

// The fast algorithm is the accurate one.
template <class... Inputs>
void run(const char* kernel, cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
         Factors factors, const Tensor& result, const Inputs&... inputs) {
  require_alike(result, {inputs...});
  const bool is_logarithm = up_to(CUDNN_SOFTMAX_LOG, algorithm) == CUDNN_SOFTMAX_LOG;
  const Tensor layout = result.packed_as(result.type(), result.order());
  const bool is_whole = up_to(CUDNN_SOFTMAX_MODE_CHANNEL, mode) == CUDNN_SOFTMAX_MODE_INSTANCE;
  const dnn::Channels shape = channels_of(layout, is_whole);
  const int team = shape.inner == 1 ? dnn::kLanes : 1;
  Queue queue(binding(handle));
  produce(queue, result, layout, factors.of(result), [&](const Tensor& made) {
    launch_items(queue, {"dnn/softmax.h", kernel, {result.type(), team}},
                 Index(shape.outer) * shape.inner * team, shape, is_logarithm,
                 arranged(queue, inputs, layout).array..., made.array);
  });
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/softmax.inc"
