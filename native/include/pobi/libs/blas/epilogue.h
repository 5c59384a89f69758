// What cuBLASLt does after a product.
#pragma once

#include "matrices.h"

namespace pobi::libs::blas {

enum class Activation : char { kNone, kRelu, kGelu, kReluGradient, kGeluGradient };

// A matrix with a null `base` is not used. The vectors are matrices whose columns are all the same.
struct Epilogue {
  ScalarArgument alpha, beta;
  Matrices alphas, betas;  // in place of those scalars
  Matrices product, c, d, bias;
  Matrices auxiliary;  // GELU's input, or ReLU's mask, whose steps count bits
  Activation activation;
  bool keeps_result;  // in `product`, before it is rounded for D
};

}  // namespace pobi::libs::blas

#ifdef __CUDACC__
#include "pobi/libs/blas/elementwise.h"
#include "pobi/libs/grid.h"

namespace pobi::libs::blas {

// cuBLASLt's GELU is the approximation by tanh.
template <class W>
struct Gelu {
  static constexpr W kOuter = 0.7978845608028654, kCubic = 0.044715;  // the first is the root of 2 / pi

  __device__ static W value(W x) { return x * (1 + curve(x)) / 2; }
  __device__ static W curve(W x) { return tanh(kOuter * (x + kCubic * x * x * x)); }

  __device__ static W slope(W x) {
    const W t = curve(x);
    return (1 + t + x * (1 - t * t) * kOuter * (1 + 3 * kCubic * x * x)) / 2;
  }
};

template <class Auxiliary, class W>
__device__ W activate(const Epilogue& epilogue, W value, Index batch, Index row, Index column) {
  const Matrices& auxiliary = epilogue.auxiliary;
  const Index place = batch * auxiliary.batch_step + auxiliary.place(row, column);
  switch (epilogue.activation) {
    case Activation::kRelu: return value < 0 ? 0 : value;
    case Activation::kReluGradient: return auxiliary.first<char>(0)[place / 8] >> place % 8 & 1 ? value : 0;
    case Activation::kGeluGradient:
      return value * Gelu<W>::slope(convert<W>(auxiliary.first<Auxiliary>(0)[place]));
    case Activation::kGelu:
      if (auxiliary.base) auxiliary.first<Auxiliary>(0)[place] = convert<Auxiliary>(value);
      return Gelu<W>::value(value);
    default: return value;
  }
}

template <class Product, class C, class D, class Bias, class Scale>
__global__ void finish(Sizes sizes, Epilogue epilogue) {
  using W = Wide<Scale>;
  const Epilogue& e = epilogue;
  for_each_element(sizes, [&](Index batch, Index row, Index column) {
    auto scalar = [&](const Matrices& each, const ScalarArgument& all) {
      return convert<W>(each.base ? each.first<Scale>(batch)[row] : all.load<Scale>());
    };
    const W alpha = scalar(e.alphas, e.alpha), beta = scalar(e.betas, e.beta);
    Product& product = e.product.first<Product>(batch)[e.product.place(row, column)];
    W value = alpha == W(0) ? alpha : alpha * convert<W>(product);
    if (beta != W(0)) value += beta * e.c.general<W>(e.c.first<C>(batch), row, column);
    if (e.bias.base) value += convert<W>(e.bias.first<Bias>(batch)[row]);
    if constexpr (!kIsComplex<W> && !__is_same(W, int)) value = activate<D>(e, value, batch, row, column);
    if (e.keeps_result) product = convert<Product>(value);
    e.d.first<D>(batch)[e.d.place(row, column)] = narrow<D>(value);
  });
}

// The commonest epilogue, that of a linear layer. Its rows are neighbours, which lets a CPU use whole
// vectors.
template <class Product, class D, class Bias>
__global__ void add_bias(Sizes sizes, Matrices product, Matrices bias, Matrices d) {
  for_each_element(sizes, [&](Index batch, Index row, Index column) {
    const Product value = product.first<Product>(batch)[row + column * product.column_step];
    d.first<D>(batch)[row + column * d.column_step] =
        convert<D>(value + convert<Product>(bias.first<Bias>(batch)[row]));
  });
}

// `sizes.m` counts bytes of the mask, and `sizes.k` rows of the result.
template <class W>
__global__ void record_mask(Sizes sizes, Matrices result, Matrices mask) {
  for_each_element(sizes, [&](Index batch, Index byte, Index column) {
    unsigned bits = 0;
    for (int bit = 0; bit < 8 && 8 * byte + bit < sizes.k; ++bit) {
      bits |= (result.general<W>(result.first<W>(batch), 8 * byte + bit, column) > 0) << bit;
    }
    mask.first<char>(0)[(batch * mask.batch_step + mask.place(8 * byte, column)) / 8] = bits;
  });
}

// `sizes.n` is one, and `sizes.k` counts the columns that are added.
template <class T, class Sum>
__global__ void sum_rows(Sizes sizes, Matrices terms, Matrices sums) {
  for_each_element(sizes, [&](Index batch, Index row, Index) {
    Wide<T> sum = 0;
    for (Index i = 0; i < sizes.k; ++i) sum += terms.general<Wide<T>>(terms.first<T>(batch), row, i);
    sums.first<Sum>(batch)[row] = convert<Sum>(sum);
  });
}

}  // namespace pobi::libs::blas
#endif
