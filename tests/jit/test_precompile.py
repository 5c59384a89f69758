"""`pobi precompile`, and the record of block shapes."""

import os
import pty
import shutil
import subprocess

import pytest

from pobi.jit import cache, history
from pobi.jit.protocol import Job, Task
from tests.containers import images
from tests.containers.images import entry, fatbin
from tests.support.programs import POBI, pobi, run_on_pobi


def precompile(host, *arguments, status=0):
    result = pobi("precompile", "-j1", *arguments, env={"POBI_PYTHON": host.python})
    assert result.returncode == status, result.stdout + result.stderr
    (host.folder / "workers").unlink(missing_ok=True)
    return result.stdout + result.stderr


def saved(host, image):
    """The step that loads it, and its file."""
    step = host.load(image)
    return step, step.removeprefix("load ")


def test_shapes_come_from_the_kernel_and_from_the_command(host):
    ptx = images.module(a=100, b=200, c=300).replace(b"b(.param .u64 out)", b"b(.param .u64 out) .reqntid 8")
    ptx = ptx.replace(b"c(.param .u64 out)", b"c(.param .u64 out) .maxntid 16")
    load, path = saved(host, fatbin(images.machine_code(80), entry(ptx, flags=images.ZSTD)))
    output = precompile(host, path, "--block", "32", "-j2")
    assert "2 variants of 2 kernels" in output and "such as c: every known shape has more threads" in output
    assert host.run(load, "launch-with a 32", "launch-with b 8")[0] == ["loaded", "132", "208"]
    assert host.workers == []
    assert not (cache.location() / history.FILE_NAME).exists()


def test_the_shapes_of_earlier_runs_outlast_the_entries_and_the_code(host, tmp_path):
    launches = [
        f"launch-with a {threads}" for threads in range(1, 6)
    ]  # the fifth uses the variant for any shape
    host.run(host.load(images.module(a=100, b=0) + b"\0"), *launches)
    copy = shutil.move(cache.location() / history.FILE_NAME, tmp_path / "copy.txt")
    shutil.rmtree(cache.location())

    load, path = saved(host, images.module(a=200, b=0) + b"\0")
    output = precompile(host, path, "--shapes", copy)
    assert "5 variants of 1 kernel" in output and "such as b: no block shape is known" in output
    assert host.run(load, *launches)[0] == ["loaded", "201", "202", "203", "204", "205"]
    assert host.workers == []


def test_a_failure_does_not_stop_the_rest(host):
    ptx = images.module(bad=1).replace(b"ret;", b"wgmma.fence.sync.aligned;")
    ptx += (images.storing_kernel("_Z4goodPi", 1) + images.storing_kernel("other", 1)).encode()
    _, path = saved(host, fatbin(entry(ptx)) + fatbin(images.machine_code(80)))
    output = precompile(
        host, path, "--any-shape", "--kernel", "good", "--kernel", "b*", "--kernel", "go*", status=1
    )
    for wanted in ("1 variant of 1 kernel", "kernel bad", "wgmma", "no PTX", "other: no --kernel matches"):
        assert wanted in output


LINKED_MAIN = """
extern __device__ int twice(int);
__global__ void kernel(int* out) { *out = twice(blockDim.y); }
int main() {
  int* out;
  cudaFuncAttributes attributes;
  cudaMallocManaged(&out, sizeof *out);
  kernel<<<1, dim3(4, 3)>>>(out);
  return cudaDeviceSynchronize() || cudaFuncGetAttributes(&attributes, kernel) || *out != 6;
}
"""


@pytest.mark.parametrize("linked", [pytest.param(False, marks=pytest.mark.full), True])
def test_a_program_then_starts_no_compiler(host, build_cuda, tmp_path, linked):
    sources = [tmp_path / "main.cu", tmp_path / "other.cu"]
    twice = "__device__ int twice(int x) { return 2 * x; }"
    sources[0].write_text(LINKED_MAIN if linked else twice + LINKED_MAIN)
    sources[1].write_text(twice if linked else "__global__ void unused() {}")
    program = build_cuda(sources, tmp_path / "program", f"-rdc={str(linked).lower()}")
    assert "Skipped" not in precompile(host, program, "--block", "4,3")
    assert run_on_pobi(program, env={"POBI_PYTHON": host.python}).returncode == 0
    assert host.workers == []


def test_a_terminal_shows_progress(host):
    _, path = saved(host, images.module(a=1))
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*POBI, "precompile", path], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # a terminal's way of ending
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0 and b"Indexing modules" in shown


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--shapes", __file__], {}, "holds no block shapes"),
        ([], {"POBI_CACHE_SIZE": "0"}, "nothing can be stored"),
        ([], {"POBI_CACHE_DIR": __file__}, "cannot write"),
        (["--kernel", "absent"], {}, "no kernel matches 'absent'"),
    ],
)
def test_refusals(host, arguments, settings, message):
    result = pobi("precompile", saved(host, images.module(a=1))[1], *arguments, env=settings)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def test_the_record_stays_small_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "SIZE_LIMIT", 1000)
    blank = Job(*[None] * len(Job._fields))
    for threads in range(1, 200):
        history.note(tmp_path, blank._replace(task=Task.CPU_IMAGE, kernel="k", block=(threads, 1, 1)))
        assert (tmp_path / history.FILE_NAME).stat().st_size <= 1000
    text = (tmp_path / history.FILE_NAME).read_text()
    uses = history.parse(f"v2 a later format\n{text}v1 cut o")[history.kernel_key("k")]
    assert uses[-10:] == [(threads, 1, 1) for threads in range(190, 200)]
