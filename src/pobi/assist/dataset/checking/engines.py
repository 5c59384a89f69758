"""What runs a kernel of each kind, inside the executor. All of the host's code here is ours."""

import ctypes
import functools
import struct
import sys
from collections.abc import Callable, Sequence
from ctypes import byref, c_size_t, c_uint, c_void_p
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pobi.capture import device
from pobi.capture.memory import Bytes, Region, region_at, relocation_of
from pobi.capture.verify.cases import Case
from pobi.errors import PobiError
from pobi.port.findings import Level
from pobi.port.mlx import stand_in
from pobi.port.mlx.arguments import Buffer, Scalar
from pobi.port.mlx.kernels import MetalKernel
from pobi.port.mlx.python_files import module_text
from pobi.port.mlx.stand_in import arrays, kernels

_ALIGNMENT = 256
_LONGEST_NAME = 256
_ANY_DIRECTION = 4  # hipMemcpyDefault
_BUFFER_POINTER, _BUFFER_SIZE, _END = 1, 2, 3  # HIP_LAUNCH_PARAM_*


@dataclass(frozen=True)
class Binary:
    """A kernel among others in a file."""

    path: str
    kernel: str  # its symbol, or for SYCL its number
    runtimes: Sequence[str] = ()  # the names under which HIP's library may be found


class Engine:
    readable: Sequence[str] = ()
    devices: Sequence[str] = ()

    def compile(self, program: Any, cases: Sequence[Case]) -> None:
        """The last step that may start a program. It runs none of the kernel's code."""

    def open(self, program: Any) -> Level:
        """Finds the device."""
        raise NotImplementedError

    def run(self, program: Any, case: Case) -> list[Bytes]:
        raise NotImplementedError


class _Ptx(Engine):
    """Only for what pobi's compiler made. A program is the PTX and its kernel's symbol."""

    def open(self, program: tuple[str, str]) -> Level:
        device.start()
        self._module: device.LoadedModule | None = None
        return Level.CPU_DEVICE

    def run(self, program: tuple[str, str], case: Case) -> list[Bytes]:
        module = self._module = self._module or device.LoadedModule(program[0].encode())
        buffers = [device.Buffer(each.base, each.size, each.kind) for each in case.regions]
        pairs = zip(case.regions, buffers, strict=True)
        addresses = [(each.variable and module.address_of(each)) or own.address for each, own in pairs]
        relocation = relocation_of(case.regions, addresses)
        device.upload(case.regions, addresses, relocation)
        module.prepare(program[1], case.geometry, case.parameters, relocation)(None)
        device.synchronize()
        contents = device.download(case.regions, addresses, relocation)
        for buffer in buffers:
            buffer.free()
        return contents


class _Vendor(Engine):
    readable = ("/proc", "/sys", "/etc/OpenCL")
    devices = ("/dev/kfd", "/dev/dri")

    def run(self, program: Binary, case: Case) -> list[Bytes]:
        starts = [c_void_p() for _ in case.regions]
        addresses = []
        for region, start in zip(case.regions, starts, strict=True):
            self._allocate(start, region.base % _ALIGNMENT + region.size)
            addresses.append((start.value or 0) + region.base % _ALIGNMENT)
        moving = relocation_of(case.regions, addresses)
        contents = [moving.apply(region.data, region.base).copy() for region in case.regions]
        for data, address in zip(contents, addresses, strict=True):
            self._copy(c_void_p(address), c_void_p(data.ctypes.data), c_size_t(len(data)))
        shape = (*case.geometry.grid, *case.geometry.block, case.geometry.shared_size)
        self._launch(program, list(map(c_uint, shape)), moving.apply_to_bytes(case.parameters))
        for data, address, start in zip(contents, addresses, starts, strict=True):
            self._copy(c_void_p(data.ctypes.data), c_void_p(address), c_size_t(len(data)))
            self._free(start)
        back = moving.inverse()
        return [back.apply(data, region.base) for data, region in zip(contents, case.regions, strict=True)]

    def _allocate(self, start: c_void_p, size: int) -> None:
        raise NotImplementedError

    def _free(self, start: c_void_p) -> None:
        raise NotImplementedError

    def _copy(self, to: c_void_p, source: c_void_p, size: c_size_t) -> None:
        raise NotImplementedError

    def _launch(self, program: Binary, shape: Sequence[c_uint], parameters: bytes) -> None:
        raise NotImplementedError


