"""Inlines every call that is not recursive, as far as a budget for growth allows."""

from collections import Counter
from collections.abc import Callable
from graphlib import TopologicalSorter

from pobi.ir.builder import Builder
from pobi.ir.edit import copy_blocks, isolate
from pobi.ir.nodes import Block, Edge, Function, Program
from pobi.ir.ops import Op
from pobi.ir.passes import simplify

# A call that stays usually costs the whole kernel its lockstep mode, so the budget is generous.
_GROWTH_BUDGET = 8000
_ALWAYS_INLINED_SIZE = 12


# Gives the line for an instruction's copy, from its own line and the call's.
LineOfCopy = Callable[[int, int], int]


def run(program: Program, line_of_copy: LineOfCopy | None = None) -> bool:
    calls = {name: _callees(function) for name, function in program.functions.items()}
    recursive = recursive_functions(program)
    sites = sum(calls.values(), Counter())
    callees_first = TopologicalSorter(
        {name: [callee for callee in callees if callee not in recursive] for name, callees in calls.items()}
    )
    budget = _GROWTH_BUDGET
    inlined: dict[str, Function] = {}
    for name in callees_first.static_order():
        function = program.functions[name]
        _inline_into(function, inlined, line_of_copy)
        simplify.run(function)
        size = sum(len(block.instrs) for block in function.blocks)
        growth = 0 if size <= _ALWAYS_INLINED_SIZE else size * (sites[name] - 1)
        if function is not program.kernel and name not in recursive and growth <= budget:
            budget -= max(growth, 0)
            inlined[name] = function
    used = {program.kernel.name} | _reached_from(program.kernel.name, _call_graph(program))
    program.functions = {name: function for name, function in program.functions.items() if name in used}
    return bool(inlined)


def recursive_functions(program: Program) -> set[str]:
    graph = _call_graph(program)
    return {name for name in graph if name in _reached_from(name, graph)}


def _callees(function: Function) -> Counter[str]:
    return Counter(instr.attrs.callee for instr in function.instructions() if instr.op is Op.CALL)


def _call_graph(program: Program) -> dict[str, set[str]]:
    return {name: set(_callees(function)) for name, function in program.functions.items()}


def _reached_from(caller: str, graph: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    frontier = graph[caller]
    while frontier:
        reached |= frontier
        frontier = {callee for name in frontier for callee in graph[name]} - reached
    return reached


def _inline_into(caller: Function, callees: dict[str, Function], line_of_copy: LineOfCopy | None) -> None:
    for block in isolate(caller, lambda instr: instr.op is Op.CALL and instr.attrs.callee in callees):
        call, *rest = block.instrs
        callee = callees[call.attrs.callee]
        continuation = Block(call.results, rest)
        for result in call.results:
            result.instr = None
        body = _copy_body(callee, continuation)
        if line_of_copy is not None:
            for instr in (instr for copy in body for instr in copy.instrs):
                instr.line = line_of_copy(instr.line, call.line)
        block.instrs = []
        Builder(caller, block).jump(body[0], *call.args)
        caller.blocks += [*body, continuation]
        # Copies of one function are never active together, so they can share its variables.
        caller.locals += [variable for variable in callee.locals if variable not in caller.locals]


def _copy_body(function: Function, continuation: Block) -> list[Block]:
    body = copy_blocks(function.blocks)
    for end in (block.terminator for block in body if block.terminator.op is Op.RETURN):
        end.op, end.edges, end.args = Op.JUMP, [Edge(continuation, end.args)], []
    return body
