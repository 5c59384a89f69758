"""Decides which values need a variable, and where each variable is declared."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pobi.ir.nodes import Block, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.targets.source.tree import Assign, If, Mark, Statement, Switch, bodies

# A block stands for its flag.
Local = Value | Block

_MAX_EXPRESSION_DEPTH = 4


def values_written_in_place(function: Function) -> set[Value]:
    """Pure values with one use, in their own block. Their expressions stand where they are used."""
    uses = Counter(value for instr in function.instructions() for value in instr.uses())
    in_place = set()
    for block in function.blocks:
        depths: dict[Value, int] = {}
        for instr in block.instrs:
            # In the arms of `?:`, an expression would become a branch.
            operands = instr.args[:1] if instr.op is Op.SELECT else instr.args
            nested = [arg for arg in operands if arg in depths and uses[arg] == 1]
            in_place.update(nested)
            depth = 1 + max((depths[arg] for arg in nested), default=0)
            if instr.op.is_pure and depth < _MAX_EXPRESSION_DEPTH:
                depths[instr.result] = depth
    return in_place


def declarations(statements: list[Statement]) -> dict[Statement, list[Local]]:
    """What to declare just before each statement: in the innermost scope that holds every mention."""
    paths: dict[Local, _Path] = {}
    for local, path in _mentions(statements, ()):
        first = paths.setdefault(local, path)
        shared = min(len(first), len(path))
        while first[shared - 1][0] is not path[shared - 1][0]:
            shared -= 1
        paths[local] = first[:shared]
    before = defaultdict(list)
    for local, path in paths.items():
        before[path[-1][1]].append(local)
    return before


# Each enclosing scope, outermost first, with the statement in it that leads to a mention.
_Path = tuple[tuple[list[Statement], Statement], ...]


def _mentions(statements: list[Statement], outer: _Path) -> Iterator[tuple[Local, _Path]]:
    for statement in statements:
        path = (*outer, (statements, statement))
        for local in _locals_of(statement):
            if not isinstance(local, Const):
                yield local, path
        for body in bodies(statement):
            yield from _mentions(body, path)


def _locals_of(statement: Statement) -> list[Local]:
    match statement:
        case Instr():
            return [*statement.results, *statement.args]
        case Assign():
            return [*statement.params, *statement.args]
        case Mark():
            return [statement.target]
        case If():
            return [statement.condition] if isinstance(statement.condition, Value) else [*statement.condition]
        case Switch():
            return [statement.value]
    return []
