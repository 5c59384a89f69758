import ctypes
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pobi
from pobi.home import home
from pobi.python_api.driver import open_library
from pobi.toolkit import clang
from pobi.toolkit.nvrtc.options import OptionError, read_options
from tests.rtc.libraries import Program, answer_of, answer_of_image
from tests.support.programs import cxx, link_flags, run, run_on_pobi


def answering(expression, before=""):
    return f'{before}\nextern "C" __global__ void answer(int* out) {{ *out = {expression}; }}'


def test_a_real_architecture_also_gives_a_cubin(tmp_path):
    program = Program(answering("__CUDA_ARCH__ + N")).built("-arch=sm_86", "-D", "N=2")
    assert program.log == ""
    assert program.answer() == answer_of_image(program.output("CUBIN"), tmp_path) == 862
    assert program.output("CUBIN").endswith(b"\0")  # CuPy drops the last byte
    assert program.built("-arch=compute_80", "-DN=1").output("CUBIN") == b""
    assert program.answer() == 801


def test_name_expressions():
    source = """
        namespace outer {
        template <class T, int N> __global__ void fill(T* out) { *out = N; }
        __constant__ int table[2];
        }
        template <class T> __device__ T each;
        static __device__ int hidden;
        __managed__ int shared;
        __global__ void twice(int*) {}
        __global__ void twice(float*) {}
        extern "C" __global__ void plain() {}  // no end of line"""
    names = {
        "outer::fill<int, 7>": "_ZN5outer4fillIiLi7EEEvPT_",
        "&outer::table": "_ZN5outer5tableE",
        "&each<short>": "_Z4eachIsE",
        "&hidden": "hidden",
        "&shared": "shared",
        "(void (*)(float*))twice": "_Z5twicePf",
        "&plain": "plain",
    }
    program = Program(source, expressions=names)
    assert program.lowered("&plain") == "NO_LOWERED_NAMES_BEFORE_COMPILATION"
    for options in (["-G", "-rdc=true"], []):
        program.built(*options)
        assert program.answer(names["outer::fill<int, 7>"]) == 7
        assert all(program.lowered(expression) in program.text("PTX") for expression in names)
    assert {expression: program.lowered(expression) for expression in names} == names
    assert "__pobi_name" not in program.text("PTX")
    assert program.lowered("plain") == "NAME_EXPRESSION_NOT_VALID"
    assert program.call("AddNameExpression", b"plain") == "NO_NAME_EXPRESSIONS_AFTER_COMPILATION"


@pytest.mark.parametrize("expression", ["absent<int>", "42", "&table[1]"])
def test_a_bad_name_expression_is_a_compile_error(expression):
    program = Program("__device__ int table[2];", expressions=["&table", expression])
    assert program.compile() == "COMPILATION"
    assert "name expressions(2): error" in program.log


def test_the_host_can_change_and_read_static_variables():
    before = (
        "static __constant__ int zero[2]; static __constant__ int named = 3; static __device__ int stored;"
    )
    program = Program(answering("stored = zero[1] + named", before), expressions=["&named"]).built()
    # Editing the first values does what cuModuleGetGlobal and a copy would.
    ptx = (
        program.text("PTX")
        .replace("zero[8];", "zero[8] = {0, 0, 0, 0, 20};")
        .replace("named = 3", "named = 4")
    )
    assert answer_of(pobi.load_ptx(ptx)) == 24
    assert "[stored]" in ptx


@pytest.mark.parametrize("options", [(), pytest.param(("-default-device",), marks=pytest.mark.full)])
def test_cccl_and_our_headers_need_no_standard_library(options):
    headers = ["cuda/std/tuple", "cub/warp/warp_reduce.cuh", "cooperative_groups.h", "cuda_bf16.h", "mma.h"]
    includes = "".join(f"#include <{header}>\n" for header in headers)
    source = answering("cuda::std::get<1>(cuda::std::make_tuple(1, 2))", includes)
    assert Program(source).built("-arch=sm_80", *options).answer() == 2


def test_headers_in_memory():
    headers = {
        "lib/a.h": '#pragma once\n#include "b.h"\n#include <lib/deep/c.h>\n',
        "lib/b.h": "\ufeff#define B 1\r\n",
        "lib/deep/c.h": '#include "../a.h"\n#define C 20',
        "../up.h": "#define UP 300",
        "/no/such/中 文.h": "#define WHOLE 4000",
        "first.h": "#define FIRST 50000",
        "stdint.h": "typedef int int32_t;",
        **{f"unused{number}.h": "#error" for number in range(1100)},
    }
    includes = ['"lib/a.h"', '"../up.h"', '"/no/such/中 文.h"', "<stdint.h>"]
    source = answering("int32_t(B + C + UP + WHOLE + FIRST)", "".join(f"#include {i}\n" for i in includes))
    assert Program(source, headers=headers).built("--pre-include=first.h").answer() == 54321


