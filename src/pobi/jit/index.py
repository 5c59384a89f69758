"""Encodes a module's index for `native/jit/index.cpp`."""

from pobi.ir.interface import KernelInterface, ModuleIndex, ModuleVariable, Relocation
from pobi.ir.types import Space
from pobi.jit import wire


def encode_index(index: ModuleIndex) -> bytes:
    positions = {variable.name: position for position, variable in enumerate(index.variables)}
    major, minor = index.ptx_version
    return (
        wire.u32(index.constant_bank_size, major * 10 + minor, index.architecture)
        + _counted([_kernel(kernel) for kernel in index.kernels])
        + _counted([_variable(variable, positions) for variable in index.variables])
    )


def _counted(records: list[bytes]) -> bytes:
    return wire.u32(len(records)) + b"".join(records)


def _kernel(kernel: KernelInterface) -> bytes:
    parameters = [wire.u32(each.offset, each.size, each.align) for each in kernel.parameters]
    return (
        wire.text(kernel.name)
        + _counted(parameters)
        + wire.u32(kernel.parameter_size, kernel.max_threads or 0, *(kernel.required_block or (0, 0, 0)))
    )


def _variable(variable: ModuleVariable, positions: dict[str, int]) -> bytes:
    return (
        wire.text(variable.name)
        + wire.u32(variable.space is Space.CONSTANT)
        + wire.u64(variable.size)
        + wire.u32(variable.align, variable.place)
        + wire.blob(variable.initializer)
        + _counted([_relocation(relocation, positions) for relocation in variable.relocations])
        + wire.u32(variable.managed)
    )


def _relocation(relocation: Relocation, positions: dict[str, int]) -> bytes:
    return (
        wire.u64(relocation.offset)
        + wire.u32(positions[relocation.variable])
        + wire.u64(relocation.addend)
        + wire.u32(relocation.size, relocation.first_byte)
    )
