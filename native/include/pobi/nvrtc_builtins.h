// The three parts of the standard library that NVRTC has without any header. Programs define the rest of std
// themselves, so this takes no other name there.
#pragma once

// NVRTC has no host compiler. Libraries such as CCCL take these to mean that it has, with its headers.
#undef __clang__
#undef __GNUC__
#undef __GNUG__

#ifndef __POBI_NO_MOVE_FORWARD__
#define __NV_BUILTIN_MOVE_FORWARD 1
namespace __pobi {
template <class _Tp>
struct Referred {
  using type = __remove_reference_t(_Tp);
};
}  // namespace __pobi

namespace std {
template <class _Tp>
constexpr typename __pobi::Referred<_Tp>::type&& move(_Tp&& value) noexcept {
  return static_cast<typename __pobi::Referred<_Tp>::type&&>(value);
}

template <class _Tp>
constexpr _Tp&& forward(typename __pobi::Referred<_Tp>::type& value) noexcept {
  return static_cast<_Tp&&>(value);
}

template <class _Tp>
constexpr _Tp&& forward(typename __pobi::Referred<_Tp>::type&& value) noexcept {
  return static_cast<_Tp&&>(value);
}
}  // namespace std
#endif

#ifndef __POBI_NO_INITIALIZER_LIST__
#define __NV_BUILTIN_INITIALIZER_LIST 1
namespace std {
// The compiler fills the two members itself.
template <class _Tp>
class initializer_list {
 public:
  using value_type = _Tp;
  using reference = const _Tp&;
  using const_reference = const _Tp&;
  using size_type = __SIZE_TYPE__;
  using iterator = const _Tp*;
  using const_iterator = const _Tp*;

  constexpr initializer_list() noexcept = default;
  constexpr size_type size() const noexcept { return count_; }
  constexpr iterator begin() const noexcept { return first_; }
  constexpr iterator end() const noexcept { return first_ + count_; }

 private:
  const _Tp* first_ = nullptr;
  size_type count_ = 0;
};
}  // namespace std
#endif
