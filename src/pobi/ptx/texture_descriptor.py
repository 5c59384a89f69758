"""The compiler's side of `native/core/texture_descriptor.h`, which explains each field."""

import ctypes
from enum import IntEnum

MAX_TEXTURE_LEVELS = 16


class DescriptorKind(IntEnum):
    TEXTURE = 1
    SURFACE = 2
    SAMPLER = 3


class Encoding(IntEnum):
    UNSIGNED = 0
    SIGNED = 1
    FLOAT = 2
    UNSIGNED_NORMALIZED = 3
    SIGNED_NORMALIZED = 4


class AddressMode(IntEnum):
    WRAP = 0
    CLAMP = 1
    MIRROR = 2
    BORDER = 3


class TextureAxis(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("scale", ctypes.c_float),
        ("before", ctypes.c_int32),
        ("after", ctypes.c_int32),
    )


class TextureLevel(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_uint64),
        ("slice_pitch", ctypes.c_uint64),
        ("pitch", ctypes.c_uint32),
        ("row_size", ctypes.c_uint32),
        ("unused", ctypes.c_uint32 * 2),
        ("axes", TextureAxis * 3),
    )


class TextureRepeat(ctypes.Structure):
    _fields_ = (
        ("period", ctypes.c_float),
        ("frequency", ctypes.c_float),
        ("slope", ctypes.c_float),
        ("limit", ctypes.c_float),
    )


class TextureDescriptor(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_uint32),
        ("encoding", ctypes.c_uint32),
        ("channel_size", ctypes.c_uint32),
        ("channels", ctypes.c_uint32),
        ("conversions", ctypes.c_uint64 * 4),
        ("border", ctypes.c_uint32 * 4),
        ("repeats", TextureRepeat * 3),
        ("linear", ctypes.c_uint32),
        ("seamless", ctypes.c_uint32),
        ("layers", ctypes.c_uint32),
        ("level_count", ctypes.c_uint32),
        ("linear_between_levels", ctypes.c_uint32),
        ("level_bias", ctypes.c_float),
        ("min_level", ctypes.c_float),
        ("max_level", ctypes.c_float),
        ("normalized_coordinates", ctypes.c_uint32),
        ("address_modes", ctypes.c_uint32 * 3),
        ("format_code", ctypes.c_uint32),
        ("unused", ctypes.c_uint32 * 3),
        ("levels", TextureLevel * MAX_TEXTURE_LEVELS),
    )
