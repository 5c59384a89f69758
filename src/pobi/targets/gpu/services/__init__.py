"""Turns requests for the runtime's services into calls of functions that run on the device."""

from collections.abc import Callable

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Function, Program, Value
from pobi.ir.ops import Op
from pobi.ir.types import Service, Type
from pobi.targets.gpu.abi import ImageFlags
from pobi.targets.gpu.services import heap, messages

_Body = Callable[[Builder, list[Value]], Value]
_SERVICES: dict[Service, tuple[_Body, ImageFlags]] = {
    Service.PRINTF: (messages.printf, ImageFlags.PRINTS),
    Service.ASSERT: (messages.report_assertion, ImageFlags.PRINTS),
    Service.MALLOC: (heap.malloc, ImageFlags.ALLOCATES),
    Service.FREE: (heap.free, ImageFlags.ALLOCATES),
}


def run(program: Program) -> ImageFlags:
    """Gives what the launch must supply."""
    flags = ImageFlags(0)
    requests = [i for each in program.functions.values() for i in each.instructions() if i.op is Op.SERVICE]
    for request in requests:
        body, needs = _SERVICES[request.attrs.service]
        name = f"service.{request.attrs.service}"
        if name not in program.functions:
            program.functions[name] = _define(name, body, len(request.args))
        request.op, request.attrs = Op.CALL, Attrs(callee=name)
        flags |= needs
    return flags


def _define(name: str, body: _Body, parameter_count: int) -> Function:
    function = Function(name, [Type.I64])
    code = Builder(function, function.add_block(*[Type.I64] * parameter_count))
    result = body(code, list(function.entry.params))
    code.emit(Op.RETURN, [result])
    return function
