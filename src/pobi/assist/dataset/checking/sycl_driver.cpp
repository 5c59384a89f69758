// A library that launches SYCL kernels. Only the device's compiler sees them, so no host code of theirs runs.
#include <tuple>

#include "pobi_sycl.hpp"

namespace pobi_driver {

template <int number, size_t size, class... Types>
auto argument(void (*)(Types...), const unsigned char* bytes) {
  using Type = std::remove_cv_t<std::tuple_element_t<number, std::tuple<Types...>>>;
  static_assert(sizeof(Type) == size, "a parameter does not have the size of the original's");
  struct Bytes {
    unsigned char data[size];
  } copy;
  __builtin_memcpy(&copy, bytes, size);
  return __builtin_bit_cast(Type, copy);
}

// The file that includes this one defines it for each kernel, on the device.
template <int number>
void call(const unsigned char* bytes);

template <int number, size_t size>
struct Kernel {
  alignas(16) unsigned char bytes[size + 1];
  void operator()(sycl::nd_item<3>) const {
#ifdef __SYCL_DEVICE_ONLY__
    call<number>(bytes);
#endif
  }
};

const char* error(pobi::status status) { return status ? pobi::describe(status) : nullptr; }

template <int number, size_t size>
const char* launch(const unsigned* shape, const void* parameters) {
  Kernel<number, size> kernel;
  memcpy(kernel.bytes, parameters, size);
  const dim3 grid(shape[0], shape[1], shape[2]), block(shape[3], shape[4], shape[5]);
  pobi::launch(grid, block, shape[6]).parallel_for<pobi::warp_size>(kernel);
  const pobi::status status = pobi::get_last_error();
  return error(status ? status : pobi::synchronize());
}

// 0 for none, 1 for a CPU, and 2 for any other.
extern "C" int pobi_device_kind() {
  int count = 0;
  if (pobi::get_device_count(&count) || !count) return 0;
  return pobi::queue().get_device().is_cpu() ? 1 : 2;
}

extern "C" const char* pobi_allocate(void** start, size_t size) {
  return error(pobi::malloc_device(start, size));
}
extern "C" const char* pobi_free(void* start) { return error(pobi::free(start)); }
extern "C" const char* pobi_copy(void* to, const void* from, size_t size) {
  return error(pobi::copy(to, from, size, pobi::any_direction));
}

}  // namespace pobi_driver
