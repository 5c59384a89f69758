// The loss of connectionist temporal classification (Graves, Fernández, Gomez and Schmidhuber, 2006), on the
// host. Label 0 is the blank.
#include <cmath>
#include <numeric>

#include "libs/cudnn/elementwise.h"

namespace pobi::libs::cudnn {
namespace {

struct Settings {
  cudnnDataType_t computed = CUDNN_DATA_FLOAT;
  cudnnLossNormalizationMode_t normalization = CUDNN_LOSS_NORMALIZATION_NONE;
  int gradient_mode = 0;  // either enumeration: 1 leaves alone the gradients of impossible samples
  int longest_label = 256;
};

void set_loss(cudnnCTCLossDescriptor_t handle, cudnnDataType_t computed,
              cudnnLossNormalizationMode_t normalization, int gradient_mode, int longest_label) {
  require(longest_label >= 0);
  find<Settings>(handle) = {computed, up_to(CUDNN_LOSS_NORMALIZATION_SOFTMAX, normalization),
                            up_to(1, gradient_mode), longest_label};
}

template <class Mode>
void get_loss(cudnnCTCLossDescriptor_t handle, cudnnDataType_t* computed,
              cudnnLossNormalizationMode_t* normalization, Mode* gradient_mode, int* longest_label) {
  const Settings& settings = find<Settings>(handle);
  give(computed, settings.computed);
  give(normalization, settings.normalization);
  give(gradient_mode, settings.gradient_mode);
  give(longest_label, settings.longest_label);
}

// Of numbers that are held as logarithms.
double add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -kInfinity ? a : a + std::log1p(std::exp(b - a));
}

// One sample. A *state* is a place in its labels, with a blank before, between and after them.
class Alignment {
 public:
  Alignment(std::vector<double> logarithms, Index classes, const int* labels, int count)
      : logarithms_(std::move(logarithms)), classes_(classes), times_(logarithms_.size() / classes) {
    states_.push_back(0);
    for (int place = 0; place < count; ++place) states_.insert(states_.end(), {labels[place], 0});
    before_ = sweep(false);
    total_ = times_ == 0 && count == 0 ? 0 : -kInfinity;
    for (Index state = std::max<Index>(size() - 2, 0); times_ > 0 && state < size(); ++state) {
      total_ = add(total_, before_[(times_ - 1) * size() + state] + emission(times_ - 1, state));
    }
  }

  double total() const { return total_; }

  // Calls `body(time, class, logarithm of its probability, logarithm of the loss's negated derivative by
  // that)`.
  template <class Body>
  void for_each_derivative(Body body) const {
    const std::vector<double> after = sweep(true);
    for (Index time = 0; time < times_; ++time) {
      std::vector<double> sums(classes_, -kInfinity);
      for (Index state = 0, at = time * size(); state < size(); ++state, ++at) {
        sums[states_[state]] = add(sums[states_[state]], before_[at] + after[at]);
      }
      for (Index label = 0; label < classes_; ++label) {
        body(time, label, logarithms_[time * classes_ + label], sums[label] - total_);
      }
    }
  }

 private:
  Index size() const { return states_.size(); }
  double emission(Index time, Index state) const { return logarithms_[time * classes_ + states_[state]]; }

  // The weight of the paths that lead to each state at each time, or that lead on from it.
  std::vector<double> sweep(bool is_backward) const {
    std::vector<double> weights(times_ * size(), -kInfinity);
    const auto time_at = [&](Index step) { return is_backward ? times_ - 1 - step : step; };
    const auto state_at = [&](Index place) { return is_backward ? size() - 1 - place : place; };
    for (Index step = 0; step < times_; ++step) {
      for (Index place = 0; place < size(); ++place) {
        double& weight = weights[time_at(step) * size() + state_at(place)];
        if (step == 0 && place < 2) weight = 0;
        const bool may_skip = place >= 2 && states_[state_at(place)] != states_[state_at(place - 2)];
        for (Index from = std::max<Index>(place - 1 - may_skip, 0); step > 0 && from <= place; ++from) {
          const Index time = time_at(step - 1), state = state_at(from);
          weight = add(weight, weights[time * size() + state] + emission(time, state));
        }
      }
    }
    return weights;
  }

