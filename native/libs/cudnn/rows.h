// Matrices that lie by rows, and their products.
#pragma once

#include "libs/cublas/product.h"
#include "libs/cudnn/tensor.h"

namespace pobi::libs::cudnn {

struct Rows {
  Array array;
  Index count, width;

  Rows from(Index first, Index rows) const { return {array + first * width, rows, width}; }
  Tensor tensor() const { return Tensor::packed(array, {count, width}); }

  cublas::Matrices matrix(Index batch_step = 0) const { return {{array, batch_step}, width, 1}; }
  cublas::Matrices transposed(Index batch_step = 0) const { return matrix(batch_step).transposed(); }
};

// c = a b, or c += a b. With a batch, the results follow each other.
inline void multiply(Queue& queue, const cublas::Matrices& a, const cublas::Matrices& b, Index depth,
                     const Rows& c, bool adds, Index batch = 1) {
  const Type type = wide_type(c.array.type);
  cublas::multiply(queue, {{c.count, c.width, depth, batch},
                           Scalar::of(1, type),
                           a,
                           b,
                           Scalar::of(adds, type),
                           c.matrix(c.count * c.width)});
}

}  // namespace pobi::libs::cudnn
