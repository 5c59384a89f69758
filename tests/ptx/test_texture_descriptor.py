"""The compiler's and the core's descriptions of a texture must agree."""

import ctypes
import subprocess
from pathlib import Path

from pobi.ptx import texture_descriptor as layout
from tests.targets.test_abi import constant_name

HEADER = Path(__file__).parents[2] / "native" / "core" / "texture_descriptor.h"
SCALARS = {ctypes.c_float: "float", ctypes.c_uint64: "uint64_t", ctypes.c_int32: "int32_t"}


def test_layouts_and_constants_match_the_header():
    claims = [f"kMaxTextureLevels == {layout.MAX_TEXTURE_LEVELS}"]
    for enum in (layout.DescriptorKind, layout.Encoding, layout.AddressMode):
        claims += [f"int({enum.__name__}::{constant_name(item.name)}) == {item.value}" for item in enum]
    for structure in (
        layout.TextureAxis,
        layout.TextureLevel,
        layout.TextureRepeat,
        layout.TextureDescriptor,
    ):
        name = structure.__name__
        claims.append(f"sizeof({name}) == {ctypes.sizeof(structure)}")
        for field, type in structure._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(structure, field).offset}")
            if type in SCALARS:
                claims.append(f"std::is_same_v<decltype({name}::{field}), {SCALARS[type]}>")
    lines = ["#include <cstddef>", "#include <type_traits>", "using namespace pobi;"]
    lines += [f"static_assert({claim});" for claim in claims]
    command = ["c++", "-std=c++17", "-fsyntax-only", "-include", HEADER, "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
