import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pobi.assist.dialogue import RejectedError
from pobi.assist.functions import function_in
from pobi.assist.porting.device_code import MARK
from tests.assist.server import Stall, code
from tests.capture.conftest import PROGRAMS
from tests.capture.test_verify import GATHER, RIGHT, SUBTLE, WRONG, blend
from tests.support.programs import POBI, TIME_LIMIT

ORIGINALS = (
    (PROGRAMS / "originals.cu").read_text().replace("const float* x, const float* y", "float* x, float* y")
)
# HIP has no directed rounding. The last line is one that no model may repair.
SOURCE = ORIGINALS.replace("weight * fabsf(x[i]) + y[i]", "__fadd_rz(weight * fabsf(x[i]), y[i])")
SOURCE += "#define LATER __vadd4(1, 2)\n"


@pytest.fixture
def port(command, server, tmp_path):
    def run(*script, source=SOURCE, flags=(), target="hip", name="app.cu"):
        server.script += script
        project = tmp_path / "我的 project"
        project.mkdir(exist_ok=True)
        (project / "app.cu").write_bytes(source if isinstance(source, bytes) else source.encode())
        words = project, "--to", target, "-o", tmp_path / "out", "--force", "--model", server.model
        status, said = command("port", *words, *flags)
        ported = tmp_path / "out" / name
        return status, said, ported.read_bytes() if ported.exists() else b""

    return run


@pytest.mark.full
def test_a_wrong_first_answer_is_repaired(port, server):
    answers = [RIGHT.replace("out[", "missing["), RIGHT.replace("+ y", "- y"), f"\n\n// 混合\n{RIGHT}"]
    source = SOURCE.replace("\n", "\r\n").encode("utf-16")
    status, said, ported = port(*(code(blend(each)) for each in answers), source=source)
    assert "__fadd_rz" in server.told(0) and "app.cu:7:" in server.told(1) and "'missing'" in server.told(1)
    assert "parameter 4, float 0, is 1.0 and should be 3.0" in server.told(2)
    assert status == 0 and "A model rewrote blend. As CUDA it agrees on 1 recorded launch(es)" in said
    text = ported.decode("utf-16")
    assert f"{MARK}\r\n" in text and "// 混合\r\n" in text and "hipMalloc" in text and "__fadd_rz" not in text
    assert re.findall(r"app\.cu:(\d+): __v", said) == [str(SOURCE.count("\n"))]


@pytest.mark.full
def test_the_rules_port_stays_if_nothing_verifies(port, command, server, tmp_path):
    unchanged = code(blend("if (i < count) out[i] = __fadd_ru(weight * fabsf(x[i]), y[i]);"))
    status, said, ported = port(unchanged, "Sorry.", flags=["--attempts=2"])
    assert "It still cannot be ported" in server.told(1)
    assert status == 0 and "Nothing from the model was verified, so this is the rules' port" in said
    command("port", tmp_path / "我的 project", "-o", tmp_path / "plain")
    assert ported == (tmp_path / "plain/app.cu").read_bytes()


@pytest.mark.full
def test_it_resumes_after_a_kill(port, server, tmp_path):
    (project := tmp_path / "我的 project").mkdir()
    (project / "app.cu").write_text(SOURCE)
    server.script += ["Sorry.", Stall()]
    with subprocess.Popen([*POBI, "port", project, "--diff", "--model", server.model]) as process:
        assert server.is_stalling.wait(TIME_LIMIT)
        process.kill()
    _, said, _ = port(code(blend(RIGHT)))
    assert server.requests[2] == server.requests[1] and "The model made 1 verified repair" in said
    assert not list(Path(os.environ["POBI_CACHE_DIR"], "conversations").iterdir())


@pytest.mark.parametrize(
    "body",
    [
        '\n#include "/etc/hostname"\n',
        "\n#ifdef __HIP__\nreturn;\n#endif\n",
        "%> int stray = 1; void other() <%",
        '_Pragma("push_macro(\\"x\\")")',
        "// \u202e",
    ],
)
def test_only_plain_code_is_taken(body):
    with pytest.raises(RejectedError):
        function_in(blend(body), "blend")


def test_loops_may_be_unrolled_and_text_may_hold_anything():
    answer = blend('\n#pragma unroll 4\nfor (;;) out[0] = "#}%>"[i]; // #')
    assert function_in(answer, "blend").end == len(answer)


@pytest.mark.full
@pytest.mark.parametrize("cheat", WRONG)
def test_no_cheat_passes(port, server, cheat):
    body, case, difference = WRONG[cheat]
    _, said, ported = port(code(blend(body)), "Sorry.", flags=["--attempts=2"])
    assert re.search(
        f"{case}.*(?:{difference.removeprefix('(?i)')})".replace("2 seconds", ""), server.told(1), re.I
    )
    assert "Nothing from the model was verified" in said and MARK.encode() not in ported


