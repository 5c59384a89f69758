"""The installed libraries and headers, as a linker, a compiler and ctypes see them."""

import ctypes
import sys

import pytest
from elftools.elf.elffile import ELFFile

from pobi.api import catalogue, table
from pobi.api.headers import public_header
from pobi.home import home
from tests.support.programs import cxx, link_flags, run

APIS = catalogue.libraries()
UNVERSIONED = ("libcuda.", "libnvidia-ml.", "libnccl.", "libcufile.", "libcusparseLt.", "libcudss.")
NOT_SUPPORTED = 801


def load(soname):
    return ctypes.CDLL(str(home() / "lib64" / soname))


def dynamic_section(soname):
    """The names that a library defines, its symbol versions, and the libraries that it needs."""
    with (home() / "lib64" / soname).open("rb") as stream:
        elf = ELFFile(stream)
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        names = {symbol.name for symbol in symbols if isinstance(symbol["st_shndx"], int)}
        definitions = elf.get_section_by_name(".gnu.version_d")
        versions = {next(names).name for _, names in definitions.iter_versions()} if definitions else set()
        needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
    return names, versions, needed


def in_new_process(code, soname="libcudart.so.13", **environment):
    prelude = f"from ctypes import *\nlibrary = CDLL({str(home() / 'lib64' / soname)!r})\n"
    return run(sys.executable, "-c", prelude + code, env=environment)


@pytest.mark.parametrize("api", APIS, ids=lambda api: api.soname)
def test_a_library_exports_its_table_and_nothing_else(api):
    names, versions, _ = dynamic_section(api.soname)
    symbols = {symbol for function in api.functions.values() for symbol in function.symbols}
    assert names == symbols | {alias for symbol in symbols for alias in api.aliases(symbol)}
    expected = {api.soname, "NVSHMEM"} if "nvshmem" in api.soname else {api.soname}
    assert versions == (set() if api.soname.startswith(UNVERSIONED) else expected)


def test_the_core_keeps_its_cxx_library_to_itself():
    names, _, needed = dynamic_section("libpobi_core.so")
    assert {name for name in names if not name.startswith("pobi_")} == {"InitializeInjectionNvtx2"}
    assert not any("stdc++" in name for name in needed)


@pytest.mark.parametrize("flags", [("-xc", "-std=c11"), ("-DCUDA_API_PER_THREAD_DEFAULT_STREAM",)])
def test_the_headers_serve_c_and_cxx(flags, tmp_path):
    source = tmp_path / "main.txt"
    source.write_text("""
        #include <cuda.h>
        #include <cuda_runtime_api.h>
        int main(void) {
          CUdeviceptr address;
          struct cudaDeviceProp properties;
          int five = 5, back = 0;
          if (cudaGetDeviceProperties(&properties, 0) || cudaSetDevice(0)) return 1;
          if (cuMemAlloc(&address, 4) || cuMemcpyHtoD(address, &five, 4)) return 2;
          if (cudaMemcpy(&back, (void*)address, 4, cudaMemcpyDefault)) return 3;
          return back != 5 || properties.warpSize != 32;
        }""")
    options = ["-xc++", *flags, "-Wall", "-Werror", f"-I{home() / 'include'}", "-o", tmp_path / "main"]
    built = run("c++", *options, source, *link_flags("cuda", "cudart"))
    assert built.returncode == 0, built.stderr
    assert run(tmp_path / "main").returncode == 0


def test_cuda_12_gets_its_own_layouts(tmp_path):
    main = """
        #include <cstring>
        int main() {
          struct { cudaDeviceProp properties; int guard = 7; } device;
          struct { cudaPointerAttributes attributes; int guard = 7; } pointer;
          int version;
          void* managed;
          if (cudaGetDeviceProperties_v2(&device.properties, 0) || cudaRuntimeGetVersion(&version)) return 1;
          if (device.properties.major != 8 || !device.properties.clockRate || version / 1000 != 12) return 2;
          if (cudaMallocManaged(&managed, 64) || cudaMemPrefetchAsync(managed, 64, cudaCpuDeviceId)) return 3;
          if (cudaPointerGetAttributes(&pointer.attributes, managed) || cudaThreadSynchronize()) return 4;
          return device.guard != 7 || pointer.guard != 7 || pointer.attributes.type != cudaMemoryTypeManaged;
        }"""
    program = cxx(
        public_header(table.runtime(12)) + main, tmp_path / "main", "-w", *link_flags(":libcudart.so.12")
    )
    assert run(program).returncode == 0


