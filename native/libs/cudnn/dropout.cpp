#include "libs/cudnn/dropout.h"

#include "include/pobi/libs/dnn/dropout.h"

namespace pobi::libs::cudnn {

void Dropout::draw(Queue& queue, Index count, void* mask) const {
  constexpr char kHeader[] = "dnn/dropout.h";
  require(state != nullptr);
  const uint64_t threshold = probability * 0x1p32;
  launch_items(queue, {kHeader, "dnn::draw_mask", {CUDA_R_8I}}, count, state, threshold, int(count), mask);
  queue.launch({kHeader, "dnn::count_mask", {"dnn::DropoutState"}}, {1, 1, 1}, {1, 1, 1}, state);
}

void Dropout::apply_mask(Queue& queue, const void* mask, const Tensor& x, const Tensor& y) const {
  const double scale = probability < 1 ? 1 / (1 - double(probability)) : 0;
  apply(queue, {"Multiply"}, {x, Tensor::packed({mask, CUDA_R_8I}, x.sizes)}, y, {scale});
}

namespace {

void size_state(cudnnHandle_t handle, size_t* size) {
  binding(handle);
  *size = sizeof(dnn::DropoutState);
}

void restore(cudnnDropoutDescriptor_t described, cudnnHandle_t handle, float probability, void* state,
             size_t size, unsigned long long seed) {
  binding(handle);
  require(probability >= 0 && probability <= 1 && (!state || size >= sizeof(dnn::DropoutState)));
  find<Dropout>(described) = {probability, state, seed};
}

// With no state, only the probability changes.
void start(cudnnDropoutDescriptor_t described, cudnnHandle_t handle, float probability, void* state,
           size_t size, unsigned long long seed) {
  const Dropout before = find<Dropout>(described);
  if (!state)
    return restore(described, handle, probability, before.state, sizeof(dnn::DropoutState), before.seed);
  restore(described, handle, probability, state, size, seed);
  const dnn::DropoutState fresh{seed, 0};
  Queue(binding(handle)).upload(state, &fresh, sizeof fresh);
}

void get_dropout(cudnnDropoutDescriptor_t described, cudnnHandle_t handle, float* probability, void** state,
                 unsigned long long* seed) {
  binding(handle);
  const Dropout& dropout = find<Dropout>(described);
  give(probability, dropout.probability);
  give(state, dropout.state);
  give(seed, dropout.seed);
}

void drop(cudnnHandle_t handle, const Dropout& dropout, bool draws, const Tensor& x, const Tensor& y,
          void* mask, size_t size) {
  require_alike(x, {y});
  require(mask != nullptr && size >= size_t(x.count()));
  Queue queue(binding(handle));
  if (dropout.probability == 0) return copy(queue, x, y);
  if (draws) dropout.draw(queue, x.count(), mask);
  dropout.apply_mask(queue, mask, x, y);
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/dropout.inc"
