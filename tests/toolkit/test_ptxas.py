"""`pobi ptxas`, as compilers call it."""

import re

import pytest

from pobi.cli import main
from pobi.containers import find_ptx
from pobi.home import home
from tests.containers import images
from tests.rtc.libraries import answer_of_image
from tests.support.programs import run

PTX = "// 中文\n" + images.module(answer=4).decode().replace("sm_80", "sm_120a")


def test_the_toolkits_ptxas_gives_its_release_and_a_cubin_that_runs(tmp_path):
    ptxas, source, cubin = home() / "bin" / "ptxas", tmp_path / "a kernel.ptx", tmp_path / "kernel.o"
    source.write_text(PTX, encoding="utf-8")
    assert re.search(r"release 12\.9,", run(ptxas, "--version").stdout)
    options = ["-lineinfo", "--fmad=false", "-v", "--opt-level", "0", "--unheard-of=2", "--gpu-name=sm_120a"]
    result = run(ptxas, *options, source, "-o", cubin)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert find_ptx(cubin)[0].pieces[0].versions[0].target == "compute_120a"
    assert answer_of_image(cubin.read_bytes(), tmp_path) == 5


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("gbk", "\r\n")])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    source, cubin = tmp_path / "kernel.ptx", tmp_path / "kernel.cubin"
    source.write_text(PTX, encoding=encoding, newline=newline)
    assert main(["ptxas", "-arch", "sm_120a", "-o", str(cubin), str(source)]) == 0
    assert answer_of_image(cubin.read_bytes(), tmp_path) == 5


@pytest.mark.parametrize(
    ("text", "output", "message"),
    [("int main() {}", "out", "has no line such as"), (PTX, "in", "is the input")],
)
def test_mistakes_are_refused(tmp_path, capsys, text, output, message):
    source = tmp_path / "in"
    source.write_text(text, encoding="utf-8")
    assert main(["ptxas", str(source), f"--output-file={tmp_path / output}"]) == 1
    assert message in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), source.read_text(encoding="utf-8")) == ([source], text)
