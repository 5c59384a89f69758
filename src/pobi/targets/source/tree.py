"""A function as nested statements, in no particular language."""

from __future__ import annotations

from dataclasses import dataclass, field

from pobi.ir.nodes import Block, Instr, Value


@dataclass(eq=False)
class Assign:
    """Gives a block's parameters their values, all at once."""

    params: list[Value]
    args: list[Value]


@dataclass(eq=False)
class Mark:
    """Raises the flag that says the thread is on its way to a block."""

    target: Block


@dataclass(eq=False)
class If:
    """The condition is a predicate, or else whether any of these blocks' flags is raised."""

    condition: Value | list[Block]
    then: list[Statement]
    otherwise: list[Statement] = field(default_factory=list)
    negated: bool = False


@dataclass(eq=False)
class Switch:
    """The last arm is the default. No arm falls into the next, or has a `Break` outside a loop of its own."""

    value: Value
    cases: list[list[int]]
    arms: list[list[Statement]]


@dataclass(eq=False)
class Repeat:
    body: list[Statement]


class Break:
    pass


class Return:
    pass


Statement = Instr | Assign | Mark | If | Switch | Repeat | Break | Return


def bodies(statement: Statement) -> list[list[Statement]]:
    match statement:
        case If():
            return [statement.then, statement.otherwise]
        case Switch():
            return statement.arms
        case Repeat():
            return [statement.body]
    return []
