"""What the headers declare, in each language and mode that reads them."""

import re
from pathlib import Path

import pytest

from pobi.home import home
from pobi.toolkit import clang
from tests.support.programs import cxx, require_nvcc, run

PROGRAMS = Path(__file__).parent / "programs"

HOST_HEADERS = """
#include <builtin_types.h>
#include <channel_descriptor.h>
#include <cuda.h>
#include <cudaProfiler.h>
#include <cudaTypedefs.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <device_functions.h>
#include <device_launch_parameters.h>
#include <library_types.h>
#include <nvToolsExt.h>
#include <vector_functions.h>
"""

INSTRUCTIONS = """
tex.1d.v4.s32.s32 tex.1d.v4.u32.f32 tex.2d.v4.s32.f32 tex.3d.v4.f32.f32 tex.a1d.v4.f32.f32
tex.level.a2d.v4.f32.f32 tex.cube.v4.f32.f32 tex.grad.acube.v4.f32.f32 tex.grad.2d.v4.f32.f32
tld4.b.2d.v4.f32.f32 suld.b.1d.b8.trap sust.b.1d.b8.zero suld.b.2d.b16.clamp sust.b.3d.b32.trap
suld.b.a1d.v2.b32.trap sust.b.a2d.v4.b32.trap
wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 wmma.mma.sync.aligned.row.col.m32n8k16.f16.f16
wmma.mma.sync.aligned.row.col.m8n32k16.f32.bf16.bf16.f32 wmma.mma.sync.aligned.row.col.m32n8k16.s32.s8.s8.s32
wmma.mma.sync.aligned.row.col.m16n16k8.f32.tf32.tf32.f32 wmma.mma.sync.aligned.row.col.m8n8k4.f64.f64.f64.f64
wmma.mma.sync.aligned.row.col.m8n8k32.s32.s4.s4.s32
mbarrier.init.shared.b64 mbarrier.arrive_drop.shared.b64 mbarrier.test_wait.shared.b64
barrier.cluster.wait mapa.u64
"""


@pytest.fixture(scope="module")
def feature_ptx():
    return clang.compile_to_ptx(PROGRAMS / "compile_only.cu", clang.Options(architecture="sm_90")).text


def test_textures_matrices_and_barriers_become_their_instructions(feature_ptx):
    assert set(INSTRUCTIONS.split()) <= set(re.findall(r"[\w.]+", feature_ptx))


def test_nvidias_assembler_accepts_them(feature_ptx, tmp_path):
    source = tmp_path / "features.ptx"
    source.write_text(feature_ptx)
    result = run(require_nvcc(), "-arch=sm_90", "-cubin", source, "-o", tmp_path / "features.cubin")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11"), ("c++", "c++20")])
def test_host_compilers_read_the_headers_without_a_warning(language, standard):
    source = (
        HOST_HEADERS
        + "PFN_cuInit_v2000 start = cuInit; float4 unit(void) { return make_float4(0, 0, 0, 1); }"
    )
    flags = [f"-x{language}", f"-std={standard}", "-Wall", "-Wextra", "-Werror", f"-I{home() / 'include'}"]
    result = run("c++", *flags, "-fsyntax-only", "-", input=source)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "options",
    [
        clang.Options(architecture="sm_50", standard="c++11"),
        clang.Options(architecture="sm_120", standard="c++20"),
        clang.Options(run_time=True),
    ],
    ids=["oldest", "newest", "nvrtc"],
)
def test_device_headers_compile_in_every_mode(options):
    headers = ["cooperative_groups/reduce.h", "cooperative_groups/memcpy_async.h", "cuda_pipeline.h", "mma.h"]
    source = "".join(f"#include <{header}>\n" for header in [*headers, "nvfunctional"])
    source += """
    // Programs that support old devices bring their own.
    __device__ double atomicAdd(double* total, double value) { return *total += value; }
    __global__ void sum(double* total) {
      namespace cg = cooperative_groups;
      assert(total != NULL);
      auto warp = cg::tiled_partition<32>(cg::this_thread_block());
      atomicAdd(total, cg::reduce(warp, 1.0 * threadIdx.x, cg::plus<double>()));
    }"""
    compiled = clang.compile_to_ptx(source, options)
    assert "shfl.sync.bfly" in compiled.text
    assert compiled.log == ""


def test_vector_types_have_nvidias_layouts(tmp_path):
    stems = ["char", "short", "int", "long", "longlong"]
    stems += [f"u{stem}" for stem in stems] + ["float", "double"]
    names = [f"{stem}{count}" for stem in stems for count in (1, 2, 3, 4)]
    names += ["double4_16a", "ulonglong4_32a", "dim3", "cudaDeviceProp"]
    prints = "".join(
        f'printf("%s %zu %zu\\n", typeid({n}).name(), sizeof({n}), alignof({n}));' for n in names
    )
    source = tmp_path / "layouts.cpp"
    source.write_text(
        f"#include <cuda_runtime.h>\n#include <cstdio>\n#include <typeinfo>\nint main() {{ {prints} }}"
    )
    built = run(require_nvcc(), "-w", source, "-o", tmp_path / "theirs")
    assert built.returncode == 0, built.stderr
    ours = cxx(source, tmp_path / "ours", f"-I{home() / 'include'}")
    assert run(ours).stdout.splitlines() == run(tmp_path / "theirs").stdout.splitlines()


def test_a_host_compiler_reads_thrust_beside_our_nvtx(tmp_path):
    source = (
        "#include <nvtx3/nvToolsExt.h>\n#include <thrust/host_vector.h>\nthrust::host_vector<int> items(3);"
    )
    folders = [f"-I{folder}" for folder in clang.include_folders()]
    cxx(source, tmp_path / "thrust", "-fsyntax-only", *folders)
