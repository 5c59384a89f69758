"""nvcc's command line, without running a compiler."""

import re
import shlex
from pathlib import Path

import pytest

from pobi.cli import main
from pobi.toolkit.nvcc import options
from pobi.toolkit.nvcc.command_line import parse
from pobi.toolkit.nvcc.request import Request


@pytest.fixture(autouse=True)
def source(in_a_folder_without_nvidia):
    Path("a.cu").touch()


def request(line):
    return Request(parse([*shlex.split(line), "a.cu"]))


@pytest.mark.parametrize(
    "spellings",
    [
        ["-O3", "-O 3", "-O=3", "--optimize 3", "--optimize=3"],
        ["-Ia -Ib", "-I a,b", "-I=a,b", "--include-path a,b", "--include-path=a --include-path b"],
        ["-isystem a", "-isystem=a", "-isystema", "--system-include a"],
        ["-DA=1 -DB", "-D A=1,B", "--define-macro=A=1,B"],
        ["-rdc true", "-rdc=true", "--relocatable-device-code=true"],
        ["-m64", "-m 64", "--machine=64", "--m64"],
        ["-lineinfo -llib", "--generate-line-info --library lib"],
        ["-t0 -xcu", "--threads 0 -x cu"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_spellings_agree(spellings):
    first, *others = (parse(line.split()).arguments for line in spellings)
    assert all(other == first for other in others)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("-Wall,-fPIC", ["-Wall", "-fPIC"]),
        ("-Wall -fPIC", ["-Wall", "-fPIC"]),
        (',"-Wall","-fPIC"', ["-Wall", "-fPIC"]),
        ('"-Wall -fPIC"', ["-Wall", "-fPIC"]),
        (r"-fsanitize=address\,undefined", ["-fsanitize=address,undefined"]),
        ("-Wl,-rpath,/a", ["-Wl,-rpath,/a"]),
        ("-DA=$(id);b", ["-DA=$(id);b"]),
    ],
)
def test_host_options(word, expected):
    assert request(f"-Xcompiler {shlex.quote(word)}").host_arguments == expected


def test_macros_keep_their_quotes_and_commas():
    line = parse(['-DA="x, y"', "-DB=f(1,2)", r"-DC=1\,2"])
    assert line.values("define-macro") == ['A="x, y"', "B=f(1,2)", "C=1,2"]


@pytest.mark.parametrize(
    ("line", "architecture"),
    [
        ("", "sm_75"),
        ("-arch=sm_20", "sm_50"),
        ("-arch compute_61 -code sm_61,sm_70", "sm_61"),
        ("-arch=sm_90a", "sm_90a"),
        ("-arch=native", "sm_80"),
        ("-arch=all-major", "sm_80"),
        ("-gencode arch=compute_52,code=sm_52 -gencode=arch=compute_75,code=[sm_75,compute_75]", "sm_75"),
        ("-gencode arch=compute_120,code=sm_120 --generate-code arch=compute_86,code=sm_86", "sm_86"),
    ],
)
def test_the_architecture_that_is_compiled(line, architecture):
    assert request(line).cuda_options.architecture == architecture


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_option_files(encoding):
    Path("outer").write_bytes('-I"头 文件"\r\n-optf inner \\\r\n-g\r\n'.encode(encoding))
    Path("inner").write_text('-DA=\\"b\\"')
    expected = parse(["-I头 文件", '-DA="b"', "-g"]).arguments
    assert parse(["--options-file", "outer"]).arguments == parse(["@outer"]).arguments == expected


def test_options_from_the_environment_surround_the_command_line(monkeypatch, capsys):
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", "-DFIRST")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DLAST --dryrun")
    assert main(["nvcc", "-DMIDDLE", "a.cu"]) == 0
    assert "-D FIRST -D MIDDLE -D LAST" in capsys.readouterr().err
    assert list(Path().iterdir()) == [Path("a.cu")]


def test_unknown_options_can_be_forwarded():
    assert request("-fPIC -forward-unknown-to-host-compiler -Wall").host_arguments == ["-fPIC", "-Wall"]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("", "no input file"),
        ("a.cu --frobnicate", "'--frobnicate'"),
        ("a.cu -fPIC", "-Xcompiler"),
        ("a.cu -optix-ir", "'-optix-ir' is not supported"),
        ("a.cu -o", "needs a value"),
        ("a.cu --compile=yes", "takes no value"),
        ("a.cu -rdc=maybe", "true, false"),
        ("a.cu -m32", "64"),
        ("a.cu -arch=sm_99", "--list-gpu-arch"),
        ("a.cu -gencode sm_80", "arch=compute_80"),
        ("a.cu -ccbin /absent/g++", "/absent/g++"),
        ("a.cu -o a.cu", "overwrite"),
        ("a.cu -c -o absent/a.o", "cannot write absent/a.o"),
        ("a.cu a.cu -c -o a.o", "-odir"),
        ("absent.cu", "no such file"),
        ("loop", "-x cu"),
        ("@loop", "nested"),
        ("@absent", "option file absent"),
    ],
)
def test_mistakes_are_named(capsys, line, text):
    Path("loop").write_text("@loop")
    assert main(["nvcc", *line.split()]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert text in message


def test_every_option_without_effect_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "nvcc.md").read_text()
    section = page.partition("### Accepted without effect")[2].partition("\n#")[0]
    named = set(re.findall(r"`(-[-\w]+)`", section))
    assert {options.SPELLINGS[spelling] for spelling in named} == set(options.WITHOUT_EFFECT)
