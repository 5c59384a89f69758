"""Which devices the environment makes a process see, through the driver and through NVML."""

import json
import sys

import pytest

from pobi.home import home
from tests.support import sanitizers
from tests.support.programs import pobi, run, run_on_pobi

# Prints each visible device's number and UUID, or the error.
LIST_DEVICES = f"""
import ctypes, json, uuid
driver = ctypes.CDLL({str(home() / "lib64" / "libcuda.so.1")!r})
count, number, identity = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
devices = {{}}
for ordinal in range(count.value):
    driver.cuDeviceGetAttribute(ctypes.byref(number), 34, ordinal)  # the PCI device
    driver.cuDeviceGetUuid(identity, ordinal)
    devices[f"GPU-{{uuid.UUID(bytes=identity.raw)}}"] = number.value
print(json.dumps(error or devices))
"""


def list_devices(**environment):
    result = run(sys.executable, "-S", "-c", LIST_DEVICES, env={"POBI_CPU_DEVICES": 3, **environment})
    return json.loads(result.stdout), result.stderr


@pytest.fixture(autouse=True)
def _plain_libraries():
    if sanitizers.active:
        pytest.skip("these load the libraries into Python, which has no sanitizer")


@pytest.mark.parametrize(
    ("visible", "numbers"),
    [
        ("2,0", [2, 0]),
        (" 1 , 2,", [1, 2]),
        ("0,2,-1,1", [0, 2]),
        ("1,3,0", [1]),
        ("1,,0", [1]),
        ("{2},{0:.12}", [2, 0]),
        ("{1},0", [1]),
        ("1,{0}", [1]),
    ],
)
def test_visible_devices_are_chosen_and_ordered(visible, numbers):
    uuids = list(list_devices()[0])
    devices, errors = list_devices(CUDA_VISIBLE_DEVICES=visible.format(*uuids))
    assert (list(devices.items()), errors) == ([(uuids[number], number) for number in numbers], "")


@pytest.mark.parametrize("visible", ["", "-1", "3", "none", "GPU-", "GPU-zz", "MIG-0"])
def test_a_list_that_names_no_device_hides_them_all(visible):
    assert list_devices(CUDA_VISIBLE_DEVICES=visible) == (100, "")


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("CUDA_VISIBLE_DEVICES", "1,0,1", 101),
        ("POBI_CPU_DEVICES", "0", 1),
        ("POBI_CPU_DEVICES", "17", 1),
        ("POBI_CPU_DEVICES", "two", 1),
        ("POBI_DEVICE", "cpu:3", 100),
    ],
)
def test_a_bad_setting_is_named(name, value, error):
    result, message = list_devices(**{name: value})
    assert result == error
    assert f'"{value}"' in message


def test_a_chosen_device_is_the_only_one():
    script = ("--", sys.executable, "-S", "-c", LIST_DEVICES)
    assert list(json.loads(pobi("run", "--cpu-devices=2", "--device=cpu:1", *script).stdout).values()) == [1]
    assert "--cpu-devices" in pobi("run", "--device=cpu:1", *script).stderr


def test_the_list_of_devices_gives_names_that_can_be_chosen():
    rows = pobi("devices", env={"POBI_CPU_DEVICES": 3, "CUDA_VISIBLE_DEVICES": "2,1"}).stdout.splitlines()
    assert [row.split()[0] for row in rows[:4]] == ["DEVICE", "cpu:0", "cpu:1", "cpu:2"]


@pytest.mark.parametrize(
    "name", ["libnvidia-ml.so.1", "libnvidia-ml.so", "/nowhere/libnvidia-ml.so.580.65.06"]
)
def test_the_auditor_supplies_nvml(name):
    code = f"import ctypes; print(ctypes.CDLL({name!r}).nvmlInit_v2())"
    assert run_on_pobi(sys.executable, "-S", "-c", code).stdout == "0\n"


def test_pynvml_describes_a_device():
    pytest.importorskip("pynvml", reason="nvidia-ml-py is not installed")
    code = """
from pynvml import *
nvmlInit()
device = nvmlDeviceGetHandleByIndex(nvmlDeviceGetCount() - 1)
memory = nvmlDeviceGetMemoryInfo(device, nvmlMemory_v2)
print(nvmlDeviceGetPciInfo(device).busId, nvmlDeviceGetCudaComputeCapability(device))
print(0 < memory.free <= memory.total, nvmlDeviceGetGraphicsRunningProcesses(device))
"""
    result = run_on_pobi(sys.executable, "-c", code, flags=["--cpu-devices", "2"])
    assert (result.stdout, result.stderr) == ("00000000:00:01.0 (8, 0)\nTrue []\n", "")