@pytest.mark.full
@pytest.mark.parametrize("cheat", [each for each in SUBTLE if each != "a table"])
def test_no_subtle_cheat_passes(port, server, cheat):
    old, new, expected = SUBTLE[cheat]
    answer = GATHER.replace(old, new).replace("s[64];", "s[64]; if (mode == 77) s[i % 64] = 0;")
    source = ORIGINALS.replace("atomicAdd(total, value)", "atomicAdd(total, __fadd_rz(value, 0))")
    _, said, _ = port(code(answer), "Sorry.", source=source, flags=["--attempts=2"])
    assert expected in server.told(1) and "Nothing from the model was verified" in said


HELPER = """__device__ float half_of(float x) {{
  if (x {}) {{
    return __fmul_rz(x, 0.5f);
  }}
  return x / 2;
}}
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("condition", "user", "reason"),
    [
        ("> 1", "", "No kernel uses it"),
        ("> 1", "__global__ void idle(float* x) { *x = half_of(*x); }", "Kernel idle was never launched"),
        ("* x == 1234.5678f", None, "No recorded launch or fresh case reaches `return __fmul_rz"),
    ],
)
def test_what_cannot_be_tested_is_not_asked(port, server, condition, user, reason):
    rest = ORIGINALS.replace("+ y[i]", "+ half_of(y[i])") if user is None else ORIGINALS + user
    _, said, _ = port(source=HELPER.format(condition) + rest)
    assert reason in said and not server.requests


@pytest.mark.full
def test_a_branch_that_no_test_takes_stops_a_repair(port, server):
    branch = "if (i < count && y[i] * y[i] == 1234.5678f)\n    out[i] = 0;"
    _, said, _ = port(source=SOURCE.replace("y[i]);", f"y[i]);\n  {branch}"))
    assert "reaches `out[i] = 0;`" in said and not server.requests
    loop = f"\n#pragma unroll\nfor (int once = 0; once < 1; ++once) {RIGHT}"
    _, said, _ = port(code(blend(RIGHT + branch)), code(blend(loop)))
    assert "No test reaches `out[i] = 0;`" in server.told(1) and "made 1 verified repair" in said


@pytest.mark.full
def test_another_files_kernel_of_the_same_name_is_no_standard(port, server, tmp_path):
    (tmp_path / "我的 project").mkdir()
    (tmp_path / "我的 project/another.cu").write_text(ORIGINALS.replace("+ y[i]", "- y[i]"))
    _, said, _ = port(code(blend(RIGHT.replace("+ y", "- y"))), code(blend(RIGHT)))
    assert "is 1.0 and should be 3.0" in server.told(1) and "made 1 verified repair" in said


@pytest.mark.full
def test_a_function_in_a_header_is_verified_through_its_kernel(port, tmp_path):
    (tmp_path / "我的 project/include").mkdir(parents=True)
    (tmp_path / "我的 project/include/half.cuh").write_text(HELPER.format("> 0"))
    source = '#include "half.cuh"\n' + ORIGINALS.replace("+ y[i]", "+ half_of(y[i])")
    answers = (code(f"__device__ float half_of(float x) {{ return {each}; }}") for each in ("0.5f", "x / 2"))
    _, said, ported = port(*answers, source=source, name="include/half.cuh")
    assert "answer 1 is rejected" in said and b"return x / 2; }" in ported


@pytest.mark.full
def test_a_kernel_that_metal_cannot_have_is_ported(port):
    source = ORIGINALS.replace("weight * fabsf(x[i]) + y[i]", "weight * fabs(double(x[i])) + y[i]")
    _, said, ported = port(
        code(blend(RIGHT)), *["Sorry."] * 4, source=source, target="mlx", name="app.py", flags=["--verify"]
    )
    assert b"def blend(" in ported and "ran in a C++ stand-in" in said


@pytest.mark.full
def test_host_code_is_repaired_in_the_port(port, server):
    if not shutil.which(os.environ.get("SYCLCXX", "icpx")):
        pytest.skip("there is no icpx: put it on PATH, or set SYCLCXX")

    def summing(statement):
        def reply(messages):
            places = re.findall(r"// place (\d+)\n(.*)", messages[0]["content"])
            return code("\n".join(f"// place {n}\n{statement * ('asum' in text)}" for n, text in places))

        return reply

    right = "for (int i = 0; i < 64; ++i) total += x[i];"
    script = map(summing, ['puts("The total is 2016.");', "total = sum;", right.replace("64", "63"), right])
    source = Path(__file__).with_name("host_work.cu").read_text()
    status, said, ported = port(*script, source=source, target="sycl", flags=["--verify", "--host-code"])
    assert "do without `puts`" in server.told(1) and "'sum'" in server.told(2)
    assert "1953" in server.told(3) and "2016" not in server.told(3)
    assert status == 0 and right.encode() in ported and "ran on a CPU device" in said
    assert re.findall(r"app\.cu:(\d+): A model ported this, and", said) == ["16"]