class _Hip(_Vendor):
    def open(self, program: Binary) -> Level:
        self._library = _first_library(tuple(program.runtimes))
        name = ctypes.create_string_buffer(_LONGEST_NAME)
        if self._library.hipInit(0) or self._library.hipDeviceGetName(name, _LONGEST_NAME, 0):
            raise PobiError("there is no AMD GPU to run it on")
        self._function = c_void_p()
        return Level.EMULATED if b"emulated" in name.value else Level.HARDWARE

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise PobiError(f"{name} fails with error {status}")

    def _allocate(self, start: c_void_p, size: int) -> None:
        self._call("hipMalloc", byref(start), c_size_t(size))

    def _free(self, start: c_void_p) -> None:
        self._call("hipFree", start)

    def _copy(self, to: c_void_p, source: c_void_p, size: c_size_t) -> None:
        self._call("hipMemcpy", to, source, size, _ANY_DIRECTION)

    def _launch(self, program: Binary, shape: Sequence[c_uint], parameters: bytes) -> None:
        if not self._function:
            module, self._image = c_void_p(), Path(program.path).read_bytes()
            self._call("hipModuleLoadData", byref(module), self._image)
            self._call("hipModuleGetFunction", byref(self._function), module, program.kernel.encode())
        data, size = ctypes.create_string_buffer(parameters), c_size_t(len(parameters))
        extra = (c_void_p * 5)(
            _BUFFER_POINTER, ctypes.addressof(data), _BUFFER_SIZE, ctypes.addressof(size), _END
        )
        self._call("hipModuleLaunchKernel", self._function, *shape, None, None, extra)
        self._call("hipDeviceSynchronize")


@functools.cache
def _first_library(names: tuple[str, ...]) -> ctypes.CDLL:
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    raise PobiError("HIP's runtime, libamdhip64, was not found")


class _Sycl(_Vendor):
    """`sycl_driver.cpp` is the other half."""

    def open(self, program: Binary) -> Level:
        self._library = ctypes.CDLL(program.path)
        kind = self._library.pobi_device_kind()
        if not kind:
            raise PobiError("there is no SYCL device to run it on")
        return Level.CPU_DEVICE if kind == 1 else Level.HARDWARE

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, name)
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            raise PobiError(f"SYCL reports: {error.decode(errors='replace')}")

    def _allocate(self, start: c_void_p, size: int) -> None:
        self._call("pobi_allocate", byref(start), c_size_t(size))

    def _free(self, start: c_void_p) -> None:
        self._call("pobi_free", start)

    def _copy(self, to: c_void_p, source: c_void_p, size: c_size_t) -> None:
        self._call("pobi_copy", to, source, size)

    def _launch(self, program: Binary, shape: Sequence[c_uint], parameters: bytes) -> None:
        self._call("pobi_launch", int(program.kernel), (c_uint * len(shape))(*shape), parameters)


class _OnlyCompiled(kernels.MetalKernel):
    def __call__(self, **call: Any) -> list[arrays.Array]:
        self.compile(call["inputs"], call["output_dtypes"], call["template"])
        return list(map(arrays.zeros, call["output_shapes"], call["output_dtypes"]))


class _Metal(Engine):
    """The Python around the Metal source is what `pobi port` writes. The source is only a string in it."""

    def compile(self, program: MetalKernel, cases: Sequence[Case]) -> None:
        self._function = _python_function(program, _OnlyCompiled)
        for case in cases:
            self.run(program, case)

    def open(self, program: MetalKernel) -> Level:
        self._function = _python_function(program, kernels.MetalKernel)
        return Level.STAND_IN

    def run(self, program: MetalKernel, case: Case) -> list[Bytes]:
        parameters = [each for each in program.arguments if each.offset is not None]
        shape: dict[str, object] = {"grid": case.geometry.grid, "block": case.geometry.block}
        shape |= {"shared_memory": case.geometry.shared_size} if program.has_dynamic_shared else {}
        returned = self._function(*(_value(each, case) for each in parameters), **shape)
        contents = {region: region.data.copy() for region in case.regions}
        for buffer, array in zip(
            program.outputs, returned if len(program.outputs) > 1 else [returned], strict=True
        ):
            if array is not None and (place := _place(buffer, case)):
                region, start = place
                after = array.data.view(np.uint8)
                changed = np.flatnonzero(after != region.data[start : start + len(after)])
                contents[region][start + changed] = after[changed]  # arrays may share an allocation
        return list(contents.values())


def _python_function(kernel: MetalKernel, kind: type[kernels.MetalKernel]) -> Callable[..., Any]:
    sys.modules.update(stand_in.modules())
    sys.modules["mlx.core"].fast.metal_kernel = kind
    literal = kernel.source.encode("unicode_escape").decode().replace('"', '\\"')
    names: dict[str, Any] = {"__name__": __name__}
    exec(module_text("kernel.cu", {"ported": replace(kernel, source=literal)}), names)
    function: Callable[..., Any] = names["ported"]
    return function


def _place(buffer: Buffer, case: Case) -> tuple[Region, int] | None:
    [address] = [0] if buffer.offset is None else struct.unpack_from("<Q", case.parameters, buffer.offset)
    region = region_at(case.regions, address)
    return (region, address - region.base) if region else None


def _value(argument: Scalar | Buffer, case: Case) -> object:
    if isinstance(argument, Scalar):
        return list(struct.unpack_from(argument.format, case.parameters, argument.offset))
    dtype = arrays.DTYPES[argument.dtype or "uint8"]
    if not (place := _place(argument, case)):
        return None if argument.may_be_null else arrays.zeros(0, dtype)
    data, size = place[0].data[place[1] :], np.dtype(dtype.storage).itemsize
    return arrays.Array(data[: len(data) // size * size].view(dtype.storage), dtype)


ENGINES: dict[str, type[Engine]] = {"ptx": _Ptx, "hip": _Hip, "sycl": _Sycl, "metal": _Metal}
