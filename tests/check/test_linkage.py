"""`pobi check` on the host's side of programs, and on folders."""

import os
import random
import shutil
import subprocess

import pytest

from pobi.api import catalogue
from pobi.binaries import nvidia
from pobi.cli import main
from tests.containers import images
from tests.support.programs import cxx, nvcc, pobi

# pobi has no OpenGL and no ray tracing.
MISSING_CALL = "cudaGraphicsGLRegisterBuffer"
MISSING_LIBRARY = "libnvoptix.so.1"


def calling(*names):
    declarations = "".join(f'extern "C" void {name}();\n' for name in names)
    return f"{declarations}void use() {{ {''.join(f'{name}();' for name in names)} }}\n"


def library(folder, name, source="", *flags):
    folder.mkdir(parents=True, exist_ok=True)
    return cxx(source, folder / name, "-shared", "-fPIC", f"-Wl,-soname,{name},--no-as-needed", *flags)


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """bin/app needs lib/libmiddle, which needs lib/libgpu. Only the program has an RPATH."""
    root = tmp_path_factory.mktemp("installation") / "程序 folder"
    lib = root / "lib"
    calls = ("cudaMalloc", MISSING_CALL, "cudaFromTheFuture")
    script = root.with_name("versions")
    script.write_text("libcudart.so.12 { global: *; };")
    definitions = "".join(f'extern "C" void {name}() {{}}\n' for name in calls)
    runtime = library(lib, "libcudart.so.12", definitions, f"-Wl,--version-script={script}")
    needed = [
        runtime,
        *(library(lib, name) for name in (MISSING_LIBRARY, "libnvrtc.so.11.2", "libcuda.so.1")),
    ]
    gpu = library(
        lib,
        "libgpu.so",
        calling(*calls, "cudaOfOurOwn", "cuInit", "cuFileRead", "PyList_New", "cuGLGetDevices_v2"),
        *needed,
    )
    middle = library(lib, "libmiddle.so", "", gpu)
    (root / "bin").mkdir()
    flags = ["-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/../lib,--allow-shlib-undefined", middle]
    cxx("int main() {}", root / "bin" / "app", *flags, f"-Wl,-rpath-link,{lib}")
    return root


EXPECTED = {
    ("library", MISSING_LIBRARY),
    ("library", "libnvrtc.so.11.2"),
    ("call", MISSING_CALL),
    ("call", "cudaFromTheFuture"),
    ("call", "cuGLGetDevices_v2"),
    ("call", "cuFileRead"),
}


def test_a_programs_own_libraries_are_followed(check, installation, tmp_path):
    (tmp_path / "link").symlink_to(installation / "bin" / "app")
    found = check(tmp_path / "link")["found"]
    assert set(found) == EXPECTED
    assert found["call", MISSING_CALL]["files"] == [str(installation / "lib" / "libgpu.so")]
    assert "libnvrtc.so.12" in found["library", "libnvrtc.so.11.2"]["reason"]
    assert "not exported" in found["call", "cudaFromTheFuture"]["reason"]


def test_a_library_that_is_not_found_is_noted(check, installation, monkeypatch):
    middle = installation / "lib" / "libmiddle.so"
    report = check(middle)
    assert report["ok"] and "libgpu.so" in report["notes"][0]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(installation / "lib"))
    assert set(check(middle)["found"]) == EXPECTED


def test_a_runpath_serves_only_its_own_file(check, installation, tmp_path):
    lib = installation / "lib"
    outer = library(tmp_path, "libouter.so", "", lib / "libmiddle.so", f"-Wl,--enable-new-dtags,-rpath,{lib}")
    (note,) = check(outer)["notes"]
    assert "libgpu.so (needed by" in note


def test_an_untidy_folder(check, installation, tmp_path):
    root = shutil.copytree(installation, tmp_path / "root")
    (tmp_path / "outside.ptx").write_text("not PTX")
    lib = root / "lib"
    for name, target in {
        "loop": "loop",
        "self": ".",
        "up": "../..",
        "gone": "nowhere",
        "alias": "libgpu.so",
    }.items():
        (lib / name).symlink_to(target)
    shutil.copy(lib / "libgpu.so", lib / "libgpu.so.1")
    os.mkfifo(lib / "pipe.ptx")
    (lib / "cut.so").write_bytes((lib / "libgpu.so").read_bytes()[:2000])
    (lib / "huge.fatbin").write_bytes(images.fatbin(images.entry(b""), claimed_size=1 << 60))
    (lib / MISSING_LIBRARY).write_bytes(
        images.host_object({".nv_fatbin": images.fatbin(images.machine_code(80))})
    )
    report = check(root, root / "bin" / "app")
    damaged = {("unreadable", str(lib / name)) for name in ("cut.so", "huge.fatbin")}
    assert set(report["found"]) == EXPECTED | damaged
    assert len(report["found"]["call", MISSING_CALL]["files"]) == 1


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_an_unreadable_file_does_not_stop_the_check(check, tmp_path):
    (tmp_path / "good.ptx").write_bytes(images.module(a=1))
    (tmp_path / "secret").touch(0)
    report = check(tmp_path)
    assert list(report["found"]) == [("unreadable", str(tmp_path / "secret"))]
    assert report["totals"]["kernels"] == 1


