#include "devices/hip/rocblas.h"

#include <unistd.h>

#include "devices/hip/companions.h"
#include "jit/system.h"

namespace pobi::hip {
namespace {

constexpr int kAtomicsNotAllowed = 0;  // cuBLAS promises the same bits at every run
constexpr int kStandardAlgorithm = 0;

int datatype(Gemm::Element element) {
  switch (element) {
    case Gemm::Element::kHalf: return 150;
    case Gemm::Element::kFloat: return 151;
    case Gemm::Element::kDouble: return 152;
    case Gemm::Element::kComplexFloat: return 154;
    case Gemm::Element::kComplexDouble: return 155;
    case Gemm::Element::kInt8: return 160;
    case Gemm::Element::kInt32: return 162;
    case Gemm::Element::kBFloat16: return 168;
  }
  throw Error(Status::kNotSupported);
}

struct Library {
  void* const library;

  const Entry<int(void**)> create_handle{library, "rocblas_create_handle"};
  const Entry<int(void*, hipStream_t)> set_stream{library, "rocblas_set_stream"};
  const Entry<int(void*, int)> set_atomics_mode{library, "rocblas_set_atomics_mode"};
  const Entry<int(void*, int, int, int, int, int, const void*, const void*, int, int, int64_t, const void*,
                  int, int, int64_t, const void*, const void*, int, int, int64_t, void*, int, int, int64_t,
                  int, int, int, int32_t, uint32_t)>
      gemm{library, "rocblas_gemm_strided_batched_ex"};
};

const Library* library() {
  // Those of ROCm 7 and 6.
  static const Library* const opened = open_companion<Library>({"librocblas.so.5", "librocblas.so.4"});
  return opened;
}

// rocBLAS ends the process if it has no kernels for the card. This looks where its tensile_host.cpp does.
bool has_kernels_for(const std::string& processor) {
  const auto exists = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
  std::string folder = jit::environment("ROCBLAS_TENSILE_LIBPATH");
  if (folder.empty()) folder = runtime_folder() + "rocblas/library";
  if (exists(folder + "/" + processor)) folder += "/" + processor;
  return exists(folder + "/TensileLibrary_lazy_" + processor + ".dat") ||
         exists(folder + "/TensileLibrary_" + processor + ".dat");
}

}  // namespace

bool has_rocblas_for(const std::string& target) {
  return has_kernels_for(target.substr(0, target.find(':'))) && library();
}

Rocblas::Rocblas(hipStream_t stream) {
  call_companion(library()->create_handle, &handle_);
  call_companion(library()->set_stream, handle_, stream);
  call_companion(library()->set_atomics_mode, handle_, kAtomicsNotAllowed);
}

void Rocblas::multiply(const Gemm& gemm) {
  const auto& [m, n, k, batch, a, b, c, computed, alpha, beta] = gemm;
  const int result = datatype(c.element);
  call_companion(library()->gemm, handle_, a.operation, b.operation, m, n, k, &alpha, a.data,
                 datatype(a.element), a.leading, a.batch_step, b.data, datatype(b.element), b.leading,
                 b.batch_step, &beta, c.data, result, c.leading, c.batch_step, c.data, result, c.leading,
                 c.batch_step, batch, datatype(computed), kStandardAlgorithm, 0, 0);
}

}  // namespace pobi::hip
