"""Writes IR as text, in the syntax of docs/ir.md. It also prints invalid IR, to help find the fault."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from pobi.ir.formats import number_of
from pobi.ir.interface import KernelInterface
from pobi.ir.layout import align_up
from pobi.ir.nodes import NO_ATTRS, Block, Cell, Const, Edge, Function, Instr, Program, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.signatures import implied_types
from pobi.ir.types import Type

PLAIN_NAME = r"[\w$.]+"
FLAGS = ("ftz", "invariant", "aligned", "small")

# These say what the instruction does, so even their defaults are written.
_ALWAYS_SHOWN = ("combine", "special", "service", "fault")
_OPTIONAL = ("rounding", "space", "ordering", "scope", "product", "fragment")


def print_program(program: Program) -> str:
    printer = Printer()
    sections = ["\n".join(printer.declaration(variable) for variable in program.variables)]
    for function in program.functions.values():
        interface = program.interface if function.name == program.interface.name else None
        sections.append(printer.function(function, interface))
    cells = "\n".join(f"cell {name}: {cell.type}" for cell, name in printer.cells.items())
    return "\n\n".join(section for section in (cells, *sections) if section) + "\n"


def print_function(function: Function) -> str:
    return Printer().function(function) + "\n"


def natural_size(type_name: str) -> int | None:
    """The size and alignment that a kernel parameter's type name, such as `u64`, implies."""
    match = re.fullmatch(r"[a-z]+(8|16|32|64|128)", type_name)
    return int(match[1]) // 8 if match else None


class Printer:
    """Gives out names. Values and blocks are numbered afresh in each function."""

    def __init__(self) -> None:
        self.cells: dict[Cell, str] = {}
        self._variables: dict[Variable, str] = {}
        self._values: dict[Value, str] = {}
        self._labels: dict[Block, str] = {}
        self._result_types: list[Type] = []

    def function(self, function: Function, interface: KernelInterface | None = None) -> str:
        self.enter(function)
        lines = [_kernel_header(interface) if interface else self._function_header(function)]
        lines += [f"  {self.declaration(variable)}" for variable in function.locals]
        for block in function.blocks:
            shows_params = block.params and (interface or block is not function.entry)
            params = f"({self._definitions(block.params)})" if shows_params else ""
            lines.append(f"{self.label(block)}{params}:")
            lines += [f"  {self.instr(instr)}" for instr in block.instrs]
        return "\n".join([*lines, "}"])

    def enter(self, function: Function) -> None:
        self._labels = {block: f"b{number}" for number, block in enumerate(function.blocks)}
        self._values = {value: f"%{number}" for number, value in enumerate(_defined_values(function))}
        self._result_types = function.result_types

    def label(self, block: Block) -> str:
        return self._labels.setdefault(block, f"missing{len(self._labels)}")

    def declaration(self, variable: Variable) -> str:
        text = f"{variable.space} {self._variable(variable)} size {variable.size} align {variable.align}"
        place = f" place {variable.place}" if variable.place else ""
        return text + place + (" dynamic" if variable.dynamic else "")

    def instr(self, instr: Instr) -> str:
        results = f"{self._definitions(instr.results)} = " if instr.results else ""
        operands = ", ".join([*self._named_attrs(instr), *self._operands(instr), *self._edges(instr)])
        line = f" !{instr.line}" if instr.line else ""
        return f"{results}{_mnemonic(instr)} {operands}".rstrip() + line

    def _function_header(self, function: Function) -> str:
        params = self._definitions(function.entry.params if function.blocks else [])
        results = f" -> {', '.join(map(str, function.result_types))}" if function.result_types else ""
        return f"function {_symbol(function.name)}({params}){results} {{"

    def _definitions(self, values: Sequence[Value]) -> str:
        return ", ".join(f"{self._value(value)}: {value.type}" for value in values)

    def _named_attrs(self, instr: Instr) -> Iterator[str]:
        if instr.attrs.variable is not None:
            yield self._variable(instr.attrs.variable)
        if instr.attrs.cell is not None:
            yield self.cells.setdefault(instr.attrs.cell, f"${len(self.cells)}")
        if instr.attrs.callee:
            yield _symbol(instr.attrs.callee)

    def _operands(self, instr: Instr) -> list[str]:
        if instr.op is Op.RETURN:
            return self._uses(instr.args, self._result_types)
        shown = [None if isinstance(arg, Const) else arg.type for arg in instr.args]
        results = [result.type for result in instr.results]
        return self._uses(instr.args, implied_types(instr.op, instr.attrs, shown, results))

    def _edges(self, instr: Instr) -> Iterator[str]:
        for edge, case in zip_longest(instr.edges, instr.attrs.cases[: len(instr.edges)]):
            yield self._edge(edge) if case is None else f"{case} => {self._edge(edge)}"

    def _edge(self, edge: Edge) -> str:
        args = ", ".join(self._uses(edge.args, [param.type for param in edge.target.params]))
        return self.label(edge.target) + (f"({args})" if args else "")

    def _uses(self, values: Sequence[Value], implied: Sequence[Type | None]) -> list[str]:
        return [self._value(value, type) for value, type in zip_longest(values, implied[: len(values)])]

    def _value(self, value: Value, implied: Type | None = None) -> str:
        if not isinstance(value, Const):
            return self._values.setdefault(value, f"%missing{len(self._values)}")
        if value.type is Type.PRED:
            return "true" if value.bits else "false"
        return _number(value) if value.type is implied else f"{_number(value)}:{value.type}"

    def _variable(self, variable: Variable) -> str:
        if variable not in self._variables:
            # Inlining copies local variables, so names can clash.
            name = variable.name
            while _symbol(name) in self._variables.values():
                name += f".{len(self._variables)}"
            self._variables[variable] = _symbol(name)
        return self._variables[variable]


def _defined_values(function: Function) -> Iterator[Value]:
    for block in function.blocks:
        yield from block.params
        for instr in block.instrs:
            yield from instr.results


def _symbol(name: str) -> str:
    return "@" + (name if re.fullmatch(PLAIN_NAME, name) else json.dumps(name))


def _mnemonic(instr: Instr) -> str:
    words = [str(instr.op)]
    for name in instr.op.attrs:
        value = getattr(instr.attrs, name)
        if name in _ALWAYS_SHOWN or (name in _OPTIONAL and value != getattr(NO_ATTRS, name)):
            words.append(str(value))
    return ".".join(words + [flag for flag in FLAGS if getattr(instr.attrs, flag)])


def _number(constant: Const) -> str:
    if not constant.type.is_float:
        return str(constant.signed) if abs(constant.signed) < 1 << 20 else hex(constant.bits)
    number = number_of(constant)
    if math.isnan(number):
        return hex(constant.bits)
    # Nine digits settle any f32.
    return repr(number if constant.type is Type.F64 else float(f"{number:.9g}"))


def _kernel_header(interface: KernelInterface) -> str:
    parameters = []
    end = 0
    for parameter in interface.parameters:
        words = [parameter.type_name] if parameter.type_name else []
        if not natural_size(parameter.type_name) == parameter.size == parameter.align:
            words.append(f"size {parameter.size} align {parameter.align}")
        if parameter.offset != align_up(end, parameter.align):
            words.append(f"at {parameter.offset}")
        parameters.append(" ".join(words))
        end = parameter.offset + parameter.size
    text = f"kernel {_symbol(interface.name)}({', '.join(parameters)})"
    if interface.max_threads is not None:
        text += f" max_threads {interface.max_threads}"
    if interface.required_block is not None:
        text += f" required_block {' '.join(map(str, interface.required_block))}"
    return text + " {"
