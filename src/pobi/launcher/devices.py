"""The devices that a program can run on, as pobi's driver reports them."""

import ctypes
from dataclasses import dataclass

from pobi.errors import PobiError
from pobi.home import library

# Values of CUdevice_attribute.
_MULTIPROCESSOR_COUNT = 16
_PCI_DEVICE_ID = 34  # the N of "cpu:N", whichever devices are visible
_COMPUTE_CAPABILITY_MAJOR = 75
_COMPUTE_CAPABILITY_MINOR = 76


@dataclass(frozen=True)
class Device:
    identifier: str  # what `pobi run --device` takes
    name: str
    capability: str
    processors: int
    memory: int  # in bytes


def list_devices() -> list[Device]:
    driver = _Driver()
    driver.call("cuInit", 0)
    return [_describe(driver, ordinal) for ordinal in range(driver.integer("cuDeviceGetCount"))]


class _Driver:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL(str(library("libcuda.so.1")))
        except OSError as error:
            raise PobiError(f"cannot load the driver: {error}. Install pobi again.") from None

    def call(self, function: str, *arguments: object) -> None:
        if status := self._library[function](*arguments):
            raise PobiError(f"cannot list the devices: {function} gave error {status}.")

    def integer(self, function: str, *arguments: int) -> int:
        """The result of a function that stores an int through its first argument."""
        result = ctypes.c_int()
        self.call(function, ctypes.byref(result), *arguments)
        return result.value


def _describe(driver: _Driver, ordinal: int) -> Device:
    handle = driver.integer("cuDeviceGet", ordinal)
    name = ctypes.create_string_buffer(256)
    driver.call("cuDeviceGetName", name, len(name), handle)
    memory = ctypes.c_size_t()
    driver.call("cuDeviceTotalMem_v2", ctypes.byref(memory), handle)
    major, minor, processors = (
        driver.integer("cuDeviceGetAttribute", attribute, handle)
        for attribute in (_COMPUTE_CAPABILITY_MAJOR, _COMPUTE_CAPABILITY_MINOR, _MULTIPROCESSOR_COUNT)
    )
    number = driver.integer("cuDeviceGetAttribute", _PCI_DEVICE_ID, handle)
    return Device(
        identifier=f"cpu:{number}",
        name=name.value.decode(errors="replace"),
        capability=f"{major}.{minor}",
        processors=processors,
        memory=memory.value,
    )
