"""Which device a program gets, and what `pobi devices` and `pobi doctor` say."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pobi.devices import listing
from pobi.devices.advice import Card, advise, find_cards
from pobi.devices.default import candidates
from pobi.devices.verdicts import FILE_NAME, Verdicts
from pobi.home import library
from tests.devices.conftest import PROGRAMS
from tests.support import amd, opencl
from tests.support.programs import pobi, run

ROOT = Path(__file__).parents[2]
# Naming a runtime makes pobi look for GPUs on a machine that shows none.
NO_DRIVERS = {"POBI_DEVICE": "", "POBI_HIP_LIBRARY": "/absent/libamdhip64.so", "OCL_ICD_VENDORS": os.devnull}
FINE_GRAINED = "3"
CARD = listing.Device(
    "amd", "", "", "", "", "", 0, 1, 8, is_gpu=True, is_integrated=False, shares_memory=True
)


@pytest.fixture(scope="module")
def broken_driver(tmp_path_factory):
    output = tmp_path_factory.mktemp("driver") / "libbroken.so"
    flags = ("-std=c++17", "-shared", "-fPIC", f"-I{ROOT / 'native'}")
    built = run(os.environ.get("CXX", "c++"), *flags, PROGRAMS / "broken_opencl.cpp", "-o", output)
    assert built.returncode == 0, built.stderr
    return {**NO_DRIVERS, "OCL_ICD_VENDORS": str(output), "BROKEN_SVM": FINE_GRAINED}


@pytest.fixture
def choose(gpu_program):
    def name_and_message(environment, **settings):
        result = run(gpu_program, "name_the_device", env={**environment, **settings})
        return result.stdout.strip(), result.stderr

    return name_and_message


@pytest.fixture(scope="module")
def processor():
    return listing.find("cpu", os.environ).devices[0].name


def statuses(environment):
    rows = pobi("devices", env=environment).stdout.splitlines()[1:]
    return {row.split()[0]: row.split("  ")[-1].strip() for row in rows}


def test_a_gpu_is_the_default_once_it_has_passed(choose, processor, cold_cache):
    card = {**NO_DRIVERS, **amd.environment()}
    assert statuses(card) == {"cpu:0": "ready", "amd:0": "default if it passes its self-test"}
    name, message = choose(card)
    assert (name != processor, message) == (True, "")
    record = cold_cache / FILE_NAME
    written = record.stat().st_ino
    assert statuses(card)["amd:0"] == "default"
    assert choose(card, CUDA_VISIBLE_DEVICES="0") == (name, "")
    assert record.stat().st_ino == written
    for asks_for_cpu in ({"POBI_DEVICE": "cpu"}, {"POBI_CPU_DEVICES": 2}, {"POBI_SANITIZE": 1}):
        assert choose(card, **asks_for_cpu)[0] == processor

    contents = json.loads(record.read_text())
    (entry,) = contents["devices"].values()
    entry["failure"] = "it was wrong"
    record.write_text(json.dumps(contents))
    assert choose(card)[0] == processor
    assert choose(card, POBI_DEVICE="amd:0") == (name, "")
    assert "Programs run on amd:0" in pobi("doctor", env=card).stdout
    assert choose(card) == (name, "")


def test_a_gpu_that_crashes_is_passed_over_with_a_word(choose, processor, broken_driver):
    name, message = choose(broken_driver)
    assert name == processor
    assert "opencl:0 (Broken GPU) failed its self-test, so this program runs on cpu" in message
    assert statuses(broken_driver) == {"cpu:0": "default", "opencl:0": "failed its self-test"}
    doctor = pobi("doctor", env=broken_driver)
    assert (doctor.returncode, doctor.stderr) == (1, "")
    assert "Self-test: FAILED: it crashed (Aborted)" in doctor.stdout


def test_a_driver_that_crashes_as_it_is_listed(broken_driver):
    found = listing.find("opencl", {**os.environ, **broken_driver, "BROKEN_SVM": "crash"})
    assert found == listing.Findings(problems=["the driver could not list its devices: it crashed (Aborted)"])


def test_a_driver_that_cannot_follow_pointers_is_refused(choose, broken_driver):
    name, message = choose(broken_driver, BROKEN_SVM=0, POBI_DEVICE="opencl:0")
    assert name == ""
    assert "opencl:0 (Broken GPU) cannot be used: CUDA kernels keep pointers in device memory" in message


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({"POBI_DEVICE": "amd:0"}, "cannot load AMD's runtime"),
        ({"POBI_DEVICE": "amd", "POBI_HIP_LIBRARY": "libm.so.6"}, "not that of ROCm 6 or later"),
        ({"POBI_DEVICE": "opencl:0"}, "no OpenCL driver is installed"),
        ({"POBI_DEVICE": "opencl", "OCL_ICD_FILENAMES": "libm.so.6"}, "is not an OpenCL driver"),
        ({"POBI_DEVICE": "opencl:0", "POBI_SANITIZE": 1}, "the sanitizer does not run on opencl:0"),
        ({"POBI_DEVICE": "metal:0"}, 'there is no device "metal:0"'),
    ],
)
def test_a_named_device_is_never_swapped(choose, settings, text):
    name, message = choose(NO_DRIVERS, **settings)
    assert name == ""
    assert text in message


def test_an_opencl_processor_is_never_the_default(tmp_path):
    (tmp_path / "驱动 1.icd").write_text(f"\ufeff{opencl.driver_library()}\r\n", encoding="utf-8")
    assert statuses({**NO_DRIVERS, "OCL_ICD_VENDORS": tmp_path}) == {
        "cpu:0": "default",
        "opencl:0": "untested",
    }


def test_nvml_counts_a_gpu_without_loading_its_driver():
    script = f"""if True:
        import ctypes
        nvml, count = ctypes.CDLL({str(library("libnvidia-ml.so.1"))!r}), ctypes.c_uint()
        assert nvml.nvmlInit_v2() == 0 and nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)) == 0
        print(count.value, "amdhip64" in open("/proc/self/maps").read())"""
    result = run(sys.executable, "-c", script, env={"POBI_DEVICE": "amd", **amd.environment()})
    assert (result.stdout, result.stderr) == ("1 False\n", "")


def test_the_real_runtime_with_no_card():
    path = Path(os.environ.get("TEST_ROCM", ROOT / "build" / "rocm"), "lib", "libamdhip64.so")
    if not path.exists() or Path("/dev/kfd").exists():
        pytest.skip("it needs AMD's runtime in build/rocm or TEST_ROCM, and no AMD card")
    environment = {**NO_DRIVERS, "POBI_HIP_LIBRARY": path}
    assert statuses(environment) == {"cpu:0": "default"}
    doctor = pobi("doctor", env=environment)
    assert (doctor.returncode, doctor.stderr) == (0, "")
    assert "AMD's runtime is installed, but finds no GPU." in doctor.stdout


@pytest.mark.parametrize("text", ["", "[]", "\xff{", '{"version": 9}', '{"version": 1, "devices": {"": 3}}'])
def test_a_damaged_record_counts_as_none(cold_cache, text):
    cold_cache.mkdir()
    (cold_cache / FILE_NAME).write_text(text, "latin-1")
    assert Verdicts().failure(CARD) is None


def test_the_order_of_preference():
    larger = replace(CARD, memory=16)
    through_opencl = replace(larger, kind="opencl")
    integrated = replace(CARD, memory=64, is_integrated=True)
    unfit = [replace(CARD, is_gpu=False), replace(CARD, problem="old"), replace(CARD, shares_memory=False)]
    offered = [*unfit, integrated, through_opencl, CARD, larger]
    assert candidates(offered) == [larger, CARD, through_opencl, integrated]


def test_advice_follows_the_hardware(tmp_path):
    for address, kind, vendor in [
        ("0000:03:00.0", "0x030000", "0x1002"),
        ("0000:00:1f.3", "0x040300", "0x8086"),
    ]:
        folder = tmp_path / "sys/bus/pci/devices" / address
        folder.mkdir(parents=True)
        (folder / "class").write_text(kind + "\n")
        (folder / "vendor").write_text(vendor + "\n")
    cards = find_cards(tmp_path)
    assert cards == [Card("AMD", "0000:03:00.0")]
    install, kernel_driver = advise(cards, [], [], tmp_path)
    assert ("ROCm 6 or 7" in install, "/dev/kfd" in kernel_driver) == (True, True)
    assert advise(cards, [], ["amd"], tmp_path) == [kernel_driver]
    assert advise(cards, [CARD], ["amd"], tmp_path) == []
