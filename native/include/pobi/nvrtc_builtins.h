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
template <class T>
struct Referred {
  using type = __remove_reference_t(T);
};
}  // namespace __pobi

namespace std {
template <class T>
constexpr typename __pobi::Referred<T>::type&& move(T&& value) noexcept {
  return static_cast<typename __pobi::Referred<T>::type&&>(value);
}

template <class T>
constexpr T&& forward(typename __pobi::Referred<T>::type& value) noexcept {
  return static_cast<T&&>(value);
}

template <class T>
constexpr T&& forward(typename __pobi::Referred<T>::type&& value) noexcept {
  return static_cast<T&&>(value);
}
}  // namespace std
#endif

#ifndef __POBI_NO_INITIALIZER_LIST__
#define __NV_BUILTIN_INITIALIZER_LIST 1
namespace std {
// The compiler fills the two members itself.
template <class T>
class initializer_list {
 public:
  using value_type = T;
  using reference = const T&;
  using const_reference = const T&;
  using size_type = __SIZE_TYPE__;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr initializer_list() noexcept = default;
  constexpr size_type size() const noexcept { return count_; }
  constexpr iterator begin() const noexcept { return first_; }
  constexpr iterator end() const noexcept { return first_ + count_; }

 private:
  const T* first_ = nullptr;
  size_type count_ = 0;
};
}  // namespace std
#endif
