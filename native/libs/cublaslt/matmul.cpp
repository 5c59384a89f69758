// Products with epilogues, and conversions between layouts. cuBLAS's engines make the product, and portable
// kernels do the rest on every device.
#include "core/memory.h"
#include "include/pobi/libs/blas/epilogue.h"
#include "libs/cublas/product.h"
#include "libs/cublaslt/problem.h"

namespace pobi::libs::cublaslt {
namespace {

using blas::Activation;
using cublas::launch_on_elements;

constexpr char kHeader[] = "blas/epilogue.h";

bool are_the_same(const Matrices& first, const Matrices& second) {
  return first.base == second.base && first.row_step == second.row_step &&
         first.column_step == second.column_step && first.batch_step == second.batch_step &&
         first.is_list == second.is_list;
}

class Multiplication {
 public:
  Multiplication(Queue& queue, const Problem& problem, const void* a, const void* b, const void* c, void* d)
      : queue_(queue),
        problem_(problem),
        matmul_(problem.matmul),
        sizes_(problem.sizes),
        a_(problem.a.at(a)),
        b_(problem.b.at(b)),
        c_(problem.c.at(c)),
        d_(problem.d.at(d)) {}

  void run(const void* alpha_pointer, const void* beta_pointer) {
    const int mode = matmul_.pointer_mode;
    const Scalar alpha = Scalar::at({alpha_pointer, matmul_.scale}, mode != CUBLASLT_POINTER_MODE_HOST);
    const bool beta_is_on_device =
        mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR;
    const Scalar beta = mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO
                            ? Scalar::of(0, matmul_.scale)
                            : Scalar::at({beta_pointer, matmul_.scale}, beta_is_on_device);
    check_pointers(beta);

    const bool is_plain =
        matmul_.epilogue == CUBLASLT_EPILOGUE_DEFAULT && mode <= CUBLASLT_POINTER_MODE_DEVICE;
    if (is_plain && d_.type != CUDA_R_8I && (beta.is(0) || are_the_same(c_, d_))) {
      return cublas::multiply(queue_, {sizes_, alpha, a_, b_, beta, d_});
    }
    const Matrices product = room_for_product(beta);
    const Scalar one = Scalar::of(alpha.is(0) ? 0 : 1, product.type);
    cublas::multiply(queue_, {sizes_, one, a_, b_, Scalar::of(0, product.type), product});
    if (only_adds_bias(alpha, beta)) {
      return launch_on_elements(queue_,
                                {kHeader, "blas::add_bias", {product.type, d_.type, problem_.bias_type()}},
                                sizes_, product.places(), bias(), d_.places());
    }
    finish(product, alpha, beta);
    make_side_results(product);
  }

 private:
  void check_pointers(const Scalar& beta) const {
    require(d_.base && (c_.base || beta.is(0) || beta.argument.address));
    require(c_.base != d_.base || are_the_same(c_, d_));
    require(matmul_.bias || !problem_.has(kBias | kBiasGradient | kSumsOfA | kSumsOfB));
    require(matmul_.auxiliary || !problem_.has(kAuxiliary));
  }

  // The product is not rounded before the epilogue. D holds it where it can.
  Matrices room_for_product(const Scalar& beta) {
    const Type type = wide_type(d_.type);
    if (type == d_.type && (beta.is(0) || (c_.base != d_.base && !d_.is_list))) return d_;
    const size_t each = checked_product(sizes_.m, sizes_.n);
    const Array room(queue_.scratch(checked_product(checked_product(each, sizes_.batch), size_of(type))),
                     type);
    return Matrices({room, Index(each)}, 1, sizes_.m);
  }

  bool only_adds_bias(const Scalar& alpha, const Scalar& beta) const {
    return matmul_.epilogue == CUBLASLT_EPILOGUE_BIAS && alpha.is(1) && beta.is(0) && d_.row_step == 1 &&
           is_standard(wide_type(d_.type));
  }

  Activation activation() const {
    if (problem_.has(kRelu | kGelu)) return problem_.has(kRelu) ? Activation::kRelu : Activation::kGelu;
    if (problem_.has(kReluGradient)) return Activation::kReluGradient;
    return problem_.has(kGeluGradient) ? Activation::kGeluGradient : Activation::kNone;
  }

  blas::Matrices bias() const { return {matmul_.bias, 1, 0, matmul_.bias_batch_step}; }
  blas::Matrices auxiliary() const {
    return {matmul_.auxiliary, 1, matmul_.auxiliary_leading, matmul_.auxiliary_batch_step};
  }
  bool records_mask() const { return problem_.has(kRelu) && problem_.has(kAuxiliary); }