def test_the_log_names_the_users_file_and_line():
    program = Program(
        '\n#include "sub/bad.h"\nint x = y;\n#include <cstdio>', "my kernel.cu", {"sub/bad.h": "\n\n@"}
    )
    assert program.compile() == "COMPILATION"
    assert "\nsub/bad.h(3): error: " in program.log
    assert 'my kernel.cu(4): catastrophic error: cannot open source file "cstdio"' in program.log
    assert "pobi-memory" not in program.log
    warned = Program("#warning careful")
    assert warned.built().log.startswith("test.cu(1): warning: careful")
    assert warned.built("-w").log == ""


def test_the_dialect_has_its_few_library_parts_and_leaves_the_rest_to_the_program():
    before = """
        #include <cuda_fp16.h>
        typedef unsigned long long uint64_t;
        namespace std { template <class T> struct remove_reference { using type = T; }; }
        int sum(std::initializer_list<int> items) { int s = 0; for (int i : items) s += i; return s; }
        int scale = 10;
        const int table[] = {1, 2, 3};"""
    source = answering(
        "scale * sum({std::move(1), table[threadIdx.x + 1], (int)sqrtf(__half(16.f))})", before
    )
    assert Program(source).built("-default-device", "--std=c++14").answer() == 70
    assert Program(source).compile() == "COMPILATION"


def test_kernels_may_be_declared_again_when_device_is_the_default():
    header = "template <class T> __global__ void fill(T* out);  // __global__"
    source = """
    #include "fill.h"
    #define KERNEL \\
        __global__ void
    int seven() { return 7; }
    template <class T> __global__ void fill(T* out /* { */) { *out = 1; }
    template <> __global__ void fill<int>(int* out) { *out = seven(); }
    template __global__ void fill<float>(float*);
    int eight() { return sizeof("__global__;") - 4; }
    extern "C" KERNEL answer(int* out) { *out = eight(); }"""
    program = Program(source, headers={"fill.h": header}, expressions=["fill<int>"]).built("-default-device")
    assert (program.answer(program.lowered("fill<int>")), program.answer()) == (7, 8)


def test_nvccs_dialect_is_mended():
    source = """// 中文
    struct Counter { __device__ Counter() : count(1) {} int count; };
    #define IS_FIRST(type, member) !(&(((type*) 0)->member))
    static_assert(IS_FIRST(Counter, count) && !IS_FIRST(int2, y), "");
    extern "C" __global__ void answer(int* out) {
      __shared__ Counter counters[4];
      asm("mov.u32 %0, %laneid;" : "=r"(counters[1].count));
      *out = counters[1].count + 5;
    }"""
    assert Program(source).built().answer() == Program(source).built("-default-device").answer() == 5


