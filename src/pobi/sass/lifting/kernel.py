"""Writes one kernel, and what it needs declared, as a module of PTX."""

from dataclasses import dataclass

from pobi.ir.interface import KernelInterface, Parameter
from pobi.ir.lines import line_of_offset
from pobi.sass.instruction import File, Instruction, Register
from pobi.sass.lifting import divisions, lockstep, reunions, system_calls
from pobi.sass.lifting.banks import Banks
from pobi.sass.lifting.emitter import RULES, TRUE, Emitter, NotLiftedError
from pobi.sass.lifting.flow import JUMPS, Flow, Point, Step
from pobi.sass.lifting.memory import SHARED, STACK
from pobi.sass.lifting.warps import CONVERGENCE_DECLARATION, reunite, threads_to_meet
from pobi.sass.machine_kernel import MachineKernel
from pobi.sass.variables import Variables

# The newest target that has every instruction which the rules write.
HEADER = ".version 8.7 .target sm_89 .address_size 64"

_STACK_POINTER = Register(File.GENERAL, 1)
_STACK_ALIGNMENT, _OPEN_STACK_ALIGNMENT = 16, 256
# A kernel that recurses or calls alloca gets this, whatever limit the program sets. Past it, a launch traps.
_OPEN_STACK_SIZE = 16 << 10
_STACK_CHECK = f"setp.lt.s32 %overflows, %r1, {STACK}; @%overflows trap;"


@dataclass(frozen=True)
class Lifted:
    text: str
    lines: list[int]  # for each line of the text, what the IR has in its place


def lift(kernel: MachineKernel, interface: KernelInterface, variables: Variables) -> Lifted:
    return _Lifter(kernel, variables).run(interface)


