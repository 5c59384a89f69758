"""Whole programs: several devices and processes, and what they find installed."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.distributed import namespaces
from pobi.home import home
from tests.emulator import building
from tests.support import amd
from tests.support.programs import cxx, link_flags, pobi, run, run_on_pobi

HERE = Path(__file__).parent
INCLUDE = f"-I{home() / 'include'}"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("nccl") / "ranks"
    return cxx(HERE / "ranks.cpp", output, INCLUDE, "-pthread", *link_flags("nccl", "cudart"))


def on_devices(program, count, **environment):
    flags = ["--device", "cpu", "--cpu-devices", str(count)]
    return run_on_pobi(program, "devices", flags=flags, env=environment)


def test_one_thread_drives_several_devices(program, needs_gloo):
    result = on_devices(program, 3)
    assert (result.stdout, result.stderr) == ("PASS\n", "")


def test_a_process_may_exit_when_its_part_is_done(program, needs_gloo):
    result = run(program, "finish")
    assert (result.stdout, result.stderr) == ("PASS\n", "")


def test_a_rank_that_is_killed_gives_the_others_an_error(program, needs_gloo):
    result = run(program, "kill", env={"POBI_NCCL_GRACE": 0})
    assert result.stdout == "PASS\n", result.stderr
    assert "rank 2 died" in result.stderr


def test_without_gloo_one_rank_works_and_more_are_told_how_to_get_it(program, tmp_path):
    assert on_devices(program, 1, POBI_GLOO=tmp_path).stdout == "PASS\n"
    result = on_devices(program, 2, POBI_GLOO=tmp_path)
    assert result.stdout.startswith("FAIL: ncclCommInitAll")
    assert result.stderr.count("libgloo-dev") == 1


def test_a_check_passes_and_notes_that_gloo_is_missing(program, tmp_path):
    result = pobi("check", program, env={"POBI_GLOO": tmp_path})
    assert result.returncode == 0 and "libgloo-dev" in result.stdout


@pytest.mark.full
def test_a_replay_leaves_collectives_out(program, tmp_path):
    assert run_on_pobi(program, "devices", flags=["--trace", tmp_path / "trace"]).stdout == "PASS\n"
    result = pobi("replay", tmp_path / "trace")
    assert "ncclGroupEnd: it needs the other ranks" in result.stdout + result.stderr


@pytest.mark.full
def test_the_doctor_says_where_gloo_is_or_how_to_get_it(needs_gloo, tmp_path):
    assert str(needs_gloo.library) in pobi("doctor").stdout
    result = pobi("doctor", env={"POBI_GLOO": tmp_path})
    assert result.returncode == 0 and "libgloo-dev" in result.stdout


def test_a_gloo_that_the_program_exports_is_not_used(program, needs_gloo, tmp_path):
    source = "namespace gloo { struct Context { Context(int, int, int); }; }\n"
    source += "gloo::Context::Context(int, int, int) { __builtin_trap(); }"
    library = cxx(source, tmp_path / "libother.so", "-shared", "-fPIC")
    assert on_devices(program, 2, LD_PRELOAD=library).stdout == "PASS\n"


@pytest.mark.full
@pytest.mark.skipif(not namespaces.are_possible(), reason="network namespaces need root and `ip`")
def test_two_hosts_find_their_interface_and_notice_when_it_falls_silent(needs_gloo, monkeypatch):
    with namespaces.two_hosts() as hosts:
        monkeypatch.delenv("NCCL_SOCKET_IFNAME")
        monkeypatch.setenv("NCCL_COMM_ID", f"{hosts[0].address}:29400")
        command = ["timeout", "200", sys.executable, "-m", "tests.nccl.on_host"]
        options = {"stdout": subprocess.PIPE, "text": True, "cwd": HERE.parents[1]}
        ranks = [
            subprocess.Popen(host.command(*command, str(at)), **options) for at, host in enumerate(hosts)
        ]
        sums = [rank.stdout.readline() for rank in ranks]
        hosts[1].configure(f"link set {namespaces.INTERFACE} down")
        ends = [(rank.communicate()[0], rank.returncode) for rank in ranks]
    assert (sums, ends) == (["3\n"] * 2, [("ncclRemoteError\n", 0)] * 2)


@pytest.mark.full
def test_the_bridge_compiles_without_warnings(needs_gloo, tmp_path):
    flags = ["-c", "-Wall", "-Wextra", "-Werror", f"-idirafter{needs_gloo.include}"]
    cxx(home() / "include/pobi/gloo/bridge.cpp", tmp_path / "bridge.o", *flags)


@pytest.mark.full
@pytest.mark.parametrize("rccl", ["works", "refuses", "absent"])
def test_an_amd_card_uses_rccl_where_it_can(needs_gloo, tmp_path, rccl):
    environment = {**amd.environment(), "POBI_DEVICE": "amd:0"}
    if rccl != "absent":
        flags = ["-shared", "-fPIC", INCLUDE, building.hip_library()]
        environment["POBI_RCCL_LIBRARY"] = cxx(HERE / "rccl_stand_in.cpp", tmp_path / "librccl.so.1", *flags)
    if rccl == "refuses":
        environment["STAND_IN_REFUSES"] = 1
    result = run(sys.executable, "-m", "tests.nccl.on_card", env=environment, cwd=HERE.parents[1])
    assert result.returncode == 0, result.stderr
    calls = (
        "AllReduce Reduce ReduceScatter Broadcast AllGather Send Recv CommAbort" if rccl == "works" else ""
    )
    assert result.stdout.split() == [f"nccl{name}" for name in calls.split()]
    assert ("through the host" in result.stderr) == (rccl == "refuses")
