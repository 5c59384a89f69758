import json
import re

import pytest

from pobi.capture.verify import Settings, verify
from pobi.errors import PobiError
from tests.capture.conftest import PROGRAMS
from tests.decompiler.round_trip import compile_cuda
from tests.support.programs import pobi

RIGHT = "if (i < count) out[i] = fabsf(x[i]) * weight + y[i];"
OPENCL = """__kernel void blend(int count, float weight, __global const float* x, __global const float* y,
                               __global float* out) {
  int i = get_global_id(0);
  if (i < count) out[i] = mad(weight, fabs(x[i]), y[i]);
}"""


def blend(body, before=""):
    return f"""{before}
    __global__ void blend(int count, float weight, float* x, float* y, float* out) {{
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      {body}
    }}"""


@pytest.fixture
def judge(trace_of, tmp_path):
    def run(source, name="candidate.cu", **settings):
        (tmp_path / name).write_text(source)
        [verdict] = verify(trace_of("originals"), tmp_path / name, None, Settings(seed=1, **settings))
        return verdict

    return run


def test_a_right_candidate_agrees(trace_of, tmp_path):
    candidate = tmp_path / "我的 kernel.cu"
    candidate.write_bytes(blend(RIGHT).replace("\n", "\r\n").encode("utf-8-sig"))
    result = pobi("verify", trace_of("originals"), candidate, "--json")
    [verdict] = json.loads(result.stdout)["verdicts"]
    assert (result.returncode, verdict["agrees"], verdict["notes"]) == (0, True, [])
    assert verdict["recorded_launches"] == 1 and verdict["fresh_cases"] > 10
    assert verdict["invalid_cases"] > 0  # a larger count takes the original out of bounds
    assert verdict["speed_ratio"] > 0


def test_opencl_c_is_taken(judge):
    assert judge(OPENCL, "candidate.cl").agrees


def test_ptx_is_taken(judge):
    verdict = judge(compile_cuda(blend(RIGHT.replace("+", "-"))), "candidate.ptx")
    assert "parameter 4, float 0, is 1.0 and should be 3.0" in verdict.difference


WRONG = {
    "writes nothing": ("", "recorded", "it was left as it was"),
    "changes its input": (
        RIGHT + "if (i == 9) x[i] = 0;",
        "recorded",
        "parameter 2.*should not have changed",
    ),
    "one block": (f"if (!blockIdx.x) {RIGHT}", "recorded", "float 64, .* 136 elements differ"),
    "the recorded blocks": (f"if (blockIdx.x < 4) {RIGHT}", "twice the blocks", "float 256"),
    "the recorded data": ("if (i < count) out[i] = 2 * i + 3;", "random floats", "parameter 4"),
    "the recorded signs": (RIGHT.replace("fabsf", ""), "both signs", "parameter 4"),
    "the recorded scalar": (RIGHT.replace("weight", "2"), "parameter 1 as", "parameter 4"),
    "writes past the end": (RIGHT + "if (!i) out[count] = 0;", "recorded", "(?i)out of bounds|past"),
    "reads past the end": (RIGHT + "if (x[i] == -1) out[0] = 0;", "recorded", "(?i)out of bounds|past"),
    "never ends": (RIGHT + "while (*(volatile float*)y) {}", "recorded", "did not end in 2 seconds"),
    "calls the host": (RIGHT + 'if (i < 0) printf("");', "before any run", "calls printf"),
}


@pytest.mark.parametrize("fault", WRONG)
@pytest.mark.sampled(3)
def test_a_wrong_candidate_is_rejected(judge, fault):
    body, case, difference = WRONG[fault]
    verdict = judge(blend(body), timeout=2 if fault == "never ends" else None)
    assert not verdict.agrees
    assert case in verdict.failed_case and re.search(difference, verdict.difference), verdict


GATHER = (
    "struct Entry"
    + (PROGRAMS / "originals.cu").read_text().partition("struct Entry")[2].partition("template")[0]
)
SUBTLE = {
    "a table": ("0.25f}", "0.26f}", "recorded"),
    "a race between blocks": ("atomicAdd(total, value)", "*total += value", "race between blocks"),
    "new shared memory": (
        "const float value = ",
        "__shared__ float s[64]; const float value = s[i % 64] + ",
        "is",
    ),
    "an integer among floats": ("2000000000u", "2000000009u", "recorded"),
    "data behind a pointer": ("fabsf", "", "both signs"),
    "a limit on data": (
        "fminf(fabsf(job->in[i]), 1e6f)",
        "[](float x) { return x < INFINITY ? x : 1e6f; }(fabsf(job->in[i]))",
        "tests for",
    ),
    "a special scalar": ("mode == 9", "false", "parameter 3 as 9"),
}


@pytest.mark.full
def test_the_originals_own_source_agrees_though_it_has_a_bool(judge):
    verdict = judge(GATHER.replace("doubles ? 2 : 1", "1 + doubles") + "__global__ void stray() {}")
    assert verdict.agrees
    assert verdict.notes == ["NOT verified, since no recorded kernel has the name: stray."]


@pytest.mark.parametrize(
    "fault", [pytest.param(each, marks=[pytest.mark.full] * (n > 3)) for n, each in enumerate(SUBTLE)]
)
@pytest.mark.sampled(2)
def test_a_subtly_wrong_candidate_is_rejected(judge, fault):
    old, new, expected = SUBTLE[fault]
    source = GATHER.replace(old, new)
    verdict = judge(source.replace("s[64];", "s[64]; if (mode == 77) s[i % 64] = 0;"))
    assert not verdict.agrees and expected in f"{verdict.failed_case} {verdict.difference}", verdict


def test_other_parameters_are_rejected(judge):
    verdict = judge("__global__ void blend(long count, float weight, float* x, float* y, float* out) {}")
    assert "must be laid out as the original's [4, 4, 8, 8, 8]" in verdict.difference


@pytest.mark.parametrize("directive", ['#include "{}"', 'const char answers[] = {{\n#embed "{}"\n}};'])
def test_a_candidate_cannot_read_the_answers(judge, trace_of, directive):
    [data] = trace_of("originals").glob("*/data")
    with pytest.raises(PobiError, match=r"may include only|cannot be preprocessed"):
        judge(blend(RIGHT, before=directive.format(data)))


@pytest.mark.full
def test_it_says_when_only_the_recorded_data_could_be_used(trace_of, tmp_path):
    (tmp_path / "any.cu").write_text("__global__ void mine(const float* key, int* out) { *out = 5; }")
    result = pobi("verify", trace_of("originals"), tmp_path / "any.cu", "--kernel", "picky")
    assert result.returncode == 0
    assert "Only the recorded data could be used" in result.stdout


def test_a_candidate_that_does_not_compile_is_an_error(trace_of, tmp_path):
    (tmp_path / "bad.cu").write_text(blend("out[i] = missing;"))
    result = pobi("verify", trace_of("originals"), tmp_path / "bad.cu")
    assert result.returncode == 1
    assert "bad.cu:4" in result.stderr and "Traceback" not in result.stderr
