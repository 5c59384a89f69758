#include "libs/nccl/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace pobi::libs::nccl {
namespace {

// Results saturate at the largest finite number, as NCCL's do.
template <int kFractionBits>
struct Float8 {
  static constexpr bool kHasInfinity = kFractionBits == 2;
  static constexpr int kLeastExponent = kHasInfinity ? -14 : -6;
  static constexpr int kLargest = kHasInfinity ? 0x7b : 0x7e;
  static constexpr int kNan = 0x7f;
  static constexpr int kSign = 0x80;

  Float8(float value) {
    const float size = std::min(std::fabs(value), 65536.0f);
    const int exponent = size > 0 ? std::max(std::ilogb(size), kLeastExponent) : kLeastExponent;
    const long steps = std::lrint(std::ldexp(size, kFractionBits - exponent));
    const long code = std::min<long>(((exponent - kLeastExponent) << kFractionBits) + steps, kLargest);
    bits = std::isnan(value) ? kNan : code | (std::signbit(value) ? kSign : 0);
  }

  operator float() const {
    const int code = bits & ~kSign;
    const int doublings = std::max((code >> kFractionBits) - 1, 0);
    const float steps = code - (doublings << kFractionBits);
    float size = std::ldexp(steps, doublings + kLeastExponent - kFractionBits);
    if (code > kLargest) size = kHasInfinity && code == kLargest + 1 ? INFINITY : NAN;
    return bits & kSign ? -size : size;
  }

  uint8_t bits;
};

// Signed integers wrap round, so they are added and multiplied without their signs.
template <class T>
using Computed =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>,
                       std::conditional_t<sizeof(T) == 8, double, float>>;

template <class T, ncclRedOp_t kOperation>
T combine_two(T first, T second) {
  const Computed<T> a = first, b = second;
  if constexpr (kOperation == ncclSum) {
    return T(a + b);
  } else if constexpr (kOperation == ncclProd) {
    return T(a * b);
  } else if constexpr (std::is_integral_v<T>) {
    return kOperation == ncclMax ? std::max(first, second) : std::min(first, second);
  } else {
    const bool is_better = kOperation == ncclMax ? b > a : b < a;
    return is_better || a != a ? second : first;  // a NaN loses
  }
}

template <class T, ncclRedOp_t kOperation>
void combine(void* result, const void* first, const void* second, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    static_cast<T*>(result)[index] =
        combine_two<T, kOperation>(static_cast<const T*>(first)[index], static_cast<const T*>(second)[index]);
  }
}

// Calls `action` with a zero of the type.
template <class Action>
auto with_type(ncclDataType_t type, Action action) {
  switch (static_cast<int>(type)) {
    case ncclInt8: return action(int8_t(0));
    case ncclUint8: return action(uint8_t(0));
    case ncclInt32: return action(int32_t(0));
    case ncclUint32: return action(uint32_t(0));
    case ncclInt64: return action(int64_t(0));
    case ncclUint64: return action(uint64_t(0));
    case ncclFloat16: return action(Half(0));
    case ncclFloat32: return action(0.0f);
    case ncclFloat64: return action(0.0);
    case ncclBfloat16: return action(BFloat16(0));
    case ncclFloat8e4m3: return action(Float8<3>(0));
    case ncclFloat8e5m2: return action(Float8<2>(0));
  }
  refuse(ncclInvalidArgument, "there is no data type " + std::to_string(type));
}

}  // namespace

size_t element_size(ncclDataType_t type) {
  return with_type(type, [](auto zero) { return sizeof zero; });
}

bool is_integer(ncclDataType_t type) { return type <= ncclUint64; }

bridge::Combine combiner(ncclDataType_t type, ncclRedOp_t operation) {
  return with_type(type, [&](auto zero) -> bridge::Combine {
    using T = decltype(zero);
    switch (operation) {
      case ncclProd: return combine<T, ncclProd>;
      case ncclMax: return combine<T, ncclMax>;
      case ncclMin: return combine<T, ncclMin>;
      default: return combine<T, ncclSum>;
    }
  });
}

void multiply(ncclDataType_t type, void* to, const void* from, size_t count, const void* factor) {
  with_type(type, [&](auto zero) {
    using T = decltype(zero);
    const T scale = *static_cast<const T*>(factor);
    for (size_t index = 0; index < count; ++index) {
      static_cast<T*>(to)[index] = combine_two<T, ncclProd>(static_cast<const T*>(from)[index], scale);
    }
  });
}

void divide(ncclDataType_t type, void* to, const void* from, size_t count, int divisor) {
  with_type(type, [&](auto zero) {
    using T = decltype(zero);
    for (size_t index = 0; index < count; ++index) {
      static_cast<T*>(to)[index] = T(static_cast<const T*>(from)[index] / divisor);
    }
  });
}

}  // namespace pobi::libs::nccl