def test_a_missing_entry_point_names_itself_once():
    name = next(name for name, function in table.runtime().functions.items() if not function.implemented)
    result = in_new_process(f"print(library.{name}(), library.{name}(), library.cudaGetLastError())")
    assert result.stdout.split() == [str(NOT_SUPPORTED)] * 3
    assert result.stderr == f"pobi: {name} is not implemented\n"


def test_error_texts():
    runtime = load("libcudart.so.13")
    runtime.cudaGetErrorName.restype = runtime.cudaGetErrorString.restype = ctypes.c_char_p
    assert runtime.cudaGetErrorName(2) == b"cudaErrorMemoryAllocation"
    assert runtime.cudaGetErrorString(2) == b"out of memory"
    assert runtime.cudaGetErrorString(12345) == b"unrecognized error code"
    name = ctypes.c_char_p()
    assert load("libcuda.so.1").cuGetErrorName(2, ctypes.byref(name)) == 0
    assert name.value == b"CUDA_ERROR_OUT_OF_MEMORY"
    assert load("libcuda.so.1").cuGetErrorName(12345, ctypes.byref(name)) == 1
    assert name.value is None


def test_entry_points_are_found_by_version_and_stream():
    def find(name, version, flags=0):
        function, status = ctypes.c_void_p(), ctypes.c_int()
        arguments = (
            name.encode(),
            ctypes.byref(function),
            version,
            ctypes.c_uint64(flags),
            ctypes.byref(status),
        )
        assert load("libcuda.so.1").cuGetProcAddress_v2(*arguments) == 0
        return function.value, status.value

    def entry(symbol):
        return ctypes.cast(load("libpobi_core.so")[f"pobi_{symbol}"], ctypes.c_void_p).value, 0

    assert find("cuCtxCreate", 11000) == entry("cuCtxCreate_v2")
    assert find("cuCtxCreate", 12000) == entry("cuCtxCreate_v3")
    assert find("cuCtxCreate", 13000) == entry("cuCtxCreate_v4")
    assert find("cuMemcpyHtoD", 12000, flags=2) == entry("cuMemcpyHtoD_v2_ptds")
    assert find("cuInit", 12000, flags=2) == entry("cuInit")
    assert find("cuNothing", 12000) == (None, 1)
    assert find("cuMemAllocAsync", 10000) == (None, 2)


ATTRIBUTES = """
value = c_int(-1)
for attribute in 75, 76, 16:  # major, minor, multiprocessors
    print(library.cudaDeviceGetAttribute(byref(value), attribute, 0) or value.value)
"""


def test_the_environment_shapes_the_device():
    result = in_new_process(ATTRIBUTES, POBI_CAPABILITY="12.1", POBI_THREADS="3", POBI_DEVICE="cpu:0")
    assert (result.stdout.split(), result.stderr) == (["12", "1", "3"], "")


@pytest.mark.parametrize(
    ("name", "value"),
    [("POBI_CAPABILITY", "80"), ("POBI_CAPABILITY", "8.0x"), ("POBI_THREADS", "0"), ("POBI_DEVICE", "tpu")],
)
def test_a_bad_setting_gives_one_message(name, value):
    result = in_new_process(
        "print(library.cudaFree(None) != 0, library.cudaFree(None) != 0)", **{name: value}
    )
    assert result.stdout == "True True\n"
    assert result.stderr.count("\n") == 1
    assert f'"{value}"' in result.stderr


def test_hidden_devices_are_absent():
    code = "count = c_int(5)\nprint(library.cudaGetDeviceCount(byref(count)), count.value)"
    result = in_new_process(code, CUDA_VISIBLE_DEVICES="")
    assert (result.stdout, result.stderr) == ("100 0\n", "")