  const std::vector<double> logarithms_;
  const Index classes_, times_;
  std::vector<int> states_;
  std::vector<double> before_;
  double total_;
};

struct Targets {
  std::vector<int> label_lengths, input_lengths, labels;
  std::vector<Index> starts;
};

// `read(pointer, count)` gives the host's view of an array.
template <class Read>
Targets read_targets(const Tensor& input, const int* labels, const int* label_lengths,
                     const int* input_lengths, Read read) {
  const auto copy_of = [&](const int* data, Index count) {
    const int* const first = read(data, count);
    return std::vector<int>(first, first + count);
  };
  Targets targets{copy_of(label_lengths, input.sizes[1]), copy_of(input_lengths, input.sizes[1]), {}, {0}};
  for (const int length : targets.input_lengths) require(length >= 0 && length <= input.sizes[0]);
  for (const int length : targets.label_lengths) {
    require(length >= 0);
    targets.starts.push_back(targets.starts.back() + length);
  }
  require(labels != nullptr || targets.starts.back() == 0);
  targets.labels = copy_of(labels, targets.starts.back());
  for (const int label : targets.labels) require(label >= 0 && label < input.sizes[2]);
  return targets;
}

// The tensors are of floats, by time, sample and class.
struct Loss {
  Loss(cudnnCTCLossDescriptor_t described, const Tensor& input, void* costs,
       cudnnTensorDescriptor_t gradient_shape, void* gradient_data)
      : settings(find<Settings>(described)), input(input), costs(static_cast<float*>(costs)) {
    require(input.rank() == 3 && costs != nullptr);
    if (input.type() != CUDA_R_32F) refuse_feature("a data type other than float");
    if (!gradient_data) return;
    gradient = tensor(gradient_shape, gradient_data);
    require_alike(input, {gradient});
  }

  void run(Host& host, const Targets& targets) const {
    Loss viewed = *this;
    viewed.input.array = host.read(input.array, input.span());
    viewed.costs = host.write(costs, input.sizes[1]);
    if (gradient.array) viewed.gradient.array = host.update(gradient.array, gradient.span());
    host.split(input.sizes[1], 100.0 * input.count(), [&](Index begin, Index end) {
      for (Index sample = begin; sample < end; ++sample) viewed.run_sample(targets, sample);
    });
  }

  static float& at(const Tensor& tensor, Index time, Index sample, Index label) {
    return tensor.array
        .as<float>()[time * tensor.steps[0] + sample * tensor.steps[1] + label * tensor.steps[2]];
  }

  bool takes_scores() const { return settings.normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX; }

  std::vector<double> logarithms(Index sample, Index times) const {
    std::vector<double> all;
    for (Index time = 0; time < times; ++time) {
      for (Index label = 0; label < input.sizes[2]; ++label) {
        const double value = at(input, time, sample, label);
        all.push_back(takes_scores() ? value : std::log(value));
      }
      if (!takes_scores()) continue;
      const auto row = all.end() - input.sizes[2];
      const double total = std::accumulate(row, all.end(), -kInfinity, add);
      std::for_each(row, all.end(), [&](double& score) { score -= total; });
    }
    return all;
  }

  void run_sample(const Targets& targets, Index sample) const {
    const Alignment alignment(logarithms(sample, targets.input_lengths[sample]), input.sizes[2],
                              targets.labels.data() + targets.starts[sample], targets.label_lengths[sample]);
    const bool is_possible = alignment.total() != -kInfinity;
    costs[sample] = is_possible ? -alignment.total() : 0;
    if (!gradient.array || (!is_possible && settings.gradient_mode == CUDNN_CTC_SKIP_OOB_GRADIENTS)) return;
    for (Index time = 0; time < input.sizes[0]; ++time) {
      for (Index label = 0; label < input.sizes[2]; ++label) at(gradient, time, sample, label) = 0;
    }
    if (!is_possible) return;
    alignment.for_each_derivative([&](Index time, Index label, double own, double derivative) {
      at(gradient, time, sample, label) =
          takes_scores() ? std::exp(own) - std::exp(own + derivative) : -std::exp(derivative);
    });
  }

  Settings settings;
  Tensor input, gradient;
  float* costs;
};

void run_with_host_targets(cudnnHandle_t handle, const Loss& loss, const int* labels,
                           const int* label_lengths, const int* input_lengths) {
  require(label_lengths != nullptr && input_lengths != nullptr);
  const Targets targets = read_targets(loss.input, labels, label_lengths, input_lengths,
                                       [](const int* data, Index) { return data; });
  Queue(binding(handle)).on_host([loss, targets](Host& host) { loss.run(host, targets); });
}

void run_with_device_targets(cudnnHandle_t handle, const Loss& loss, const int* labels,
                             const int* label_lengths, const int* input_lengths) {
  require(label_lengths != nullptr && input_lengths != nullptr);
  Queue(binding(handle)).on_host([=](Host& host) {
    const auto read = [&](const int* data, Index count) { return host.read(data, count); };
    loss.run(host, read_targets(loss.input, labels, label_lengths, input_lengths, read));
  });
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/ctc.inc"
