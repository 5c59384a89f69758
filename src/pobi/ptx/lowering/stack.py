"""`alloca`, `stacksave` and `stackrestore` (PTX ISA 9.7.17)."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Variable
from pobi.ir.ops import Op
from pobi.ir.types import Space, Type
from pobi.ptx import limits
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.syntax import Instruction

_LEAST_ALIGNMENT = 8
_FRAME_ALIGNMENT = 16  # every target gives a thread's local memory this much
# No thread has this much room, and taking it from a 32-bit stack pointer cannot wrap back into range.
_TOO_LARGE = 1 << 31


def enter_frame(code: Emitter) -> None:
    """What a function allocates is freed when it returns."""
    if code.declaration.is_kernel:
        return
    instructions = (statement for statement in code.body.statements if isinstance(statement, Instruction))
    if any(instruction.opcode.startswith("alloca") for instruction in instructions):
        code.stack_on_entry = code.op(Op.GET_STACK)


def leave_frame(code: Emitter) -> None:
    if code.stack_on_entry is not None:
        code.emit(Op.SET_STACK, [code.stack_on_entry])


@lowers("alloca", "u32 u64", pure=False)
def allocate(code: Emitter, form: Form) -> None:
    d, size, *rest = form.operands(2, 3)
    align = rest[0] if rest else _LEAST_ALIGNMENT
    # LLVM writes 0 for the default.
    if not isinstance(align, int) or align.bit_count() > 1 or not 0 <= align <= limits.ALIGNMENT:
        raise InvalidPtxError(f"its alignment does not fit; give a power of two, up to {limits.ALIGNMENT}")
    if align > _FRAME_ALIGNMENT:
        # An empty variable aligns all of the thread's memory, and so the generic form of the address.
        code.function.locals.append(Variable(f"alloca.{len(code.function.locals)}", Space.LOCAL, 0, align))
    wanted = code.resize(code.op(Op.UMIN, code.read(size, form.type.element), _TOO_LARGE), Type.I32)
    lowered = code.op(Op.SUB, code.op(Op.GET_STACK), wanted)
    pointer = code.op(Op.AND, lowered, -max(align, _LEAST_ALIGNMENT))
    code.emit(Op.SET_STACK, [pointer])
    code.write(d, code.resize(pointer, form.type.element))


@lowers("stacksave", "u32 u64")
def save(code: Emitter, form: Form) -> None:
    [d] = form.operands(1)
    code.write(d, code.resize(code.op(Op.GET_STACK), form.type.element))


@lowers("stackrestore", "u32 u64", pure=False)
def restore(code: Emitter, form: Form) -> None:
    [a] = form.operands(1)
    code.emit(Op.SET_STACK, [code.resize(code.read(a, form.type.element), Type.I32)])
