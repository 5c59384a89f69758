// The portable kernels. They are templates in include/pobi/libs, and each instance is compiled, as NVRTC
// would, when it is first launched.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "core/commands.h"
#include "libs/common/types.h"

namespace pobi::libs {

struct TemplateArgument {
  TemplateArgument(Type type) : text(name_in_kernels(type)) {}
  TemplateArgument(bool flag) : text(flag ? "true" : "false") {}
  TemplateArgument(int number) : text(std::to_string(number)) {}
  TemplateArgument(const char* text) : text(text) {}
  TemplateArgument(std::string text) : text(std::move(text)) {}

  std::string text;
};

struct KernelName {
  // As in {"blas/gemm.h", "blas::gemm", {CUDA_R_32F, true}}. Names are looked up in pobi::libs.
  KernelName(const char* header, const char* name, std::initializer_list<TemplateArgument> arguments = {});

  const char* header;
  std::string expression;
};

struct KernelArgument {
  template <class T>
  explicit KernelArgument(const T& value) : data(&value), size(sizeof value) {
    static_assert(std::is_trivially_copyable_v<T>);
  }

  explicit KernelArgument(const Array& array) : KernelArgument(array.data) {}
  explicit KernelArgument(const Scalar& scalar) : KernelArgument(scalar.argument) {}
  explicit KernelArgument(const Number& number)
      : data(Array(number).data), size(size_of(Array(number).type)) {}

  const void* data;
  size_t size;
};

std::shared_ptr<Function> find_kernel(const KernelName& kernel, Context& context);
std::string pack_arguments(const Function& function, const std::vector<KernelArgument>& arguments);

// Every device allows blocks of this many threads.
constexpr uint32_t kBlockThreads = 256;

// How many blocks cover `count` items, up to a limit that any axis of a grid allows. Kernels loop over the
// rest.
inline uint32_t blocks_for(Index count, Index per_block = kBlockThreads, Index limit = 65535) {
  return std::clamp<Index>(count / per_block + (count % per_block > 0), 0, limit);
}

}  // namespace pobi::libs
