// nvcc shifts every bit out when a constant count is too large. clang folds such a shift to an undefined
// value before there is any IR to mend, so `pobi nvcc` respells `a << n` as `a << __pobi::wide_shift() << n`.
#pragma once

extern "C++" {
namespace __pobi {

struct wide_shift {};

template <class _Tp>
struct shifted {
  _Tp value;
  static constexpr unsigned __bits = 8 * sizeof(_Tp);

  constexpr _Tp operator<<(unsigned long long count) const { return count < __bits ? value << count : 0; }
  // Two steps leave the sign of a signed value, and nothing of an unsigned one.
  constexpr _Tp operator>>(unsigned long long count) const {
    return count < __bits ? value >> count : value >> (__bits - 1) >> 1;
  }
};

template <class _Tp>
constexpr auto operator<<(_Tp value, wide_shift) -> shifted<decltype(+value)> {
  return {value};
}

}  // namespace __pobi
}
