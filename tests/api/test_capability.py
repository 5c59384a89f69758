"""The capability that a program is told follows the PTX that it has registered."""

import pytest

from tests.api.test_libraries import in_new_process
from tests.containers import images

MAJOR, MINOR = 75, 76


def fatbin(*architectures):
    """It also has machine code for an old GPU, which pobi cannot run."""
    text = images.module(kernel=1)
    return images.fatbin(images.machine_code(70), *(images.entry(text, each) for each in architectures))


def capability_with(fatbins, then="", **environment):
    code = f"""
library.__cudaRegisterFatBinary.restype = c_void_p
images = [create_string_buffer(image) for image in {fatbins!r}]
handles = [c_void_p(library.__cudaRegisterFatBinary(image)) for image in images]
{then}
for attribute in ({MAJOR}, {MINOR}):
    value = c_int()
    assert library.cudaDeviceGetAttribute(byref(value), attribute, 0) == 0
    print(value.value)
"""
    result = in_new_process(code, **environment)
    assert result.stderr == ""
    return ".".join(result.stdout.split())


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ([], "8.0"),
        ([[52]], "8.0"),
        ([[86]], "8.6"),
        ([[75, 120]], "8.0"),
        ([[120], [], []], "12.0"),
        ([[80], [90], [80]], "8.0"),
        ([[120]] * 60 + [[75]] * 5, "12.0"),
    ],
)
def test_it_suits_most_modules(modules, expected):
    assert capability_with([fatbin(*each) for each in modules]) == expected


def test_a_setting_wins():
    assert capability_with([fatbin(120)], POBI_CAPABILITY="7.5") == "7.5"


def test_modules_that_are_damaged_or_gone_do_not_count():
    damaged = images.fatbin(images.entry(b"", 120), claimed_size=1 << 60)
    assert capability_with([fatbin(120), damaged], "library.__cudaUnregisterFatBinary(handles[0])") == "8.0"
