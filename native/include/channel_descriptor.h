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

// The kinds that name their own channels: the normalised ones come as X1, X2 and X4, in that order.
template <cudaChannelFormatKind _Kind>
inline cudaChannelFormatDesc cudaCreateChannelDesc() {
  const int position = _Kind - cudaChannelFormatKindUnsignedNormalized8X1;
  if (position >= 0 && _Kind <= cudaChannelFormatKindSignedNormalized16X4) {
    return __pobi::channel_format(1 << position % 3, position % 6 < 3 ? 8 : 16, _Kind);
  }
  switch (_Kind) {
    case cudaChannelFormatKindSigned:
    case cudaChannelFormatKindUnsigned:
    case cudaChannelFormatKindFloat:
    case cudaChannelFormatKindNone: return __pobi::channel_format(0, 0, cudaChannelFormatKindNone);
    case cudaChannelFormatKindNV12: return __pobi::channel_format(3, 8, _Kind);
    case cudaChannelFormatKindUnsignedBlockCompressed4:
    case cudaChannelFormatKindSignedBlockCompressed4: return __pobi::channel_format(1, 8, _Kind);
    case cudaChannelFormatKindUnsignedBlockCompressed5:
    case cudaChannelFormatKindSignedBlockCompressed5: return __pobi::channel_format(2, 8, _Kind);
    case cudaChannelFormatKindUnsignedBlockCompressed6H:
    case cudaChannelFormatKindSignedBlockCompressed6H: return __pobi::channel_format(3, 16, _Kind);
    case cudaChannelFormatKindUnsignedNormalized1010102: return cudaCreateChannelDesc(10, 10, 10, 2, _Kind);
    default: return __pobi::channel_format(4, 8, _Kind);
  }
}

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
