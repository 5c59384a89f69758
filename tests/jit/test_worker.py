"""The worker as a guest of the host program, and what happens when it fails."""

import contextlib
import os
import pty
import signal
import time
from pathlib import Path

import pytest

from tests.containers.images import entry, fatbin, module
from tests.support.programs import TIME_LIMIT

MODULE = fatbin(entry(module(a=10, b=20, c=30, d=40)))


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process_id):
    """Its first thread may end while another still holds its files."""
    try:
        is_zombie = Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2].startswith("Z")
        return is_zombie and len(os.listdir(f"/proc/{process_id}/task")) == 1
    except (FileNotFoundError, ProcessLookupError):
        return True


def assert_one_message(errors, *parts):
    assert errors.startswith("pobi: ")
    assert errors.count("\n") == 1, errors
    for part in parts:
        assert part in errors


def test_host_sees_no_child(host):
    assert host.run(host.load(MODULE), "children") == (["loaded", "0 children, 0 signals"], "")


def test_worker_takes_nothing_from_the_host(host, tmp_path):
    (tmp_path / "hashlib.py").write_text("raise SystemExit('imported from the working folder')")
    settings = {"LD_BIND_NOW": "1", "PYTHONHOME": "/nowhere", "UNRELATED": "kept"}
    assert host.run(host.load(MODULE), env=settings, cwd=tmp_path) == (["loaded"], "")
    names = {line.partition("=")[0] for line in (tmp_path / "environment").read_text().splitlines()}
    assert names & set(settings) == {"UNRELATED"}


def test_worker_holds_no_pipe_survives_ctrl_c_and_ends_with_its_client(host):
    process = host.start(host.load(MODULE), "pause", "launch a", start_new_session=True)
    assert process.stdout.readline() == "loaded\n"
    (worker,) = host.workers
    held = [os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir()]
    assert not any(name.startswith("pipe") for name in held)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate("\n") == ("resumed\n11\n", "")
    assert host.workers == [worker]
    wait_until(lambda: has_ended(worker))


def test_worker_abandons_a_compile_when_its_client_dies(host, tmp_path):
    started = tmp_path / "started"
    host.before_compiling("a", f"os.mkdir({str(started)!r}); time.sleep({2 * TIME_LIMIT})")
    with host.start(host.load(MODULE), "launch a") as process:
        wait_until(started.exists)
        process.kill()
    wait_until(lambda: has_ended(host.workers[0]))


def test_closed_standard_streams_stay_closed(host):
    lines, errors = host.run("close-streams", host.load(MODULE), "launch a", "list streams", input="")
    assert (lines, errors) == (["closed", "loaded", "11", "open:"], "")


def test_host_may_close_and_reuse_our_descriptors(host, tmp_path):
    precious = tmp_path / "precious"
    lines, errors = host.run(host.load(MODULE), f"reuse {precious}", "launch a", "list files")
    assert lines == ["loaded", "reused", "11", "open: " + " ".join(map(str, range(3, 32)))]
    assert (errors, precious.read_bytes()) == ("", b"")


def test_threads_share_one_worker(host):
    assert host.run(host.load(MODULE), "threads abcdabcd") == (["loaded", "11 21 31 41 11 21 31 41"], "")
    assert len(host.workers) == 1


def test_worker_killed_while_idle_is_replaced_silently(host):
    process = host.start(host.load(MODULE), "pause", "launch a")
    assert process.stdout.readline() == "loaded\n"
    os.kill(host.workers[0], signal.SIGKILL)
    wait_until(lambda: has_ended(host.workers[0]))
    assert process.communicate("\n") == ("resumed\n11\n", "")


@pytest.mark.parametrize(
    ("accident", "message", "workers"),
    [
        ("os.kill(os.getpid(), 9)", "the compiler stopped while compiling kernel a", 2),
        ("os.write(2, b'LLVM ERROR: oops\\n'); os._exit(1)", "compiling kernel a: LLVM ERROR: oops.", 2),
        ("raise KeyError('oops')", "internal error while compiling kernel a (KeyError: 'oops'", 1),
    ],
    ids=["killed", "fatal error", "exception"],
)
def test_failed_compile_gives_an_error_and_the_next_one_works(host, accident, message, workers):
    host.before_compiling("a", accident)
    lines, errors = host.run(host.load(MODULE), "launch a", "launch b")
    assert lines[1].startswith("error")
    assert lines[2] == "21"
    assert_one_message(errors, message)
    assert len(host.workers) == workers


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ({"POBI_PYTHON": "/nowhere/python"}, ["/nowhere/python: No such file", "set POBI_PYTHON"]),
        ({"POBI_PYTHON": "false"}, ["it exited at once", "set POBI_PYTHON"]),
        ({"POBI_CACHE_SIZE": "lots"}, ["POBI_CACHE_SIZE is 'lots'"]),
        ({"POBI_CPU": "z80"}, ["POBI_CPU is 'z80'", "avx2"]),
        ({"POBI_CPU_MODE": "turbo"}, ["POBI_CPU_MODE is 'turbo'", "general"]),
    ],
    ids=["no python", "not python", "size", "cpu", "mode"],
)
def test_bad_settings(host, settings, parts):
    lines, errors = host.run(host.load(MODULE), "launch a", env=settings)
    assert lines[-1].startswith("error")
    assert_one_message(errors, *parts)


@pytest.mark.full
def test_slow_compile_shows_progress_only_on_a_terminal(host):
    host.before_compiling("a", "time.sleep(2.5)")
    reader, terminal = pty.openpty()
    load = host.load(MODULE)
    watched = host.start(load, "launch a", stderr=terminal)
    piped = host.start(load, "launch-wide a")
    assert watched.communicate() == ("loaded\n11\n", None)
    assert piped.communicate() == ("loaded\n74\n", "")
    os.close(terminal)
    shown = ""
    # A terminal gives its text in pieces, and then an error.
    with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(4096):
            shown += piece.decode()
    assert "pobi: compiling a .." in shown
    assert shown.endswith(" s\r\n")
