"""Describes a linked module to the runtime: kernels' parameters, and variables with their contents."""

from pobi.ir.interface import KernelInterface, ModuleIndex, ModuleVariable, Parameter, Relocation
from pobi.ir.layout import align_up
from pobi.ir.types import Space, Type
from pobi.ptx import limits
from pobi.ptx.linker import Linker
from pobi.ptx.source import quote
from pobi.ptx.syntax import AddressField, FunctionDeclaration, VariableDeclaration


def build_index(linker: Linker) -> ModuleIndex:
    kernels = [
        KernelInterface(
            linker.names[symbol], lay_out_parameters(symbol), symbol.max_threads, symbol.required_block
        )
        for symbol in linker.symbols
        if isinstance(symbol, FunctionDeclaration) and symbol.is_kernel
    ]
    return ModuleIndex(
        kernels=tuple(kernels),
        variables=tuple(_describe_variable(linker, variable) for variable in linker.places),
        constant_bank_size=linker.constant_bank_size,
        ptx_version=max(unit.version for unit in linker.units),
        architecture=max(unit.architecture for unit in linker.units),
    )


def lay_out_parameters(kernel: FunctionDeclaration) -> tuple[Parameter, ...]:
    parameters = []
    end = 0
    for formal in kernel.signature.parameters:
        is_scalar = not formal.dimensions and formal.vector_length == 1
        type_name = formal.type.name if formal.type and is_scalar else ""
        parameters.append(Parameter(align_up(end, formal.align), formal.size, formal.align, type_name))
        end = parameters[-1].offset + formal.size
    if end > limits.VARIABLE_BYTES["param"]:
        raise kernel.source.invalid(
            kernel.line,
            f"the parameters of {quote(kernel.name)} exceed {limits.VARIABLE_BYTES['param']} bytes; "
            "pass a pointer to them instead",
        )
    return tuple(parameters)


def _describe_variable(linker: Linker, variable: VariableDeclaration) -> ModuleVariable:
    data = bytearray(variable.data)
    relocations = []
    for field in variable.address_fields:
        target = _resolve_field(linker, variable, field)
        if isinstance(target, FunctionDeclaration):
            _fill(data, field, linker.function_id(target))
        elif target.space == "const" and not field.generic:
            _fill(data, field, linker.places[target])
        else:
            addend = Type.I64.signed(field.addend)
            relocations.append(
                Relocation(field.offset, linker.names[target], addend, field.size, field.first_byte)
            )
    return ModuleVariable(
        name=linker.names[variable],
        space=Space.GLOBAL if variable.space == "global" else Space.CONSTANT,
        size=variable.size,
        align=variable.align,
        place=linker.places[variable],
        initializer=bytes(data),
        relocations=tuple(relocations),
        managed=variable.managed,
    )


def _resolve_field(
    linker: Linker, variable: VariableDeclaration, field: AddressField
) -> FunctionDeclaration | VariableDeclaration:
    source = linker.symbols[variable].source
    target = linker.resolve(source, field.symbol)
    if target is None or (isinstance(target, VariableDeclaration) and target not in linker.places):
        raise source.invalid(
            variable.line,
            f"the initialiser of {quote(variable.name)} names {quote(field.symbol)}, which is no function, "
            ".global or .const variable; define it, or link the module that does",
        )
    return target


def _fill(data: bytearray, field: AddressField, address: int) -> None:
    content = ((address + field.addend) & Type.I64.all_ones).to_bytes(8, "little")
    data[field.offset : field.offset + field.size] = content[field.first_byte : field.first_byte + field.size]