  void finish(const Matrices& product, const Scalar& alpha, const Scalar& beta) {
    const int mode = matmul_.pointer_mode;
    blas::Epilogue epilogue{};
    epilogue.alpha = alpha.argument;
    epilogue.beta = beta.argument;
    if (mode > CUBLASLT_POINTER_MODE_DEVICE)
      epilogue.alphas = {alpha.argument.address, 1, 0, matmul_.alpha_batch_step};
    if (mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) epilogue.betas = {beta.argument.address, 1, 0};
    epilogue.product = product;
    epilogue.c = c_;
    epilogue.d = d_;
    if (problem_.has(kBias)) epilogue.bias = bias();
    if (problem_.has(kAuxiliary)) epilogue.auxiliary = auxiliary();
    epilogue.activation = activation();
    epilogue.keeps_result = records_mask() || problem_.has(kBiasGradient);
    const Type bias_type = problem_.has(kBias) ? problem_.bias_type() : d_.type;
    launch_on_elements(queue_,
                       {kHeader, "blas::finish", {product.type, c_.type, d_.type, bias_type, matmul_.scale}},
                       sizes_, epilogue);
  }

  void make_side_results(const Matrices& result) {
    if (records_mask()) {
      const Sizes bytes{(sizes_.m + 7) / 8, sizes_.n, sizes_.m, sizes_.batch};
      launch_on_elements(queue_, {kHeader, "blas::record_mask", {result.type}}, bytes, result.places(),
                         auxiliary());
    }
    if (problem_.has(kBiasGradient)) sum_rows(result, sizes_.m, sizes_.n);
    if (problem_.has(kSumsOfA)) sum_rows(a_, sizes_.m, sizes_.k);
    if (problem_.has(kSumsOfB)) sum_rows(b_.transposed(), sizes_.n, sizes_.k);
  }

  void sum_rows(const Matrices& terms, Index rows, Index columns) {
    launch_on_elements(queue_, {kHeader, "blas::sum_rows", {terms.type, problem_.bias_type()}},
                       {rows, 1, columns, sizes_.batch}, terms.places(), bias());
  }

  Queue& queue_;
  const Problem& problem_;
  const Matmul& matmul_;
  const Sizes sizes_;
  const Matrices a_, b_, c_, d_;
};

using Layout = cublasLtMatrixLayout_t;

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
            Layout a_layout, const void* b, Layout b_layout, const void* beta, const void* c, Layout c_layout,
            void* d, Layout d_layout, const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t stream) {
  Queue queue(bind(handle, stream));
  const Problem problem(operation, a_layout, b_layout, c_layout, d_layout);
  if (problem.sizes.m == 0 || problem.sizes.n == 0 || problem.sizes.batch == 0) return;
  Multiplication(queue, problem, a, b, c, d).run(alpha, beta);
}

void transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation, const void* alpha,
               const void* a, Layout a_layout, const void* beta, const void* b, Layout b_layout, void* c,
               Layout c_layout, cudaStream_t stream) {
  Queue queue(bind(handle, stream));
  const auto asked = load<Transform>(operation);
  if (asked.pointer_mode > CUBLASLT_POINTER_MODE_DEVICE) refuse_feature("a vector of scalars");
  require(is_standard(wide_type(asked.scale)) || asked.scale == CUDA_R_32I, Status::kNotSupported);
  const Shaped result(c_layout, CUBLAS_OP_N);

  // A term that has no layout is left out.
  auto term = [&](const void* scale, const void* base, Layout layout, cublasOperation_t trans) {
    if (!layout || !scale) return std::pair(Scalar::of(0, asked.scale), result.matrices);
    const Shaped shaped(layout, trans);
    require(shaped.rows == result.rows && shaped.columns == result.columns && shaped.batch == result.batch);
    require(base != c || are_the_same(shaped.at(base), result.at(c)));
    return std::pair(Scalar::at({scale, asked.scale}, asked.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE),
                     shaped.at(base));
  };
  const auto first = term(alpha, a, a_layout, asked.operations[0]),
             second = term(beta, b, b_layout, asked.operations[1]);
  if (result.rows == 0 || result.columns == 0) return;
  cublas::combine(queue, {result.rows, result.columns, 0, result.batch}, first.first, first.second,
                  second.first, second.second, result.at(c));
}

}  // namespace
}  // namespace pobi::libs::cublaslt

#include "cublaslt/matmul.inc"
