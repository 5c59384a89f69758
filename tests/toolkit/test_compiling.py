"""What `pobi nvcc` makes of sources, and what it says about them."""

from pathlib import Path

import numpy as np
import pytest

import pobi
from pobi.cli import main
from pobi.home import home
from tests.support.programs import cxx, run, run_on_pobi

KERNEL = """
__device__ float quotient(float a, float b) { return a / b; }
extern "C" __global__ void divide(float* x) { x[0] = quotient(x[1], x[2]) + x[1] * x[2]; }
"""
ANSWER = """
__global__ void store(int* out) { *out = 42; }
extern "C" int answer() {
  int* out;
  cudaMallocManaged(&out, sizeof(int));
  store<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  return *out;
}
"""
MAIN = 'extern "C" int answer(); int main() { return answer(); }\n'


def nvcc(line, **files):
    """Files are given as name_suffix=text. Returns the exit status."""
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)
    return main(["nvcc", *line.split()])


def test_objects_link_in_every_way(tmp_path):
    assert nvcc("-c answer.cu --default-stream per-thread", answer_cu=ANSWER, main_cpp=MAIN) == 0
    for libraries in ("-lcudart", "-lcudart_static -lcudadevrt -lrt"):
        flags = ["answer.o", f"-L{home() / 'lib64'}", *libraries.split()]
        program = cxx(Path("main.cpp"), tmp_path / "app", *flags)
        assert run(program).returncode == run_on_pobi(program).returncode == 42
    assert nvcc("-lib answer.o -o libarchive.a") == 0
    assert nvcc("-L. -larchive main.cpp -cudart shared -run") == 42
    assert nvcc("-shared answer.o -o libanswer.so") == 0
    assert run(cxx(Path("main.cpp"), tmp_path / "app", tmp_path / "libanswer.so")).returncode == 42


@pytest.mark.parametrize("flags", ["", pytest.param("-g -O2", marks=pytest.mark.full)])
def test_the_host_compiler_builds_what_the_cuda_phase_writes(flags, tmp_path):
    assert nvcc(f"-cuda answer.cu {flags}", answer_cu=ANSWER, main_cpp=MAIN) == 0
    rest = ["answer.cu.cpp.ii", *flags.split(), f"-L{home() / 'lib64'}", "-lcudart"]
    assert run(cxx(Path("main.cpp"), tmp_path / "app", *rest)).returncode == 42


def test_other_languages_go_to_the_host_compiler():
    c = "#include <cuda_runtime.h>\nint twice(int new) { return 2 * new; }"
    cpp = """#include <omp.h>
        #ifdef __CUDACC__
        #error
        #endif
        extern "C" int answer(), twice(int);
        int main() {
          int threads = 0;
          #pragma omp parallel num_threads(3)
          threads = omp_get_num_threads();
          return twice(answer()) + threads;
        }"""
    line = "a.c b.cpp c.cu -std=c++14 -Xcompiler -fopenmp,-fno-gnu-unique,-fipa-pta,-Wno-class-memaccess -run"
    assert nvcc(line, a_c=c, b_cpp=cpp, c_cu="#include <omp.h>\n" + ANSWER) == 87


def test_a_misspelt_host_option_is_named(capfd):
    assert nvcc("-c a.cu -Xcompiler -fno-such-thing", a_cu=KERNEL) == 1
    assert capfd.readouterr().err.count("-fno-such-thing") == 1


@pytest.mark.parametrize("form", ["ptx", "cubin", "fatbin"])
def test_the_driver_loads_device_images(form):
    assert nvcc(f"--{form} -arch=sm_30 k.cu", k_cu=KERNEL) == 0
    x = np.array([0, 6, 2], np.float32)
    pobi.load_file(f"k.{form}").kernel("divide").launch(x, grid=1, block=1)
    assert x[0] == 15


@pytest.mark.parametrize(
    ("flags", "present", "absent"),
    [
        ("", ["div.rn.f32", "fma.rn.f32"], [".loc", "call"]),
        ("-fmad=false -lineinfo", ["mul.rn.f32", ".loc\t"], ["fma."]),
        ("--use_fast_math", ["fma.rn.ftz.f32"], ["div.rn"]),
        ("-G", ["call", ".loc\t"], [".local"]),
    ],
)
def test_options_reach_device_code(capfd, flags, present, absent):
    assert nvcc(f"-ptx k.cu -o - {flags}", k_cu=KERNEL) == 0
    ptx = capfd.readouterr().out
    assert [text for text in present + absent if text in ptx] == present


def test_a_vector_is_not_cut_into_the_elements_of_dynamic_shared_memory(capfd):
    source = """__global__ void k(const int4* p) {
      extern __shared__ short rows[][24];
      *((int4*)&rows[threadIdx.y][0] + threadIdx.x) = p[threadIdx.x];
    }"""
    assert nvcc("-ptx k.cu -o -", k_cu=source) == 0
    assert capfd.readouterr().out.count("st.shared") in (1, 2)