def test_results_are_cached_until_a_header_changes(tmp_path):
    script = f"""
from tests.rtc.libraries import Program
import os; os.chdir({str(tmp_path)!r})
print(Program('#include "n.h"\\n__device__ int n = N;').built("-Iearly", "-I late $#").text("PTX"))"""
    (tmp_path / "scratch").mkdir()

    def compiled(**environment):
        root = Path(__file__).parents[2]
        result = run(
            sys.executable, "-c", script, cwd=root, env={"TMPDIR": tmp_path / "scratch", **environment}
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def write(folder, value):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "n.h").write_text(f"#define N {value}")
        os.utime(tmp_path / folder / "n.h", (value, value))

    def cache_state():
        return {entry: entry.stat().st_ino for entry in Path(os.environ["POBI_CACHE_DIR"]).rglob("*")}

    write("late $#", 111)
    assert "n = 111" in compiled()
    before = cache_state()
    assert "n = 111" in compiled()
    assert cache_state() == before
    write("late $#", 222)
    assert "n = 222" in compiled()
    write("early", 333)
    assert "n = 333" in compiled()
    assert not any((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("mark", ["cuda_runtime_api.h", "cuda_fp16.hpp"])
def test_another_toolkits_headers_give_way_to_ours(tmp_path, mark):
    for name in (mark, "cuda_fp16.h"):
        (tmp_path / name).write_text("#error only for nvcc")
    (tmp_path / "extra.h").write_text("#define N 3")
    source = answering("sizeof(__half) * N", "#include <cuda_fp16.h>\n#include <extra.h>")
    assert Program(source).built(f"--include-path={tmp_path}").answer() == 6


def test_a_programs_own_cccl_compiles_quietly_beside_another_toolkit(tmp_path):
    (tmp_path / "cuda_runtime_api.h").touch()
    for name in ("cuda_fp6.h", "cuda_fp4.h"):
        (tmp_path / name).write_text("#error only for nvcc")
    cccl = shutil.copytree(clang.include_folders()[1], tmp_path / "cccl", copy_function=os.symlink)
    source = answering("cuda::std::numeric_limits<char>::max()", "#include <cuda/std/limits>")
    program = Program(source).built(f"-I{cccl}", f"-I{tmp_path}")
    assert (program.log, program.answer()) == ("", 127)


@pytest.mark.parametrize(("release", "oldest"), [(12, 50), (13, 75)])
def test_each_library_lists_the_architectures_of_its_release(release, oldest):
    library, count = open_library(f"libnvrtc.so.{release}"), ctypes.c_int()
    assert library.nvrtcGetNumSupportedArchs(ctypes.byref(count)) == 0
    listed = (ctypes.c_int * count.value)()
    assert library.nvrtcGetSupportedArchs(listed) == 0
    assert (listed[0], listed[-1]) == (oldest, 121)
    assert set(listed) <= set(clang.ARCHITECTURES)


def test_threads_compile_at_once():
    def compile_one(number):
        return Program(f"__device__ int n = {number};").built().text("PTX")

    with ThreadPoolExecutor(3) as pool:
        texts = list(pool.map(compile_one, (101, 102, 103)))
    assert all(f"n = {number};" in text for number, text in zip((101, 102, 103), texts, strict=True))


def test_misuse_gets_error_codes():
    program = Program("")
    assert program.compile("--frobnicate") == "INVALID_OPTION"
    assert "--frobnicate" in program.log
    assert program.call("CompileProgram", 1, None) == "INVALID_INPUT"
    assert program.call("GetPTXSize", None) == "INVALID_INPUT"
    cancel = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: 1)
    assert program.call("SetFlowCallback", cancel, None) == "SUCCESS"
    assert program.compile() == "CANCELLED"
    assert program.library.nvrtcDestroyProgram(ctypes.byref(ctypes.c_void_p(program.handle.value))) == 0
    assert program.compile() == "INVALID_PROGRAM"


def test_options_have_several_spellings():
    words = [
        "-arch",
        "sm_90a",
        "--std c++20",
        "-rdc",
        "true",
        "-use_fast_math",
        "--ftz=false",
        "-Xptxas",
        "-v",
    ]
    words += ["-DA=1", "--define-macro=B=x y", "-U A", "-maxrregcount=32", "--diag-suppress=177,550"]
    assert read_options(words).for_clang() == clang.Options(
        architecture="sm_90a",
        standard="gnu++20",
        arguments=("-D", "A=1", "-D", "B=x y", "-U", "A"),
        relocatable=True,
        fast_math=True,
        precise_division=False,
        precise_square_root=False,
        run_time=True,
    )


@pytest.mark.parametrize("word", ["-arch=sm_99", "-std=c++5", "--ftz=maybe", "-I", "--optix-ir", "file.cu"])
def test_bad_options_are_refused(word):
    with pytest.raises(OptionError):
        read_options([word]).for_clang()


def test_the_header_names_types(tmp_path):
    source = """
        #define NVRTC_GET_TYPE_NAME 1
        #include <nvrtc.h>
        #include <cstdio>
        namespace n { template <class T> struct S {}; }
        int main() {
          std::string name;
          nvrtcGetTypeName<const n::S<int>>(&name);
          printf("%s, %s", name.c_str(), nvrtcGetErrorString(NVRTC_ERROR_COMPILATION));
        }"""
    program = cxx(
        source, tmp_path / "main", "-Wall", "-Werror", f"-I{home() / 'include'}", *link_flags("nvrtc")
    )
    assert run(program).stdout == "n::S<int> const, NVRTC_ERROR_COMPILATION"


def test_pobi_run_swaps_both_libraries_by_name():
    script = """
from ctypes import *
major, minor = c_int(), c_int()
for path in "/x/libnvrtc.so.12.4.127", "libnvrtc.so", "libnvJitLink.so.12":
    CDLL(path)["nvrtcVersion" if "nvrtc" in path else "nvJitLinkVersion"](byref(major), byref(minor))
    print(major.value)"""
    assert run_on_pobi(sys.executable, "-c", script).stdout.split() == ["12", "13", "12"]
