/* cudaCreateChannelDesc<T>(): the texel format of a C++ type. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C++" {

namespace __pobi {
inline cudaChannelFormatDesc channel_format(int channels, int bits, cudaChannelFormatKind kind) {
  cudaChannelFormatDesc format = {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                  channels > 3 ? bits : 0, kind};
  return format;
}
}  // namespace __pobi

// Types that cannot be texels have no format.
template <class _Tp>
inline cudaChannelFormatDesc cudaCreateChannelDesc() {
  return __pobi::channel_format(0, 0, cudaChannelFormatKindNone);
}

#define POBI_FORMAT(type, channels, kind)                                       \
  template <>                                                                   \
  inline cudaChannelFormatDesc cudaCreateChannelDesc<type>() {                  \
    return __pobi::channel_format(channels, 8 * sizeof(type) / channels, kind); \
  }

#define POBI_FORMATS(stem, element, kind) \
  POBI_FORMAT(element, 1, kind)           \
  POBI_FORMAT(stem##1, 1, kind)           \
  POBI_FORMAT(stem##2, 2, kind)           \
  POBI_FORMAT(stem##4, 4, kind)

POBI_FORMAT(char, 1, CHAR_MIN < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned)
POBI_FORMATS(char, signed char, cudaChannelFormatKindSigned)
POBI_FORMATS(uchar, unsigned char, cudaChannelFormatKindUnsigned)
POBI_FORMATS(short, short, cudaChannelFormatKindSigned)
POBI_FORMATS(ushort, unsigned short, cudaChannelFormatKindUnsigned)
POBI_FORMATS(int, int, cudaChannelFormatKindSigned)
POBI_FORMATS(uint, unsigned int, cudaChannelFormatKindUnsigned)
POBI_FORMATS(float, float, cudaChannelFormatKindFloat)

#undef POBI_FORMAT
#undef POBI_FORMATS

inline cudaChannelFormatDesc cudaCreateChannelDescHalf() {
  return __pobi::channel_format(1, 16, cudaChannelFormatKindFloat);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf1() { return cudaCreateChannelDescHalf(); }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() {
  return __pobi::channel_format(2, 16, cudaChannelFormatKindFloat);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() {
  return __pobi::channel_format(4, 16, cudaChannelFormatKindFloat);
}
inline cudaChannelFormatDesc cudaCreateChannelDescNV12() {
  return __pobi::channel_format(3, 8, cudaChannelFormatKindNV12);
}
}
#endif
