import re

import pytest

from pobi.assist.answers import code_blocks
from pobi.assist.candidates import compile_text
from pobi.assist.functions import fingerprints
from tests.assist.server import Fail, code
from tests.capture.test_verify import WRONG


def edited(*changes):
    def reply(messages):
        [text] = code_blocks(messages[0]["content"])
        for old, new in changes:
            assert re.search(old, text), text
            text = re.sub(old, new, text)
        return code(text)

    return reply


NAMES = (r"\barg0\b", "count"), (r"\barg1\b", "weight"), (r"\A", "// Blends two arrays.\n")


@pytest.fixture
def decompile(command, program, server, tmp_path):
    def run(*script, flags=(), kernel="blend"):
        server.script += script
        words = program("originals"), "--kernel", kernel, "-o", tmp_path / "out.cu"
        status, said = command("decompile", *words, "--model", server.model, *flags)
        return status, said, (tmp_path / "out.cu").read_text()

    return run


def test_names_are_taken_once_the_code_is_the_same(decompile, server):
    wrong, broken = edited(*NAMES, ("fabsf", "")), edited((r"if \(", "if (absent && "))
    status, said, text = decompile(
        wrong, broken, edited(*NAMES, (r"_Z5\w+", "blend"), (r"\Z", "\nint stray = system(0);"))
    )
    assert (status, "verified for 1 of 1" in said) == (0, True)
    assert "compiles to other code" in server.told(1) and "'absent'" in server.told(2)
    assert (
        '// Blends two arrays.\nextern "C" __global__ void _Z5blend' in text
        and "int count, float weight" in text
    )
    assert "which may be wrong. It compiles to the same code" in text and "stray" not in text


@pytest.mark.parametrize("failure", ["I cannot say.", Fail(403)])
def test_the_decompilers_text_stays_if_nothing_verifies(decompile, command, program, failure):
    status, said, text = decompile(failure, flags=["--attempts=1"])
    assert text == command("decompile", program("originals"), "--kernel", "blend")[1]
    assert "The rest is as the decompiler wrote it" in said and status == isinstance(failure, Fail)


@pytest.mark.full
def test_with_a_trace_the_code_may_change(decompile, server, trace_of):
    longer = r"fabsf\((\w+\[\w+\])\)", r"(\1 < 0 ? -\1 : \1)"
    _, _, text = decompile(
        edited(*NAMES, ("fabsf", "")), edited(*NAMES, longer), flags=["--trace", trace_of("originals")]
    )
    assert re.search(r"both signs.*parameter 4, float \d+, is .* and should be", server.told(1))
    assert "verified against the original" in text and "< 0 ?" in text


@pytest.mark.full
@pytest.mark.parametrize("cheat", WRONG)
def test_no_cheat_passes(decompile, trace_of, cheat):
    parameters = "(int count, float weight, float* x, float* y, float* out)"
    body = f" {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {WRONG[cheat][0]} }}"
    flags = ["--attempts=1", "--trace", trace_of("originals")]
    _, said, _ = decompile(edited((r"(?s)\(.*", parameters + body)), flags=flags)
    assert "verified for 0 of 1" in said and "It differs from the original" in said


def test_another_string_is_other_code():
    source = '#include <stdio.h>\n__global__ void say() { printf("%d is bad", 1); }'
    texts = (source, source.replace("bad", "fit"))
    assert len({str(fingerprints(compile_text(each, 80), 80)) for each in texts}) == 2
