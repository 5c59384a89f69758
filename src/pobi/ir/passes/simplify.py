"""Folds constants and branches, merges equal values and chains of blocks, and drops what is unused.

A target's own optimiser does far more. This pass exists so that our analyses see plain code.
"""

from collections.abc import Hashable

from pobi.ir.cfg import Dominators, closure, incoming_edges, reverse_postorder
from pobi.ir.edit import is_movable, is_removable
from pobi.ir.nodes import NO_ATTRS, Block, Const, Edge, Function, Instr, Value, resolve
from pobi.ir.ops import Op
from pobi.ir.passes.fold import fold


def run(function: Function) -> bool:
    return fold_constants(function) | remove_dead_code(function)


def fold_constants(function: Function) -> bool:
    """Drops the blocks that cannot be reached, but leaves unused loads in the others."""
    changed = _tidy_graph(function) | _fold_values(function)
    while _tidy_graph(function):
        changed = True
        _fold_values(function)
    return changed


def _tidy_graph(function: Function) -> bool:
    changed = False
    for block in function.blocks:
        changed |= _fold_branch(block.terminator)
    function.blocks = reverse_postorder(function.entry)
    return changed | _remove_trivial_params(function) | _merge_chains(function)


def _fold_values(function: Function) -> bool:
    dominators = Dominators(function.entry)
    replacements: dict[Value, Value] = {}
    available: dict[Hashable, tuple[Block, Instr]] = {}
    for block in dominators.preorder:
        kept = []
        for instr in block.instrs:
            instr.replace(replacements)
            if instr.op.is_pure and (folded := fold(instr)) is not None:
                replacements[instr.result] = folded
                continue
            if is_movable(instr):
                key = (instr.op, instr.attrs, instr.result.type, len(instr.results), *instr.args)
                earlier = available.get(key)
                if earlier and dominators.dominates(earlier[0], block):
                    replacements.update(zip(instr.results, earlier[1].results, strict=True))
                    continue
                available[key] = (block, instr)
            kept.append(instr)
        block.instrs = kept
    return bool(replacements)


def _fold_branch(terminator: Instr) -> bool:
    edge = _only_edge_taken(terminator) if terminator.op in (Op.BRANCH, Op.SWITCH) else None
    if edge is None:
        return False
    terminator.op, terminator.args, terminator.edges, terminator.attrs = Op.JUMP, [], [edge], NO_ATTRS
    return True


def _only_edge_taken(terminator: Instr) -> Edge | None:
    value, edges = terminator.args[0], terminator.edges
    if isinstance(value, Const):
        cases = terminator.attrs.cases if terminator.op is Op.SWITCH else (1,)
        return edges[cases.index(value.bits)] if value.bits in cases else edges[-1]
    if all(edge.target is edges[0].target and edge.args == edges[0].args for edge in edges):
        return edges[0]
    return None


def _remove_trivial_params(function: Function) -> bool:
    """Remove parameters that receive only one value other than themselves."""
    incoming = incoming_edges(function)
    replacements: dict[Value, Value] = {}
    found = True
    while found:
        found = False
        for block in function.blocks[1:]:
            for position, param in enumerate(block.params):
                if param in replacements:
                    continue
                values = {resolve(edge.args[position], replacements) for _, edge in incoming[block]} - {param}
                if len(values) == 1:
                    replacements[param] = values.pop()
                    found = True
    _drop_params(function, set(replacements))
    function.replace(replacements)
    return bool(replacements)


def _drop_params(function: Function, unwanted: set[Value]) -> None:
    for block in function.blocks:
        for edge in block.edges:
            pairs = zip(edge.args, edge.target.params, strict=True)
            edge.args = [arg for arg, param in pairs if param not in unwanted]
    for block in function.blocks:
        block.params = [param for param in block.params if param not in unwanted]


def _merge_chains(function: Function) -> bool:
    """Append a block to its only predecessor if that does nothing but jump to it."""
    incoming = incoming_edges(function)
    merged: set[Block] = set()
    for block in function.blocks:
        while block not in merged and block.terminator.op is Op.JUMP:
            target = block.edges[0].target
            if len(incoming[target]) > 1 or target.params:
                break
            block.instrs[-1:] = target.instrs
            merged.add(target)
    function.blocks = [block for block in function.blocks if block not in merged]
    return bool(merged)


def remove_dead_code(function: Function) -> bool:
    live = _live_values(function)
    dead_params = {param for block in function.blocks[1:] for param in block.params if param not in live}
    _drop_params(function, dead_params)
    changed = bool(dead_params)
    for block in function.blocks:
        kept = [
            instr for instr in block.instrs if not (is_removable(instr) and live.isdisjoint(instr.results))
        ]
        changed |= len(kept) < len(block.instrs)
        block.instrs = kept
    return changed


def _live_values(function: Function) -> set[Value]:
    feeds: dict[Value, list[Value]] = {}
    roots: list[Value] = []
    for instr in function.instructions():
        if not is_removable(instr):
            roots += instr.args
        for edge in instr.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                feeds.setdefault(param, []).append(arg)
    return closure(roots, lambda value: value.instr.args if value.instr else feeds.get(value, ()))
