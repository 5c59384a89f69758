// Element types as values, so that one function serves a whole family of calls.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "core/status.h"
#include "include/cuComplex.h"
#include "include/pobi/libs/numbers.h"

#define POBI_DIM3_DEFINED  // with the complex types
#include "runtime_api_types.h"

struct __half;
struct __nv_bfloat16;

namespace pobi::libs {

using Type = cudaDataType;

// These throw not-supported for a type that the libraries do not compute with.
size_t size_of(Type type);
std::string name_in_kernels(Type type);  // as numbers.h spells it
bool is_complex(Type type);
Type real_type(Type type);
Type wide_type(Type type);  // see Traits

// Whether it is one of BLAS's S, D, C and Z.
bool is_standard(Type type);

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, float>)
    return CUDA_R_32F;
  else if constexpr (std::is_same_v<T, double>)
    return CUDA_R_64F;
  else if constexpr (std::is_same_v<T, cuComplex> || std::is_same_v<T, Complex<float>>)
    return CUDA_C_32F;
  else if constexpr (std::is_same_v<T, cuDoubleComplex> || std::is_same_v<T, Complex<double>>)
    return CUDA_C_64F;
  else if constexpr (std::is_same_v<T, __half> || std::is_same_v<T, Half>)
    return CUDA_R_16F;
  else if constexpr (std::is_same_v<T, __nv_bfloat16> || std::is_same_v<T, BFloat16>)
    return CUDA_R_16BF;
  else if constexpr (std::is_same_v<T, signed char>)
    return CUDA_R_8I;
  else if constexpr (std::is_same_v<T, int>)
    return CUDA_R_32I;
  else if constexpr (std::is_same_v<T, Index>)
    return CUDA_R_64I;
  else
    static_assert(sizeof(T*) == 0, "this is no element type");
}

// Calls `action` with a zero of one of `Types`. Any other type is not supported.
template <class... Types, class Action>
void with_type_among(Type type, Action action) {
  const bool found = ((type == type_of<Types>() && (action(Types(0)), true)) || ...);
  require(found, Status::kNotSupported);
}

template <class Action>
void with_standard_type(Type type, Action action) {
  with_type_among<float, double, Complex<float>, Complex<double>>(type, action);
}

// Where some elements start. An API's typed pointers convert to it, whether they are const or not.
struct Array {
  void* data = nullptr;
  Type type = CUDA_R_32F;

  Array() = default;
  Array(const void* data, Type type) : data(const_cast<void*>(data)), type(type) {}

  template <class T>
  Array(const T* data) : Array(data, type_of<T>()) {}

  explicit operator bool() const { return data != nullptr; }
  Array operator+(Index count) const { return {as<char>() + count * Index(size_of(type)), type}; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// A list of pointers in device memory, as batched calls take.
struct ArrayList {
  void* const* pointers = nullptr;
  Type type = CUDA_R_32F;

  ArrayList(const void* const* pointers, Type type)
      : pointers(const_cast<void* const*>(pointers)), type(type) {}

  template <class T>
  ArrayList(T* const* pointers)
      : ArrayList(reinterpret_cast<const void* const*>(pointers), type_of<std::remove_const_t<T>>()) {}
};

// One number of any type, in the host's memory. A double holds every real type's values except Index's.
Complex<double> load_number(Array from);
void store_number(Array to, Complex<double> value);

// A number in one of the element types, as Fortran or a kernel takes it.
class Number {
 public:
  Number(Complex<double> value, Type type) : type_(type) { store_number({&room_, type}, value); }
  operator Array() const { return {&room_, type_}; }

 private:
  Complex<double> room_;
  Type type_;
};

// A scalar operand. One in the host's memory is copied, and one in device memory is read when the work runs.
struct Scalar {
  ScalarArgument argument;  // what a kernel takes
  Type type;

  static Scalar of(Complex<double> value, Type type);
  static Scalar at(Array where, bool on_device);  // a null pointer is an invalid value

  // Whether it is known now to have this value.
  bool is(double value) const;
};

}  // namespace pobi::libs
