"""A cubin, in the place of a module of PTX. Each kernel is lifted when it is first asked for."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from pobi.containers.code import damaged
from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.interface import KernelInterface, ModuleIndex, Parameter
from pobi.ir.lines import offset_of_line
from pobi.ir.nodes import Program
from pobi.ir.passes import join_pairs, simplify
from pobi.ir.types import Space
from pobi.ptx import Location, PtxModule
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.syntax import FunctionDeclaration
from pobi.sass.cubin import Cubin
from pobi.sass.encoding import distinct_words
from pobi.sass.lifting.kernel import Lifted, lift
from pobi.sass.machine_kernel import TABLES, LiftingError, MachineKernel
from pobi.sass.text import Text
from pobi.sass.variables import Variables

_PTX_VERSION = (8, 7)
_MOST_PARAMETER_BYTES = 32764
_KERNEL_NAME = re.compile(r"[A-Za-z][\w$]*|[_$][\w$]+", re.ASCII)
_PTX_ERROR = re.compile(r"PTX line ([0-9]+): ([^;]*)")
_KEPT = 8  # lifted kernels


class SassModule(PtxModule):
    def __init__(self, data: bytes, origin: str) -> None:
        self._file = file = Cubin(memoryview(data), origin)
        if file.architecture not in TABLES:
            raise UnsupportedError(f"{origin} is code for sm_{file.architecture}, which pobi cannot lift.")
        if file.is_unlinked:
            raise UnsupportedError(
                f"{origin} is relocatable machine code. Link it first, or rebuild it with PTX."
            )
        self.size, self._text = len(data), Text(file)
        self._variables = Variables(file, self._text)
        self._known_words: set[int] = set()
        self.interfaces = {name: self._interface(name) for name in file.kernels}
        self.index = ModuleIndex(
            tuple(self.interfaces.values()),
            tuple(self._variables.by_name.values()),
            self._variables.bank_size,
            _PTX_VERSION,
            file.architecture,
        )
        self._parsed = lru_cache(_KEPT)(self._parse)

    def translate(self, kernel_name: str, emitter: type[Emitter] = Emitter) -> Program:
        lifted, module = self._parsed(kernel_name)
        try:
            program = module.translate(kernel_name, emitter)
        except (InvalidPtxError, UnsupportedError) as error:
            raise self._explained(error, kernel_name, lifted) from None
        program.interface = self.interfaces[kernel_name]
        self._describe_variables(program)
        _renumber_parameters(program)
        simplify.run(program.kernel)
        if join_pairs.run(program.kernel):
            simplify.run(program.kernel)
        for instr in program.kernel.instructions():
            instr.line = lifted.lines[instr.line - 1]
        _drop_unused_variables(program)
        return program

    def _describe_variables(self, program: Program) -> None:
        labelled = {self._variables.label(name): each for name, each in self._variables.by_name.items()}
        for variable in program.variables:
            variable.is_bounded = variable.space is Space.GLOBAL
            if variable.space is not Space.SHARED:
                variable.name, variable.place = labelled[variable.name].name, labelled[variable.name].place

    def declaration(self, function_name: str) -> FunctionDeclaration:
        return self._parsed(function_name)[1].declaration(function_name)

    def locate(self, line: int) -> Location:
        return Location(0, line, ())

    def check(self) -> None:
        """A kernel is decoded only when it is used."""

    def listing(self, kernel_name: str) -> Iterator[str]:
        return self._kernel(kernel_name).listing()

    def decode(self, kernel_name: str) -> None:
        """Raises LiftingError unless each encoding in the kernel's section is known. This is quick."""
        kernel, code = self._kernel(kernel_name), self._file.contents(self._file.kernels[kernel_name].section)
        for offset, word in distinct_words(code, self._known_words):
            kernel.at(offset)
            self._known_words.add(word)

    def lifted_text(self, kernel_name: str) -> str:
        return self._parsed(kernel_name)[0].text

    def lifted_lines(self, kernel_name: str) -> list[int]:
        return self._parsed(kernel_name)[0].lines

    def _kernel(self, name: str) -> MachineKernel:
        if name not in self.interfaces:
            raise InvalidPtxError(f"{self._file.origin} has no kernel {name!r}")
        return MachineKernel(self._file, self._text, name)

    def _parse(self, name: str) -> tuple[Lifted, PtxModule]:
        lifted = lift(self._kernel(name), self.interfaces[name], self._variables)
        return lifted, PtxModule([lifted.text])

    def _explained(self, error: Exception, name: str, lifted: Lifted) -> LiftingError:
        """For a mix of modifiers that PTX has no instruction for. Users never see the text or its lines."""
        found = _PTX_ERROR.search(str(error))
        address = offset_of_line(lifted.lines[int(found[1]) - 1]) if found else 0
        kernel, cause = self._kernel(name), found[2] if found else str(error)
        return kernel.error(address, kernel.at(address).name, f"pobi cannot lift this form ({cause})")

    def _interface(self, name: str) -> KernelInterface:
        signature = self._file.signature(name)
        parameters = _lay_out(signature.parameters)
        if parameters is None or not _KERNEL_NAME.fullmatch(name):
            raise damaged(self._file.origin, "a kernel's name or parameters make no sense")
        return KernelInterface(name, parameters, signature.max_threads, signature.required_block)


def _renumber_parameters(program: Program) -> None:
    """The decompiler has a variable for each parameter, whose number must not count the padding."""
    for variable in (instr.attrs.variable for instr in program.kernel.instructions()):
        if variable and variable.space is Space.PARAM:
            variable.place = int(variable.name.removeprefix("parameter"))


def _drop_unused_variables(program: Program) -> None:
    """Static shared memory stays, since the dynamic part is found by its size."""
    used = {instr.attrs.variable for instr in program.kernel.instructions()}
    used |= {each for each in program.variables if each.space is Space.SHARED and not each.dynamic}
    program.variables = [each for each in program.variables if each in used]


def _lay_out(places: Sequence[tuple[int, int]]) -> tuple[Parameter, ...] | None:
    """A cubin has no types. What could be a scalar is taken for an unsigned one."""
    parameters, end = [], 0
    for offset, size in places:
        if offset < end or not 0 < size <= _MOST_PARAMETER_BYTES - offset:
            return None
        align = math.gcd(offset, size, 8)
        parameters.append(Parameter(offset, size, align, f"u{8 * size}" if align == size else ""))
        end = offset + size
    return tuple(parameters)