def test_each_message_appears_once_and_nothing_is_left(capfd):
    source = "int f() { 1 == 2; return 0; }\n__global__ void k() {\n  nonsense();\n}\n"
    Path("bad.o").write_text("earlier")
    assert nvcc("-c -MD bad.cu", bad_cu=source) == 1
    messages = capfd.readouterr().err
    assert messages.count("bad.cu:1:13: warning") == messages.count("bad.cu:3:3: error") == 1
    assert {path.name for path in Path().iterdir()} == {"bad.cu", "bad.o"}
    assert Path("bad.o").read_text() == "earlier"


def test_dependencies_cover_both_passes(capfd):
    for name in ("de vice.h", "host.h"):
        Path(name).touch()
    source = '#ifdef __CUDA_ARCH__\n#include "de vice.h"\n#else\n#include "host.h"\n#endif\n'
    assert nvcc("-MM -MP a.cu", a_cu=source) == 0
    rule = capfd.readouterr().out
    assert rule == "a.o : \\\n    a.cu \\\n    de\\ vice.h \\\n    host.h\n\nde\\ vice.h:\n\nhost.h:\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_sources_as_people_save_them(encoding):
    Path("clean.cu").write_text(KERNEL)
    Path("内 核.cu").write_bytes(f"// 除法\n{KERNEL}".replace("\n", "\r\n").encode(encoding))
    assert main(["nvcc", "-ptx", "clean.cu", "内 核.cu"]) == 0
    assert Path("内 核.ptx").read_text() == Path("clean.ptx").read_text()


def test_device_code_from_another_file_needs_separate_compilation(capfd):
    source = "__device__ int absent(int); __global__ void k(int* p) { *p = absent(1); } int main() {}"
    assert nvcc("a.cu", a_cu=source) == 1
    assert "-rdc=true" in capfd.readouterr().err
    assert nvcc("a.cu -rdc=true") == 1
    assert "undefined reference to `absent(int)" in capfd.readouterr().err
    assert not Path("a.out").exists()


def test_one_file_compiled_twice_keeps_its_statics_apart():
    source = """
        static __device__ int value;
        namespace { __global__ void add() { value += NUMBER; } }
        int NAME() {
          int result = 1;
          cudaMemcpyToSymbol(value, &result, sizeof result);
          add<<<1, 1>>>();
          cudaMemcpyFromSymbol(&result, value, sizeof result);
          return result;
        }"""
    assert nvcc("-dc a.cu -DNAME=f -DNUMBER=3 -o f.o", a_cu=source) == 0
    assert nvcc("-dc a.cu -DNAME=g -DNUMBER=4 -o g.o") == 0
    program = "int f(), g(); int main() { return 10 * f() + g(); }"
    assert nvcc("main.cpp f.o g.o -Xlinker --gc-sections -run", main_cpp=program) == 45


@pytest.mark.parametrize("flags", ["-g", "-O3 -rdc=true"])
def test_managed_variables(capfd, flags):
    source = Path(__file__).with_name("managed.cu").read_text()
    assert nvcc(f"managed.cu {flags} -run", managed_cu=source) == 0
    assert capfd.readouterr() == ("", "")


def test_a_lambda_that_only_the_host_sees_is_refused_before_it_runs_the_wrong_kernel(capsys):
    source = """
    template <class Body> __global__ void call(Body body) { body(); }
    void fill(int* out) {
    #ifndef __CUDA_ARCH__
      [] {}();
    #endif
      call<<<1, 1>>>([=] __device__ { out[0] = 1; });
      call<<<1, 1>>>([=] __device__ { out[1] = 2; });
    }"""
    assert nvcc("-c fill.cu", fill_cu=source) == 1
    assert "__CUDA_ARCH__" in capsys.readouterr().err
    assert nvcc("-c fill.cu", fill_cu=source.replace("#ifndef __CUDA_ARCH__", "#if 1")) == 0


@pytest.mark.parametrize("flags", ["", "-w -Werror all-warnings"])
def test_a_constant_shift_by_the_width_gives_zero_and_warns_unless_silenced(flags, capsys):
    assert nvcc(f"-ptx k.cu {flags}", k_cu="__global__ void k(unsigned* p) { *p = (1u << 32) + 77; }") == 0
    assert ", 77;" in Path("k.ptx").read_text()
    assert ("shift count" in capsys.readouterr().err) == (not flags)


def test_signed_integers_wrap_on_the_host():
    source = """
    int main(int count, char**) {
      int square = (count << 16) * (count << 16);
      return square == 0 ? 42 : 1;
    }"""
    assert nvcc("-O2 wrap.cu -run", wrap_cu=source) == 42


@pytest.mark.parametrize(
    ("flags", "statement"),
    [("-dc", "child<<<1, 1>>>()"), ("-c", "child<<<1, 1>>>()"), ("-dc", "cudaStreamDestroy(0)")],
)
@pytest.mark.sampled(3)
def test_dynamic_parallelism_is_refused_by_name(flags, statement, capsys):
    source = f"__global__ void child() {{}}\n__global__ void parent() {{ {statement}; }}"
    assert nvcc(f"{flags} nested.cu", nested_cu=source) == 1
    assert "does not support dynamic parallelism" in capsys.readouterr().err