class _Lifter:
    def __init__(self, kernel: MachineKernel, variables: Variables) -> None:
        self._kernel, self._variables = kernel, variables
        self._flow = Flow(kernel)
        is_open = self._flow.shares_routines or not kernel.is_stack_bounded
        self._stack_may_overflow = is_open or any(
            _allocates(each.instruction) for each in self._flow.steps.values()
        )
        kernel.stack_size += _OPEN_STACK_SIZE * self._stack_may_overflow
        self._stack_alignment = _OPEN_STACK_ALIGNMENT if self._stack_may_overflow else _STACK_ALIGNMENT
        kernel.stack_size += -kernel.stack_size % self._stack_alignment
        self._code = Emitter()
        self._code.banks = Banks(self._code, kernel, variables)
        self._labels = {point: f"$L{number}" for number, point in enumerate(sorted(self._flow.targets))}
        self._volatile = lockstep.volatile_accesses(self._flow)
        self._fused = lockstep.fused_meetings(self._flow)
        self._reunions = reunions.needed_reunions(self._flow, self._volatile, set(self._fused.values()))
        self._masks: dict[Point, str] = {}

    def run(self, interface: KernelInterface) -> Lifted:
        lines = [self._line(point, step) for point, step in self._flow.steps.items()]
        declared = [
            *map(self._variables.declaration, self._code.banks.used),
            *map(system_calls.prototype, self._code.banks.system_calls),
        ]
        head = " ".join([HEADER, *declared, self._shared_memory(), _entry(interface), "{", self._prologue()])
        places = [0, *(line_of_offset(point.offset) for point in self._flow.steps), 0]
        return Lifted("\n".join([head, *lines, "}\n"]), places)

    def _shared_memory(self) -> str:
        """Addresses count from the start of the static part, and the dynamic part follows that."""
        size = self._kernel.shared_size
        static = f".shared .align 1024 .b8 shared_memory[{size}];"
        return static if size else ".extern .shared .align 1024 .b8 shared_memory[];"

    def _prologue(self) -> str:
        size = self._kernel.stack_size
        stack = f".local .align {self._stack_alignment} .b8 stack_memory[{size}];" if size else ""
        registers = (
            f".reg .b32 {SHARED}, {STACK}, %counted; .reg .pred %agreed, %overflows; {divisions.DECLARATIONS}"
        )
        starts = f"mov.u32 {SHARED}, shared_memory; mov.u32 {STACK}, {'stack_memory' if size else 0};"
        return " ".join([stack, registers, CONVERGENCE_DECLARATION, self._code.declarations(), starts])

    def _line(self, point: Point, step: Step) -> str:
        code = self._code
        if point in self._labels:
            code.forget()
            code.raw(f"{self._labels[point]}:")
        code.is_volatile, code.mask = point in self._volatile, self._masks.get(point, "")
        try:
            code.begin(step.instruction)
            self._lift(point, step)
            line = code.end()
        except NotLiftedError as error:
            raise self._kernel.error(
                point.offset, step.instruction.name, f"it has {error}, which pobi cannot lift"
            ) from None
        return (
            f"{line} {_STACK_CHECK}" if self._stack_may_overflow and _moves_stack(step.instruction) else line
        )

    def _lift(self, point: Point, step: Step) -> None:
        code, name = self._code, step.instruction.name
        if point in self._fused:
            self._masks[self._fused[point]] = threads_to_meet(code)
        elif point in self._reunions:
            reunite(code)
        elif step.division:
            step.division.write(code)
        elif name == "CALL.ABS":
            self._absolute_call(step)
        elif name in RULES:
            RULES[name](code)
        elif name in JUMPS:
            self._leave(step)
        else:
            raise NotLiftedError("no rule")

    def _leave(self, step: Step) -> None:
        code, instruction = self._code, step.instruction
        condition = code.truth("r") if "r" in instruction.operands else TRUE
        if instruction.name == "EXIT":
            code.effect("exit", condition)
        elif step.jump and not step.goes_on:
            code.emit(f"bra {self._labels[step.jump]}")
        elif step.jump:
            code.effect(f"bra {self._labels[step.jump]}", condition)
        elif instruction.name != "BRA":
            self._choose(step, condition)

    def _choose(self, step: Step, condition: str) -> None:
        """Anywhere else is a trap."""
        code = self._code
        if step.choices:
            self._jump_by(
                code.op("add.s32", code.word("a"), step.instruction.number("target")), step, condition
            )
        code.effect("trap", condition)

    def _jump_by(self, address: str, step: Step, condition: str) -> None:
        code = self._code
        for choice, point in step.choices.items():
            is_chosen = code.test("setp.eq.s32", address, choice)
            code.effect(f"bra {self._labels[point]}", code.both(condition, is_chosen))

    def _absolute_call(self, step: Step) -> None:
        code = self._code
        address, condition = code.word("a" if "a" in step.instruction.operands else "target"), code.truth("r")
        self._jump_by(address, step, condition)
        system_calls.call(code, address, condition)


def _moves_stack(instruction: Instruction) -> bool:
    return "d" in instruction.operands and instruction.operands["d"].value == _STACK_POINTER


def _allocates(instruction: Instruction) -> bool:
    """Whether it moves the stack by an amount that is known only at run time."""
    sources = [instruction.operands[role].value for role in "abc" if role in instruction.operands]
    registers = {each for each in sources if isinstance(each, Register) and each.number is not None}
    return _moves_stack(instruction) and (instruction.name == "LOP3" or bool(registers - {_STACK_POINTER}))


def _entry(interface: KernelInterface) -> str:
    parameters, end = [], 0
    for number, parameter in enumerate(interface.parameters):
        if parameter.offset > end:
            parameters.append(f".param .align 1 .b8 padding{number}[{parameter.offset - end}]")
        parameters.append(_parameter(number, parameter))
        end = parameter.offset + parameter.size
    return f".visible .entry {interface.name}({', '.join(parameters)})"


def _parameter(number: int, parameter: Parameter) -> str:
    if parameter.type_name:
        return f".param .{parameter.type_name} parameter{number}"
    return f".param .align {parameter.align} .b8 parameter{number}[{parameter.size}]"