def test_damaged_libraries_give_a_report(check, installation, tmp_path):
    original = (installation / "lib" / "libgpu.so").read_bytes()
    chance = random.Random(0)
    for number in range(100):
        contents = bytearray(original)
        for _ in range(20):  # the headers and tables lie at the two ends
            contents[chance.choice([1, -1]) * chance.randrange(8, 2000)] = chance.randrange(256)
        (tmp_path / str(number)).write_bytes(contents)
    assert "unreadable" in {kind for kind, _ in check(tmp_path)["found"]}


def test_a_plug_in_that_names_no_library(check, tmp_path):
    plug_in = library(tmp_path, "plug_in.so", calling("cuInit", MISSING_CALL))
    assert list(check(plug_in)["found"]) == [("call", MISSING_CALL)]


def test_objects_and_archives(check, tmp_path):
    compiled = cxx(calling("cudaMalloc", MISSING_CALL, "nvjpegDecode"), tmp_path / "a.o", "-c")
    (tmp_path / "liba.a").write_bytes(images.archive(b"notes", compiled.read_bytes()))
    for path in (compiled, tmp_path / "liba.a"):
        assert set(check(path)["found"]) == {("call", MISSING_CALL), ("library", "libnvjpeg")}


# The same symbols as in NVIDIA's static runtime, of which the program uses only some.
USED = ["cudaGraphicsGLRegisterImage", "cudaGLGetDevices", "cudaGraphicsUnregisterResource"]
RUNTIME = f"""
#define ENTRY extern "C" __attribute__((visibility("hidden"), noinline))
extern "C" void {MISSING_CALL}();
ENTRY void __cudaRegisterFatBinary() {{ {MISSING_CALL}(); }}
{"".join(f'ENTRY void {name}() {{ asm(""); }}' for name in (MISSING_CALL, *USED, "cudaMalloc"))}
""".replace('extern "C" void', "ENTRY void")
USER = f"""{calling(USED[0], "cudaMalloc")}
extern "C" void {USED[1]}(), {USED[2]}();
void (*in_data)() = {USED[1]};
void* in_code() {{ return (void*){USED[2]}; }}
__attribute__((section(".nvFatBinSegment"))) int wrapper[6];
int main() {{}}
"""


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]])
def test_only_the_referenced_calls_of_a_static_runtime_count(check, tmp_path, flags):
    runtime = cxx(RUNTIME, tmp_path / "runtime.o", "-c", *flags)
    program = cxx(USER, tmp_path / "program", runtime, *flags)
    assert set(check(program)["found"]) == {("call", name) for name in USED}
    subprocess.run(["strip", program], check=True)
    (problem,) = check(program)["problems"]
    assert problem["kind"] == "linkage" and "-cudart shared" in problem["remedy"]


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-rdc=true"], ["-cudart", "shared"], ["-shared", "-Xcompiler=-fPIC"]])
def test_a_program_of_nvidias_compiler(check, tmp_path, flags):
    source = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaGraphicsUnregisterResource(0); }"
    program = nvcc(source, tmp_path / "program", *flags)
    assert list(check(program)["found"]) == [("call", "cudaGraphicsUnregisterResource")]


def test_every_library_of_pobi_is_known_as_nvidias():
    assert all(nvidia.identify(api.soname) for api in catalogue.libraries())


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("libcublasLt.so.12.9.2.10", "cublasLt"),
        ("libcudnn_ops.so.9", "cudnn_ops"),
        ("libcudart-1a2b3c4d.so.12", "cudart"),
        ("libcudart_static.a", "cudart"),
        ("libnvidia-ml.so.1", "nvidia-ml"),
        ("libcurl.so.4", None),
        ("libcuda_helpers.so", None),
        ("libtorch_cuda.so", None),
    ],
)
def test_names_of_libraries(name, family):
    found = nvidia.identify(name)
    assert (found and found.family) == family


def test_exit_statuses(tmp_path, capsys):
    assert main(["check", str(tmp_path)]) == 0
    assert "no use of CUDA" in capsys.readouterr().out
    assert main(["check", str(tmp_path / "absent")]) == 1
    assert "cannot read" in capsys.readouterr().err
    assert pobi("check").returncode == 2


def test_sources_in_a_folder_are_said_to_be_unchecked(check, tmp_path, capsys):
    (tmp_path / "app.cu").write_text("__global__ void kernel() {}")
    (note,) = check(tmp_path)["notes"]
    assert "not checked" in note and "app.cu" in note
    main(["check", str(tmp_path)])
    assert "Name the .cu files" in capsys.readouterr().out.splitlines()[-1]
    assert check(tmp_path, tmp_path / "app.cu")["notes"] == []
