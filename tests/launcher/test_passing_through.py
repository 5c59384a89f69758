"""`pobi run` adds nothing to a program's arguments, streams, signals and exit status."""

import os
import signal
import subprocess
import sys

import pytest

from pobi.errors import PobiError
from pobi.launcher.environment import AUDITOR_NAME, STAND_INS, program_environment
from tests.support.programs import POBI, cxx, pobi, run, run_on_pobi


def test_arguments_arrive_unchanged():
    arguments = [b"--device", b"--", b"", b"a b", "破壁".encode(), b"\xff", b"-h", b"$HOME"]
    result = run_on_pobi("printf", "%s|", *arguments, text=False)
    assert result.stdout == b"|".join([*arguments, b""])


def test_the_two_dashes_may_be_left_out():
    assert pobi("run", "--device", "cpu:0", "echo", "--capability", "--").stdout == "--capability --\n"


def test_streams_and_exit_status():
    result = run_on_pobi("sh", "-c", "cat; echo problem >&2; exit 42", input="line\n")
    assert (result.returncode, result.stdout, result.stderr) == (42, "line\n", "problem\n")


def test_no_descriptor_is_added_or_lost():
    with open(os.devnull) as extra:
        options = {"pass_fds": [extra.fileno()]}
        assert (
            run_on_pobi("ls", "/proc/self/fd", **options).stdout
            == run("ls", "/proc/self/fd", **options).stdout
        )


def test_the_program_takes_over_the_process_and_gets_its_signals():
    command = [*POBI, "run", "sh", "-c", "echo $$; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        process.terminate()
        assert process.wait() == -signal.SIGTERM


@pytest.mark.parametrize("prepare", ["", "trap '' INT HUP;"])
def test_signal_dispositions(prepare):
    shell = ("sh", "-c", f'{prepare} exec "$@"', "sh")
    show = ("grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status")
    assert run(*shell, *POBI, "run", *show).stdout == run(*shell, *show).stdout != ""


def test_the_environment_gains_only_what_pobi_needs():
    # With no locale set, Python adds LC_CTYPE to its own environment.
    given = {name: value for name, value in os.environ.items() if name in ("PATH", "POBI_HOME")}
    given = {name.encode(): value.encode() for name, value in given.items()} | {b"ODD": b"\xff = x"}
    output = subprocess.run([*POBI, "run", "env", "-0"], env=given, capture_output=True).stdout
    seen = dict(entry.split(b"=", 1) for entry in output.split(b"\0")[:-1])
    added = {name for name in seen.keys() - given.keys() if not name.startswith(b"TRITON_")}
    assert added == {b"LD_AUDIT", b"GLIBC_TUNABLES", b"POBI_PYTHON", b"PYTHONPATH"}
    assert seen.items() >= given.items()


def test_triton_is_told_of_our_files_unless_the_user_chose_others():
    environment = program_environment({"TRITON_PTXAS_PATH": "/their/ptxas"})
    assert environment["TRITON_PTXAS_PATH"] == "/their/ptxas"
    assert os.access(environment["TRITON_PTXAS_BLACKWELL_PATH"], os.X_OK)
    assert "libcuda.so.1" in os.listdir(environment["TRITON_LIBCUDA_PATH"])
    assert "cuda.h" in os.listdir(environment["TRITON_CUDART_PATH"])


def test_other_auditors_and_tunables_stay_and_nesting_adds_nothing():
    once = program_environment({"LD_AUDIT": "/other.so", "GLIBC_TUNABLES": "glibc.malloc.check=3"})
    assert [os.path.basename(entry) for entry in once["LD_AUDIT"].split(":")] == ["other.so", AUDITOR_NAME]
    assert once["GLIBC_TUNABLES"].startswith("glibc.malloc.check=3:")
    assert program_environment(once) == once


@pytest.mark.parametrize(("given", "kept"), [("", []), ("/a::b", ["/a", "", "b"]), ("/x/pobi/stand_ins", [])])
def test_the_stand_ins_go_before_the_python_path(given, kept):
    assert program_environment({"PYTHONPATH": given})["PYTHONPATH"].split(":") == [STAND_INS, *kept]


def test_a_python_program_keeps_its_sitecustomize(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os; os.environ['CUSTOMISED'] = str(os.getpid())")
    script = "import os; print(os.environ['CUSTOMISED'] == str(os.getpid()))"
    assert run_on_pobi(sys.executable, "-c", script, env={"PYTHONPATH": tmp_path}).stdout == "True\n"


@pytest.mark.parametrize("folder", ["a:b", "x" * 250])
def test_a_path_that_the_dynamic_loader_would_skip_is_refused(tmp_path, monkeypatch, folder):
    auditor = tmp_path / folder / "lib64" / AUDITOR_NAME
    auditor.parent.mkdir(parents=True)
    auditor.touch()
    monkeypatch.setenv("POBI_HOME", str(tmp_path / folder))
    with pytest.raises(PobiError, match="Install pobi elsewhere"):
        program_environment({})


def test_a_library_with_static_thread_local_storage_still_loads(tmp_path):
    source = '[[gnu::tls_model("initial-exec")]] __thread char state[3000]; char* get() { return state; }'
    library = cxx(source, tmp_path / "libstate.so", "-shared", "-fPIC")
    program = cxx("char* get(); int main() { return *get(); }", tmp_path / "program", library)
    result = run_on_pobi(program)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_program_without_cuda_gets_only_the_auditor():
    mapped = {os.path.basename(line) for line in run_on_pobi("cat", "/proc/self/maps").stdout.splitlines()}
    assert {name for name in mapped if name.startswith(("libpobi", "libcuda", "libstdc++"))} == {AUDITOR_NAME}


def test_starting_imports_nothing_heavy():
    log = run_on_pobi("true", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "pobi.launcher.start" in imported
    assert not imported & {"numpy", "llvmlite", "pobi.ir", "pobi.jit", "pobi.ptx"}
