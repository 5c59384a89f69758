"""The libraries that only have to load."""

import sys

import pytest

from tests.api.test_libraries import in_new_process
from tests.support.programs import pobi


@pytest.mark.parametrize(
    ("soname", "name", "type", "expected"),
    [
        ("libcupti.so.12", "cuptiSubscribe", "c_int", 27),
        ("libcufile.so.0", "cuFileRead", "c_ssize_t", -5007),
        ("libcusparseLt.so.0", "cusparseLtInit", "c_int", 10),
        ("libcudss.so.0", "cudssCreate", "c_int", 4),
        ("libnvshmem_host.so.3", "nvshmem_malloc", "c_void_p", None),
    ],
)
def test_a_call_is_refused_and_names_itself_once(soname, name, type, expected):
    code = f"call = library.{name}; call.restype = {type}; call(); print(call())"
    result = in_new_process(code, soname)
    assert (result.stdout, result.stderr) == (f"{expected}\n", f"pobi: {name} is not implemented\n")


def test_one_is_loaded_in_place_of_nvidias_and_describes_its_errors():
    code = """
from ctypes import *
text = c_char_p()
CDLL("/opt/absent/libcupti.so.13").cuptiGetResultString(27, byref(text))
print(text.value.decode())
"""
    assert pobi("run", "--", sys.executable, "-c", code).stdout == "pobi does not implement libcupti.so.13\n"
