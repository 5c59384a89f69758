"""Checks the pointers that a kernel hands to the runtime, and gives it the sanitizer's heap."""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.sanitizer.sites import Event, Site, Sites
from pobi.ir.types import Service

_HEAP_EVENTS = {Service.MALLOC: Event.MALLOC, Service.FREE: Event.FREE}
_ASSERTION_TEXTS = (0, 1, 3)


def check_services(kernel: Function, sites: Sites) -> None:
    def rule(builder: Builder, instr: Instr) -> Value | None:
        service, args = instr.attrs.service if instr.op is Op.SERVICE else None, instr.args
        if service in _HEAP_EVENTS:
            return sites.emit(builder, Site(_HEAP_EVENTS[service], instr.line), *args).result
        if service is Service.PRINTF:
            args[0] = sites.emit(builder, Site(Event.PRINTF, instr.line), *args).result
        elif service is Service.ASSERT:
            for position in _ASSERTION_TEXTS:
                args[position] = sites.emit(builder, Site(Event.STRING, instr.line), args[position]).result
        return None

    rewrite(kernel, rule)
