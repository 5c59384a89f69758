"""The functions that NVIDIA's driver supplies to PTX, mostly as requests to our runtime."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.types import Fault, Service, Space, Special, Type
from pobi.ptx.lowering.emitter import Emitter

# Each function's service, if it needs one, and its number of parameters.
SYSTEM_CALLS: dict[str, tuple[Service | None, int]] = {
    "vprintf": (Service.PRINTF, 2),
    "__assertfail": (Service.ASSERT, 5),
    "malloc": (Service.MALLOC, 1),
    "free": (Service.FREE, 1),
    "cudaGraphSetConditional": (None, 2),
}
_THREAD_POSITION = [Special(f"{level}_{axis}") for level in ("block", "thread") for axis in "xyz"]


def emit_system_call(
    code: Emitter, name: str, arguments: list[Value], result_types: list[Type]
) -> list[Value]:
    service, count = SYSTEM_CALLS[name]
    types = [argument.type for argument in arguments] + result_types
    if len(arguments) != count or len(result_types) > 1 or Type.PRED in types:
        raise InvalidPtxError(f"`{name}` is wrongly declared; give it {count} scalar parameters")
    if service is None:
        return _set_conditional(code, arguments, result_types)
    if service is Service.ASSERT:
        # The fifth argument is the size of a character, which is always 1.
        arguments = arguments[:4] + [code.special(special) for special in _THREAD_POSITION]
    widened = [code.resize(argument, Type.I64) for argument in arguments]
    result = code.emit(Op.SERVICE, widened, [Type.I64], Attrs(service=service)).result
    if service is Service.ASSERT:
        code.end_block(Op.TRAP, fault=Fault.ASSERT)
    return [code.resize(result, type) for type in result_types]


def _set_conditional(code: Emitter, arguments: list[Value], result_types: list[Type]) -> list[Value]:
    """A conditional node's handle is the address of the word that steers it."""
    if [argument.type for argument in arguments] != [Type.I64, Type.I32] or result_types:
        raise InvalidPtxError(
            "`cudaGraphSetConditional` is wrongly declared; give it a .b64 and a .b32, and no result"
        )
    code.emit(Op.STORE, arguments, [], Attrs(space=Space.GLOBAL))
    return []
