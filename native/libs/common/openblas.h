// The BLAS and LAPACK of the scipy-openblas32 package, called by their Fortran names.
#pragma once

#include <algorithm>
#include <string>
#include <tuple>

#include "libs/common/types.h"

namespace pobi::libs {

// OpenBLAS counts in 32 bits. Call this before queueing, with every size and stride that it will be given.
void require_fortran_sizes(std::initializer_list<Index> sizes);

// OpenBLAS adds terms one after another, which loses 4% over ten million floats. A GPU adds them as a tree,
// and programs count on that, so a longer sum is made in parts.
constexpr Index kLongestSum = 16384;

class Fortran {
 public:
  // (CUDA_C_32F, "gemm") is cgemm. Make it before queueing, so that a missing OpenBLAS fails the call.
  Fortran(Type type, const std::string& name);
  explicit Fortran(const std::string& full_name);

  // Integers, letters and real numbers are given by value, and the rest as pointers or Arrays. Inside
  // `Host::split` it keeps to its own thread, and elsewhere a large problem may use all of the device's.
  template <class Result = void, class... Arguments>
  Result call(const Arguments&... arguments) const {
    const Turn turn(larger_of_first_sizes(arguments...));
    std::tuple values{value_of(arguments)...};
    return std::apply([this](auto&... held) { return invoke<Result>(address_of(held)...); }, values);
  }

  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    call(arguments...);
  }

 private:
  // The number of threads is one setting for the whole of OpenBLAS, so calls that differ in it take turns.
  class Turn {
   public:
    explicit Turn(Index size);
    Turn(const Turn&) = delete;
    ~Turn();

   private:
    const bool is_wide_;
  };

  // The first two integers are a routine's m and n, or the like.
  template <class... Arguments>
  static Index larger_of_first_sizes(const Arguments&... arguments) {
    Index larger = 0, seen = 0;
    auto consider = [&](const auto& argument) {
      using T = std::decay_t<decltype(argument)>;
      if constexpr (std::is_same_v<T, Index> || std::is_same_v<T, int>) {
        if (++seen <= 2) larger = std::max<Index>(larger, argument);
      }
    };
    (consider(arguments), ...);
    return larger;
  }

  static int value_of(Index size) { return size; }
  static int value_of(int number) { return number; }
  static char value_of(char letter) { return letter; }
  static float value_of(float number) { return number; }
  static double value_of(double number) { return number; }
  static const void* value_of(const void* pointer) { return pointer; }
  static const void* value_of(const Array& array) { return array.data; }

  static const void* address_of(const void* pointer) { return pointer; }

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  static const void* address_of(const T& value) {
    return &value;
  }

  // Fortran also passes the length of each string, after the other arguments. None has more than six.
  template <class Result, class... Pointers>
  Result invoke(Pointers... pointers) const {
    using Signature = Result(Pointers..., size_t, size_t, size_t, size_t, size_t, size_t);
    return reinterpret_cast<Signature*>(function_)(pointers..., 1, 1, 1, 1, 1, 1);
  }

  void* function_;
};

}  // namespace pobi::libs
