"""Turns a control-flow graph into choices and loops, with no goto and no copied code.

A block that one edge leads to is nested where that edge is taken. Any other *follows* the code of its
dominator, or the loop that it lies outside of. Threads get there by falling out of the statements between,
so after each statement some targets are *pending*. Where more than one is, flags tell them apart:

        A                   A
       / \\                  if (a) { B; if (b) to_C = true; } else to_C = true;
      B - C                 if (to_C) C;
       \\ /                  D
        D

Each block appears once, so threads that part meet again at the first block that they share.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pobi.errors import UnsupportedError
from pobi.ir.cfg import Dominators
from pobi.ir.lockstep.schedule import block_order, retires
from pobi.ir.loops import Loop, find_loops, innermost_loops
from pobi.ir.nodes import Block, Edge, Function, Instr
from pobi.ir.ops import Op
from pobi.targets.source.tree import Assign, Break, If, Mark, Repeat, Return, Statement, Switch, bodies

# Compilers stop at 256 open brackets. Past the first depth only loops nest, and other blocks follow.
_FLAT_DEPTH = 40
_MAX_DEPTH = 200

# An ordered set, so that the same function always gives the same text.
_Targets = dict[Block, None]


class _Place(NamedTuple):
    depth: int = 0
    loop: Loop | None = None
    can_break: bool = False

    def deeper(self) -> "_Place":
        return self._replace(depth=self.depth + 1)

    def breaks_to(self, target: Block) -> bool:
        return self.can_break and self.loop is not None and target not in self.loop.blocks


class _Piece(NamedTuple):
    statements: list[Statement]
    pending: _Targets


def structure(function: Function) -> list[Statement]:
    """The function must be reducible, and end only in `exit`."""
    return _Structurer(function).run()


class _Structurer:
    def __init__(self, function: Function) -> None:
        self._function = function
        dominators = Dominators(function.entry)
        loops = find_loops(dominators)
        self._loop_at = {loop.header: loop for loop in loops}
        self._edges_to = Counter(target for block in dominators.order for target in block.successors)
        self._inside: dict[Block, list[Block]] = {block: [] for block in dominators.order}
        self._after: dict[Block, list[Block]] = {header: [] for header in self._loop_at}
        loop_of = innermost_loops(loops)
        for block in block_order(function)[1:]:
            parent = dominators.parent[block]
            siblings, loop = self._inside[parent], loop_of.get(parent)
            while loop is not None and block not in loop.blocks:
                siblings, loop = self._after[loop.header], loop.parent
            if block.instrs[0].op is not Op.EXIT:
                siblings.append(block)
        self._size = dict.fromkeys(dominators.order, 1)
        for block in reversed(dominators.order[1:]):
            self._size[dominators.parent[block]] += self._size[block]
        self._broken_to: dict[Loop | None, _Targets] = {loop: {} for loop in loops}
        self._flagged: set[Block] = set()

    def run(self) -> list[Statement]:
        statements = self._sequence(self._function.entry, _Place()).statements
        self._tidy(statements)
        return statements[:-1] if isinstance(statements[-1], Return) else statements

    def _sequence(self, first: Block, place: _Place) -> _Piece:
        """The code of a block and of all that follow it."""
        statements: list[Statement] = []
        pending = {first: None}
        waiting = [first]
        while waiting:
            block = waiting.pop()
            del pending[block]
            followers: list[Block] = []
            if not pending:
                piece = self._block(block, place, followers)
            elif place.depth < _FLAT_DEPTH:
                piece = self._guarded(block, self._sequence(block, place.deeper()))
            else:
                piece = self._guarded(block, self._block(block, place.deeper(), followers))
            statements += piece.statements
            pending |= piece.pending
            waiting += reversed(followers)
        return _Piece(statements, pending)

    def _guarded(self, block: Block, piece: _Piece) -> _Piece:
        return _Piece([self._if_heading_for([block], piece.statements)], piece.pending)

    def _if_heading_for(self, targets: list[Block], then: list[Statement]) -> If:
        self._flagged.update(targets)
        return If(targets, then)

    def _block(self, block: Block, place: _Place, followers: list[Block]) -> _Piece:
        """Adds to `followers` the blocks that the caller must put after this one."""
        loop = self._loop_at.get(block)
        if loop is not None and loop is not place.loop:
            followers += self._after[block]
            return self._loop(loop, place)
        unplaced = dict.fromkeys(self._inside[block])
        ending = self._terminator(block.terminator, place, unplaced)
        followers += unplaced
        return _Piece([*block.instrs[:-1], *ending.statements], ending.pending)

    def _loop(self, loop: Loop, place: _Place) -> _Piece:
        if place.depth > _MAX_DEPTH:
            raise UnsupportedError(
                f"kernel {self._function.name}: its loops are nested too deeply to be printed as source"
            )
        body = self._sequence(loop.header, _Place(place.depth + 1, loop, can_break=True))
        return self._passing_on_breaks(Repeat(body.statements), self._broken_to[loop], place)

    def _passing_on_breaks(self, statement: Statement, pending: _Targets, place: _Place) -> _Piece:
        """After a loop or a switch, which a `break` inside could not get past."""
        outside = [target for target in pending if place.breaks_to(target)]
        if not outside:
            return _Piece([statement], pending)
        staying = {target: None for target in pending if not place.breaks_to(target)}
        leave = self._break(outside, place)
        return _Piece([statement, self._if_heading_for(outside, [leave]) if staying else leave], staying)

    def _break(self, targets: Iterable[Block], place: _Place) -> Break:
        self._broken_to[place.loop] |= dict.fromkeys(targets)
        return Break()

    def _terminator(self, instr: Instr, place: _Place, unplaced: _Targets) -> _Piece:
        match instr.op:
            case Op.JUMP:
                return self._depart(instr.edges[0], place)
            case Op.BRANCH:
                return self._branch(instr, place, unplaced)
            case Op.SWITCH:
                return self._switch(instr, place, unplaced)
        assert instr.op is Op.EXIT, f"{instr.op} has no structured form"
        return _Piece([Return()], {})

    def _branch(self, instr: Instr, place: _Place, unplaced: _Targets) -> _Piece:
        """The shorter arm comes first. If no thread falls out of it, the other needs no nesting."""
        short, long = sorted(instr.edges, key=lambda edge: self._arm_size(edge, unplaced))
        first = self._arm(short, place.deeper(), unplaced)
        choice = If(instr.args[0], first.statements, negated=short is instr.edges[1])
        if not first.pending:
            rest = self._depart(long, place)
            return _Piece([choice, *rest.statements], rest.pending)
        second = self._arm(long, place.deeper(), unplaced)
        choice.otherwise = second.statements
        return _Piece([choice], first.pending | second.pending)

    def _arm_size(self, edge: Edge, unplaced: _Targets) -> int:
        if edge.target not in unplaced:
            return 0
        return self._size[edge.target] if self._edges_to[edge.target] == 1 else 1

    def _switch(self, instr: Instr, place: _Place, unplaced: _Targets) -> _Piece:
        inner = place.deeper()._replace(can_break=False)
        groups: dict[tuple[object, ...], tuple[Edge, list[int]]] = {}
        for case, edge in zip(instr.attrs.cases, instr.edges, strict=False):
            groups.setdefault((edge.target, *edge.args), (edge, []))[1].append(case)
        edges = [*(edge for edge, _ in groups.values()), instr.edges[-1]]
        arms = [self._arm(edge, inner, unplaced) for edge in edges]
        switch = Switch(
            instr.args[0], [cases for _, cases in groups.values()], [arm.statements for arm in arms]
        )
        pending = {target: None for arm in arms for target in arm.pending}
        return self._passing_on_breaks(switch, pending, place)

    def _arm(self, edge: Edge, place: _Place, unplaced: _Targets) -> _Piece:
        departure, target = self._depart(edge, place), edge.target
        if target not in unplaced or self._edges_to[target] > 1 or place.depth >= _FLAT_DEPTH:
            return departure
        del unplaced[target]
        nested = self._sequence(target, place)
        return _Piece(departure.statements + nested.statements, nested.pending)

    def _depart(self, edge: Edge, place: _Place) -> _Piece:
        if retires(edge):
            return _Piece([Return()], {})
        moves = [pair for pair in zip(edge.target.params, edge.args, strict=True) if pair[0] is not pair[1]]
        statements: list[Statement] = []
        if moves:
            statements.append(Assign([param for param, _ in moves], [arg for _, arg in moves]))
        if place.loop is None or edge.target is not place.loop.header:
            statements.append(Mark(edge.target))
        if place.breaks_to(edge.target):
            return _Piece([*statements, self._break([edge.target], place)], {})
        return _Piece(statements, {edge.target: None})

    def _tidy(self, statements: list[Statement]) -> None:
        """Drop the flags that nothing tests, and the empty arms that this leaves."""
        statements[:] = [
            each for each in statements if not isinstance(each, Mark) or each.target in self._flagged
        ]
        for statement in statements:
            for body in bodies(statement):
                self._tidy(body)
            if isinstance(statement, If) and not statement.then:
                statement.then, statement.otherwise = statement.otherwise, []
                statement.negated = not statement.negated
