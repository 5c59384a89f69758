#include "api/formats.h"

namespace pobi {
namespace {

struct Element {
  Encoding encoding;
  uint32_t size;
  CUarray_format code;
  cudaChannelFormatKind kind;

  // A normalised format's name includes its channels: `code` and `kind` are for 1, then come 2 and 4.
  bool names_channels() const { return encoding >= Encoding::kUnsignedNormalized; }
  CUarray_format code_for(unsigned channels) const { return CUarray_format(code + step(channels)); }
  cudaChannelFormatKind kind_for(unsigned channels) const {
    return cudaChannelFormatKind(kind + step(channels));
  }
  unsigned step(unsigned channels) const { return names_channels() ? channels / 2 : 0; }
};

// The first eight are in the order of the resource views' formats.
constexpr Element kElements[] = {
    {Encoding::kUnsigned, 1, CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned},
    {Encoding::kSigned, 1, CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned},
    {Encoding::kUnsigned, 2, CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned},
    {Encoding::kSigned, 2, CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned},
    {Encoding::kUnsigned, 4, CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned},
    {Encoding::kSigned, 4, CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned},
    {Encoding::kFloat, 2, CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat},
    {Encoding::kFloat, 4, CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat},
    {Encoding::kUnsignedNormalized, 1, CU_AD_FORMAT_UNORM_INT8X1, cudaChannelFormatKindUnsignedNormalized8X1},
    {Encoding::kUnsignedNormalized, 2, CU_AD_FORMAT_UNORM_INT16X1,
     cudaChannelFormatKindUnsignedNormalized16X1},
    {Encoding::kSignedNormalized, 1, CU_AD_FORMAT_SNORM_INT8X1, cudaChannelFormatKindSignedNormalized8X1},
    {Encoding::kSignedNormalized, 2, CU_AD_FORMAT_SNORM_INT16X1, cudaChannelFormatKindSignedNormalized16X1},
};

bool is_channel_count(unsigned channels) { return channels == 1 || channels == 2 || channels == 4; }

const Element& element_of(const Format& format) {
  for (const Element& element : kElements) {
    if (element.encoding == format.encoding && element.size == format.channel_size) return element;
  }
  throw Error(Status::kInvalidValue);
}

void refuse_packed_format_if(bool is_packed) {
  if (!is_packed) return;
  throw Error(
      Status::kNotSupported,
      "block-compressed, video and 10-bit texel formats are not implemented; use one with channels of "
      "8, 16 or 32 bits");
}

}  // namespace

Format format_of(CUarray_format code, unsigned channels) {
  refuse_packed_format_if(code >= CU_AD_FORMAT_UNORM_INT_101010_2 && code < CU_AD_FORMAT_UNORM_INT8X1);
  require(is_channel_count(channels));
  for (const Element& element : kElements) {
    if (element.code_for(channels) == code) return {element.encoding, element.size, channels};
  }
  throw Error(Status::kInvalidValue);
}

Format format_of(const cudaChannelFormatDesc& description) {
  cudaChannelFormatKind kind = description.f;
  refuse_packed_format_if(kind == cudaChannelFormatKindNV12 ||
                          (kind >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
                           kind <= cudaChannelFormatKindUnsignedNormalized1010102));
  unsigned channels = description.w ? 4 : description.y ? 2 : 1;
  for (const Element& element : kElements) {
    Format format{element.encoding, element.size, channels};
    auto [x, y, z, w, f] = runtime_format(format);
    if (x == description.x && y == description.y && z == description.z && w == description.w && f == kind) {
      return format;
    }
  }
  throw Error(Status::kInvalidChannelDescriptor);
}

Format format_of(CUresourceViewFormat code) {
  require(code >= CU_RES_VIEW_FORMAT_UINT_1X8 && code <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7);
  refuse_packed_format_if(code >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1);
  unsigned position = code - CU_RES_VIEW_FORMAT_UINT_1X8;
  const Element& element = kElements[position / 3];
  return {element.encoding, element.size, 1u << position % 3};
}

CUarray_format driver_format(const Format& format) { return element_of(format).code_for(format.channels); }

cudaChannelFormatDesc runtime_format(const Format& format) {
  auto bits = [&](unsigned channel) { return channel < format.channels ? int(8 * format.channel_size) : 0; };
  return {bits(0), bits(1), bits(2), bits(3), element_of(format).kind_for(format.channels)};
}

}  // namespace pobi
