"""Reads the text that the printer writes, and the shorter forms that docs/ir.md allows.

The first sweep declares functions, blocks, variables and every value that is written with its type,
so that these can be used before they appear. The second reads the instructions.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from pobi.errors import PobiError
from pobi.ir.builder import constant
from pobi.ir.fragments import Fragment
from pobi.ir.interface import KernelInterface, Parameter
from pobi.ir.layout import align_up
from pobi.ir.nodes import NO_ATTRS, Attrs, Block, Cell, Const, Edge, Function, Instr, Program, Value, Variable
from pobi.ir.ops import Effect, Op
from pobi.ir.printer import FLAGS, PLAIN_NAME, natural_size
from pobi.ir.products import Product
from pobi.ir.signatures import TYPE_NAMED, implied_types
from pobi.ir.types import Space, Type

T = TypeVar("T")

_NUMBER = r"-?(?:0x[0-9a-fA-F]+|\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)(?![\w.])"
_TOKEN = re.compile(rf'#.*|@"(?:[^"\\]|\\.)*"|->|=>|{_NUMBER}|[%@]?{PLAIN_NAME}|\S')
_OP_NAMED = {str(op): op for op in Op}
_FORM_READERS = {"product": Product.parse, "fragment": Fragment.parse}
_TRUTH = {"false": Const(Type.PRED, 0), "true": Const(Type.PRED, 1)}


class ParseError(PobiError):
    """The text is not IR."""


def parse_program(text: str) -> Program:
    """Parse a kernel with its functions and variables. The result is not verified."""
    parser = _Parser()
    for line in _lines(text):
        parser.declare(line)
    return parser.finish()


class _Line:
    """A cursor over the tokens of one line."""

    def __init__(self, number: int, tokens: list[str]) -> None:
        self.number = number
        self._tokens = tokens
        self._position = 0

    def error(self, message: str) -> ParseError:
        return ParseError(f"line {self.number}: {message}")

    def expected(self, what: str) -> ParseError:
        found = f"'{self.peek()}'" if self.peek() else "the end of the line"
        return self.error(f"expected {what}, found {found}")

    @property
    def last(self) -> str:
        return self._tokens[-1]

    def peek(self, ahead: int = 0) -> str:
        position = self._position + ahead
        return self._tokens[position] if position < len(self._tokens) else ""

    def take(self, pattern: str = ".+", what: str = "more") -> str:
        token = self.peek()
        if not re.fullmatch(pattern, token):
            raise self.expected(what)
        self._position += 1
        return token

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def expect(self, token: str) -> None:
        self.take(re.escape(token), f"'{token}'")

    def end(self) -> None:
        self.take("", "the end of the line")

    def integer(self) -> int:
        return int(self.take(r"-?(0x[0-9a-fA-F]+|[1-9]\d*|0)", "an integer"), 0)

    def setting(self, keyword: str, default: T) -> int | T:
        return self.integer() if self.accept(keyword) else default

    def symbol(self) -> str:
        name = self.take("@.+", "a name that starts with @")[1:]
        try:
            return str(json.loads(name)) if name.startswith('"') else name
        except ValueError:
            raise self.error(f"{name} has a bad escape") from None

    def type(self) -> Type:
        return self.look_up(TYPE_NAMED, self.take(what="a type"), "type")

    def listed(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def parenthesised(self, item: Callable[[], T]) -> list[T]:
        """A list that may be empty, or left out."""
        if not self.accept("("):
            return []
        items = [] if self.peek() == ")" else self.listed(item)
        self.expect(")")
        return items

    def look_up(self, table: Mapping[str, T], name: str, kind: str) -> T:
        if name not in table:
            raise self.error(f"unknown {kind} '{name}'")
        return table[name]

    def define(self, table: dict[str, T], name: str, item: T) -> T:
        if name in table:
            raise self.error(f"'{name}' is defined twice")
        table[name] = item
        return item


def _lines(text: str) -> Iterator[_Line]:
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), start=1):
        tokens = [token for token in _TOKEN.findall(line) if not token.startswith("#")]
        if tokens:
            yield _Line(number, tokens)


class _Statement(NamedTuple):
    """An instruction that has been read as far as its mnemonic."""

    line: _Line
    block: Block
    results: list[str]


@dataclass
class _Body:
    function: Function
    values: dict[str, Value] = field(default_factory=dict)
    untyped: dict[str, int] = field(default_factory=dict)  # results written with no type, and their lines
    blocks: dict[str, Block] = field(default_factory=dict)
    locals: dict[str, Variable] = field(default_factory=dict)
    statements: list[_Statement] = field(default_factory=list)

    def declare(self, line: _Line) -> None:
        if line.last == ":":
            self._declare_block(line)
        elif line.accept("local"):
            variable = _variable(line, Space.LOCAL)
            self.function.locals.append(line.define(self.locals, variable.name, variable))
        else:
            results = line.listed(lambda: self._result(line)) if line.peek().startswith("%") else []
            if results:
                line.expect("=")
            self.statements.append(_Statement(line, self.function.blocks[-1], results))

    def param(self, line: _Line) -> Value:
        name = line.take("%.+", "a value's name")
        line.expect(":")
        return line.define(self.values, name, Value(line.type()))

    def _declare_block(self, line: _Line) -> None:
        names_entry = not self.blocks and not self.statements
        block = self.function.entry if names_entry else self.function.add_block()
        line.define(self.blocks, line.take(PLAIN_NAME, "a label"), block)
        block.params += line.parenthesised(lambda: self.param(line))
        line.expect(":")
        line.end()

    def _result(self, line: _Line) -> str:
        name = line.take("%.+", "a value's name")
        if line.accept(":"):
            line.define(self.values, name, Value(line.type()))
        else:
            line.define(self.untyped, name, line.number)
        return name


class _Parser:
    def __init__(self) -> None:
        self.interface: KernelInterface | None = None
        self.bodies: dict[str, _Body] = {}
        self.variables: dict[str, Variable] = {}
        self.cells: dict[str, Cell] = {}
        self._open: _Body | None = None

    def declare(self, line: _Line) -> None:
        if self._open is None:
            self._declare_outside(line)
        elif line.accept("}"):
            line.end()
            self._open = None
        else:
            self._open.declare(line)

    def finish(self) -> Program:
        if self._open is not None:
            raise ParseError(f"@{self._open.function.name} has no closing brace")
        if self.interface is None:
            raise ParseError("the text has no kernel")
        for body in self.bodies.values():
            for statement in body.statements:
                statement.block.instrs.append(
                    _InstrReader(self, body, statement.line).read(statement.results)
                )
        functions = {name: body.function for name, body in self.bodies.items()}
        return Program(self.interface, functions, list(self.variables.values()))

    def _declare_outside(self, line: _Line) -> None:
        keyword = line.take("kernel|function|cell|global|constant|shared", "a function, variable or cell")
        if keyword == "cell":
            name = line.take(r"\$.+", "a name that starts with $")
            line.expect(":")
            line.define(self.cells, name, Cell(line.type()))
            line.end()
        elif keyword in ("kernel", "function"):
            self._open = self._header(line, keyword == "kernel")
        else:
            variable = _variable(line, Space(keyword))
            line.define(self.variables, variable.name, variable)

    def _header(self, line: _Line, is_kernel: bool) -> _Body:
        function = Function(line.symbol(), blocks=[Block()])
        body = line.define(self.bodies, function.name, _Body(function))
        if not is_kernel:
            function.entry.params = line.parenthesised(lambda: body.param(line))
            function.result_types = line.listed(line.type) if line.accept("->") else []
        elif self.interface is None:
            self.interface = _interface(line, function.name)
        else:
            raise line.error("a program has only one kernel")
        line.expect("{")
        line.end()
        return body


def _variable(line: _Line, space: Space) -> Variable:
    name = line.symbol()
    size, align, place = line.setting("size", 0), line.setting("align", 8), line.setting("place", 0)
    variable = Variable(name, space, size, align, place, dynamic=line.accept("dynamic"))
    line.end()
    return variable


def _interface(line: _Line, name: str) -> KernelInterface:
    end = 0

    def parameter() -> Parameter:
        nonlocal end
        type_name = "" if line.peek() == "size" else line.take(PLAIN_NAME, "a parameter")
        size = line.setting("size", natural_size(type_name))
        if size is None:
            raise line.expected(f"the size of '{type_name}'")
        align = max(1, line.setting("align", size))
        offset = line.setting("at", align_up(end, align))
        end = offset + size
        return Parameter(offset, size, align, type_name)

    parameters = tuple(line.parenthesised(parameter))
    max_threads = line.setting("max_threads", None)
    block = (line.integer(), line.integer(), line.integer()) if line.accept("required_block") else None
    return KernelInterface(name, parameters, max_threads, block)


class _InstrReader:
    """Reads one instruction. A number with no type stays a string until its place settles the type."""

    def __init__(self, parser: _Parser, body: _Body, line: _Line) -> None:
        self._parser = parser
        self._body = body
        self._line = line

    def read(self, results: list[str]) -> Instr:
        line = self._line
        name, *suffixes = line.take(what="an operation").split(".")
        op = line.look_up(_OP_NAMED, name, "operation")
        instr = Instr(op, [], self._attrs(op, suffixes))
        operands = self._operands(instr)
        instr.line = line.setting("!", 0)
        line.end()
        known = [operand.type if isinstance(operand, Value) else None for operand in operands]
        declared = [self._body.values[name].type if name in self._body.values else None for name in results]
        operand_types, result_types = self._implied(instr, known, declared)
        instr.args = self._settle(operands, operand_types)
        for name, type in zip_longest(results, result_types[: len(results)]):
            instr.results.append(self._define(name, type, instr))
        return instr

    def _attrs(self, op: Op, suffixes: list[str]) -> Attrs:
        line = self._line
        flags = set(FLAGS).intersection(op.attrs)
        choices: dict[str, tuple[str, Any]] = {flag: (flag, True) for flag in flags}
        for name in _FORM_READERS.keys() & op.attrs:
            for suffix in suffixes:
                with suppress(ValueError):
                    choices[suffix] = (name, _FORM_READERS[name](suffix))
        for name in set(op.attrs) - flags - {"variable", "cell", "callee", "cases", *_FORM_READERS}:
            choices |= {member.value: (name, member) for member in type(getattr(NO_ATTRS, name))}
        fields = dict(line.look_up(choices, suffix, f"attribute of {op}") for suffix in suffixes)
        if "variable" in op.attrs:
            variables = self._parser.variables | self._body.locals
            fields["variable"] = line.look_up(variables, line.symbol(), "variable")
        if "cell" in op.attrs:
            fields["cell"] = line.look_up(self._parser.cells, line.take(what="a cell"), "cell")
        if "callee" in op.attrs:
            fields["callee"] = line.look_up(self._parser.bodies, line.symbol(), "function").function.name
        line.accept(",")
        return Attrs(**fields)

    def _operands(self, instr: Instr) -> list[Value | str]:
        """Read the rest of the instruction, and give it its edges."""
        line = self._line
        if instr.op.effect is not Effect.TERMINATOR or instr.op in (Op.RETURN, Op.EXIT, Op.TRAP):
            return [] if line.peek() in ("", "!") else line.listed(self._operand)
        operands = []
        if instr.op.operands:
            operands.append(self._operand())
            line.expect(",")
        instr.edges = line.listed(lambda: self._edge(instr))
        return operands

    def _operand(self) -> Value | str:
        line = self._line
        if line.peek() in _TRUTH:
            return _TRUTH[line.take()]
        if line.peek() in self._body.untyped and line.peek() not in self._body.values:
            raise line.error(f"{line.peek()} is used before its definition, which must then give its type")
        if line.peek().startswith("%"):
            return line.look_up(self._body.values, line.take(), "value")
        number = line.take(_NUMBER, "a value or a number")
        return self._constant(number, line.type()) if line.accept(":") else number

    def _edge(self, instr: Instr) -> Edge:
        line = self._line
        if line.peek(1) == "=>":
            instr.attrs = instr.attrs._replace(cases=(*instr.attrs.cases, line.integer()))
            line.expect("=>")
        target = line.look_up(self._body.blocks, line.take(what="a label"), "label")
        args = line.parenthesised(self._operand)
        return Edge(target, self._settle(args, [param.type for param in target.params]))

    def _implied(
        self, instr: Instr, operands: list[Type | None], results: list[Type | None]
    ) -> tuple[Sequence[Type | None], Sequence[Type | None]]:
        if instr.op is Op.RETURN:
            return self._body.function.result_types, []
        if instr.op is Op.CALL:
            callee = self._parser.bodies[instr.attrs.callee].function
            return [param.type for param in callee.entry.params], callee.result_types
        types = implied_types(instr.op, instr.attrs, operands, results)
        return types[: len(operands)], types[len(operands) :]

    def _settle(self, operands: list[Value | str], types: Sequence[Type | None]) -> list[Value]:
        return [
            operand if isinstance(operand, Value) else self._constant(operand, type)
            for operand, type in zip_longest(operands, types[: len(operands)])
        ]

    def _constant(self, number: str, type: Type | None) -> Const:
        if type is None:
            raise self._line.error(f"nothing settles the type of {number}; write it as in {number}:i32")
        try:
            if "0x" in number or not type.is_float:
                return Const(type, int(number, 0))
            return constant(type, float(number))
        except (ValueError, OverflowError):
            raise self._line.error(f"{number} is not a value of {type}") from None

    def _define(self, name: str, type: Type | None, instr: Instr) -> Value:
        if name in self._body.untyped:
            if type is None:
                raise self._line.error(f"nothing settles the type of {name}; write it as in {name}: i32")
            self._line.define(self._body.values, name, Value(type))
        self._body.values[name].instr = instr
        return self._body.values[name]
