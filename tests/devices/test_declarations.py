"""Compares our declarations of HIP and OpenCL with their makers' headers, where those are installed.

TEST_INCLUDE_PATH names further folders of headers. Each folder that has them is checked.
"""

import os
import re
from pathlib import Path

import pytest

from tests.support.programs import run

ROOT = Path(__file__).parents[2]
FOLDERS = ["/usr/include", "/opt/rocm/include", *os.environ.get("TEST_INCLUDE_PATH", "").split(":")]


def folders_with(header):
    found = [folder for folder in FOLDERS if folder and Path(folder, header).is_file()]
    if not found:
        pytest.skip(f"{header} is not installed")
    return found


def matches(pattern, text):
    found = re.findall(pattern, text, re.MULTILINE | re.DOTALL)
    assert found, pattern
    return found


def common_checks(text, namespace):
    """Our header comes first, so its names are in its namespace and the bare ones are the maker's."""
    checks = [f"sizeof({name}) == sizeof({namespace}::{name})" for name in matches(r"^using (\w+) =", text)]
    for name, value in matches(r"^constexpr \w+ (\w+) = ([^;]+);", text):
        checks.append(f"(long long)({name}) == {value}")
    return checks


def verify(tmp_path, folder, preamble, checks):
    """They run in a program, since some constants are pointers."""
    lines = [f'  if (!({check})) std::puts(R"({check} fails)");' for check in map(one_line, checks)]
    source = tmp_path / "check.cpp"
    source.write_text(preamble + "#include <cstdio>\nint main() {\n" + "\n".join(lines) + "\n}\n")
    flags = ("-std=c++17", "-w", f"-I{ROOT / 'native'}", f"-I{folder}")
    built = run(os.environ.get("CXX", "c++"), *flags, source, "-o", tmp_path / "check")
    assert built.returncode == 0, built.stderr
    assert run(tmp_path / "check").stdout == ""


def one_line(text):
    return " ".join(text.split())


def test_hip(tmp_path):
    text = (ROOT / "native/devices/hip/api.h").read_text()
    checks = common_checks(text, "pobi::hip")
    entries = matches(r"^  POBI_HIP_ENTRY\(\s*(\w+),(.*?)\);", text)
    # The cast compiles only if one of the function's overloads has this very signature.
    checks += [f"sizeof(static_cast<std::add_pointer_t<{kind}>>(&{name}))" for name, kind in entries]
    ours, theirs = "pobi::hip::hipDeviceProp_tR0600", "hipDeviceProp_tR0600"
    checks.append(f"sizeof({ours}) == sizeof({theirs})")
    (fields,) = matches(r"^struct hipDeviceProp_tR0600 \{(.*?)\};", text)
    for field in matches(r"^  \w+ (?!skipped)(\w+)", fields):
        checks.append(f"offsetof({ours}, {field}) == offsetof({theirs}, {field})")
        checks.append(f"std::is_same_v<decltype({ours}::{field}), decltype({theirs}::{field})>")
    preamble = """
        #include "devices/hip/api.h"
        #define __HIP_PLATFORM_AMD__
        #include <hip/hip_runtime_api.h>
        #include <type_traits>
    """
    folders = folders_with("hip/hip_runtime_api.h")
    current = [each for each in folders if "R0600" in Path(each, "hip/hip_runtime_api.h").read_text()]
    if not current:
        pytest.skip("the HIP headers are older than ROCm 6")
    for folder in current:
        verify(tmp_path, folder, preamble, checks)


def test_opencl(tmp_path):
    text = (ROOT / "native/devices/opencl/api.h").read_text()
    checks = common_checks(text, "pobi::opencl")
    functions = matches(r"^  POBI_CL_EXTENSION\(\s*(\w+),(.*?)\);", text)
    for slot, name, kind in matches(r"^  POBI_CL_ENTRY\(\s*(\d+),\s*(\w+),(.*?)\);", text):
        checks.append(f"offsetof(cl_icd_dispatch, {name}) == {slot} * sizeof(void*)")
        functions.append((name, kind))
    checks += [f"std::is_same_v<decltype({name}), {kind}>" for name, kind in functions]
    preamble = """
        #include "devices/opencl/api.h"
        #define CL_TARGET_OPENCL_VERSION 300
        #include <CL/cl_icd.h>
        #include <type_traits>
    """
    folders = folders_with("CL/cl_icd.h")
    current = [each for each in folders if "DEVICE_PTRS_EXT" in Path(each, "CL/cl_ext.h").read_text()]
    if not current:
        pytest.skip("the OpenCL headers are older than cl_ext_buffer_device_address")
    for folder in current:
        verify(tmp_path, folder, preamble, checks)
