import codecs
import json
import random
import subprocess

import pytest

from pobi.port.porting import port_project
from pobi.port.project import Project
from pobi.port.rules import load_rules
from pobi.port.tokens import COMMENT
from tests.port.conftest import PROJECT
from tests.support.programs import pobi


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", ["hip", "sycl", "musa"])
@pytest.mark.sampled(3)
def test_a_project_is_copied_with_its_comments_and_porting_it_again_changes_nothing(
    project, tmp_path, target
):
    (project / "data.bin").write_bytes(bytes(range(256)))
    before, port = contents(project), tmp_path / "port"
    result = pobi("port", project, "--to", target, "-o", port)
    assert result.returncode == 0 and "The port was never compiled." in result.stderr
    assert contents(project) == before and (port / "data.bin").read_bytes() == before["data.bin"]
    ported = (port / "src/main.cu").read_text()
    assert "cudaM" not in ported and all(
        each in ported for each in COMMENT.findall(before["src/main.cu"].decode())
    )
    assert "src/main.cu" in (port / "pobi-report.html").read_text()
    assert not port_project(Project(port), load_rules(target)).files


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "GBK": lambda text: text.encode("gbk"),
    "Latin-1": lambda text: text.replace("破壁乗", "déjà").encode("latin-1"),
}


@pytest.mark.parametrize("target", ["hip", "sycl"])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, form, target):
    # In GBK the comment's last byte is a backslash, which must not join the next line to it.
    text = "// 破壁乗\nvoid f() { cudaFree(0); k<<<1, 1>>>(); }\n#include <cooperative_groups/reduce.h>\n"

    def ported(data):
        (tmp_path / "k.cu").write_bytes(data)
        return port_project(Project(tmp_path / "k.cu"), load_rules(target)).files["k.cu"]

    assert ported(SAVED[form](text)) == SAVED[form](ported(text.encode()).decode())


@pytest.mark.parametrize("target", ["hip", "sycl"])
def test_a_file_that_does_not_parse_loses_no_comment(tmp_path, target):
    source, chance = (PROJECT / "src/main.cu").read_text().replace("scale", "x"), random.Random(0)
    for _ in range(25):
        lines = [
            line[: chance.randrange(len(line) + 1)] if chance.random() < 0.2 else line
            for line in source.split("\n")
        ]
        text = "".join(f"/* {number} */{line}\n" for number, line in enumerate(lines) if "asm" not in line)
        (tmp_path / "k.h").write_text(text)
        ported = port_project(Project(tmp_path / "k.h"), load_rules(target)).files["k.h"].decode()
        assert all(comment in ported for comment in COMMENT.findall(text))


def test_a_diff_changes_nothing_and_gives_what_in_place_does(project, tmp_path):
    before = contents(project)
    patch = pobi("port", project, "--diff", text=False).stdout
    assert contents(project) == before
    pobi("port", project, "-o", tmp_path / "copy", "--report", tmp_path / "report.html")
    assert pobi("port", project, "-inplace").returncode == 0
    after = contents(project)
    assert after["src/main.cu.prehip"] == before["src/main.cu"]
    assert {name: data for name, data in after.items() if "prehip" not in name} == contents(tmp_path / "copy")
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=tmp_path / "copy", check=True)
    assert contents(tmp_path / "copy") == before


def test_nothing_is_written_over(project, tmp_path):
    out = tmp_path / "out"
    pobi("port", project, "-o", out)
    (out / "src/main.cu").write_text("my work")
    for place in (out, project, tmp_path):
        result = pobi("port", project, "-o", place)
        assert result.returncode == 1 and "Traceback" not in result.stderr
    assert (out / "src/main.cu").read_text() == "my work" and contents(project) == contents(PROJECT)
    assert pobi("port", project, "-o", out, "--force").returncode == 0


@pytest.mark.full
def test_it_can_stand_in_for_hipify_perl(project, tmp_path):
    file = project / "src/main.cu"
    whole = pobi("port", file).stdout
    assert "hipMalloc(" in whole and "namespace pobi_ptx_" in whole and '#include "pobi' not in whole
    examined = pobi("port", "-examine", "-experimental", file)
    assert examined.stdout == "" and "2 x cudaMalloc -> hipMalloc" in examined.stderr
    pobi("port", f"-o={tmp_path}/main.hip", file)
    assert {path.name for path in tmp_path.glob("*.*")} == {"main.hip", "main.cu.ptx.h", "pobi_hip.h"}


def test_the_compilation_database_says_what_is_cuda(project):
    (project / "kernel.cxx").write_text("__global__ void k() {}\n")
    entry = {
        "directory": str(project),
        "file": "kernel.cxx",
        "command": "nvcc -x cu -I include -DN=3 -c kernel.cxx",
    }
    (project / "compile_commands.json").write_text(json.dumps([entry]))
    assert Project(project).flags_of("kernel.cxx") == [f"-I{project}/include", "-DN=3"]
    assert port_project(Project(project), load_rules("hip")).files["kernel.cxx"].startswith(b"#include <hip/")
    (project / "compile_commands.json").write_text("[{")
    assert "not a compilation database" in pobi("port", project, "--diff").stderr


def test_source_stays_text_in_the_report(tmp_path):
    (tmp_path / "<b>.cu").write_text("cudnnCreate(); // <script>\n")
    pobi("port", tmp_path / "<b>.cu", "-no-output", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>.cu" not in page


@pytest.mark.full
def test_the_source_survives_every_place_for_the_output(project, tmp_path):
    (project / "plain.cpp").write_text("int f();\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/src").symlink_to(project / "src")
    before = contents(project)
    assert pobi("port", "plain.cpp", "-o", ".", "--report", tmp_path / "r.html", cwd=project).returncode == 0
    for arguments in (
        ("src/main.cu", "-o", "src", "--force"),
        (".", "-o", tmp_path / "out", "--force"),
        (".", "-o", "src"),
        (".", "-no-output", "--report", "src/other.cu"),
    ):
        result = pobi("port", *arguments, cwd=project)
        assert result.returncode == 1 and "Traceback" not in result.stderr
    assert contents(project) == before


def test_porting_in_place_twice_leaves_the_backups_alone(project):
    pobi("port", project, "-inplace")
    once = contents(project)
    pobi("port", project, "-inplace")
    assert contents(project) == once


@pytest.mark.parametrize("target", ["hip", "sycl"])
@pytest.mark.sampled(2)
def test_a_lone_file_can_be_ported_again_and_so_can_its_port(project, target):
    for _ in range(2):
        result = pobi("port", "main.cu", "--to", target, "-o", "main.cpp", cwd=project / "src")
        assert result.returncode == 0
    whole = pobi("port", "main.cu", "--to", target, cwd=project / "src").stdout
    (project / "whole.cu").write_text(whole)
    assert "namespace pobi {" in whole and pobi("port", project / "whole.cu", "--to", target).stdout == whole


def test_cuda_outside_the_project_is_reported(project, tmp_path):
    (tmp_path / "far.cuh").write_text("__global__ void k() {}\n")
    (tmp_path / "near.cu").write_text('#include "far.cuh"\n')
    (project / "link.cu").symlink_to(tmp_path / "far.cuh")
    for source in (project, tmp_path / "near.cu"):
        assert "far.cuh, which has CUDA in it" in pobi("port", source, "-no-output").stderr
