"""Prints a function's body in any dialect of C."""

from collections.abc import Iterator
from contextlib import contextmanager

from pobi.ir.nodes import Block, Cell, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.targets.source.expressions import Dialect, Expression
from pobi.targets.source.scopes import Local, declarations, values_written_in_place
from pobi.targets.source.structure import structure
from pobi.targets.source.tree import Assign, Break, If, Mark, Repeat, Return, Statement, Switch

INDENT = "  "


def print_body(function: Function, dialect: Dialect) -> list[str]:
    """The lines between the function's braces."""
    return _Printer(function, dialect).run()


class _Printer:
    def __init__(self, function: Function, dialect: Dialect) -> None:
        self._function = function
        self._dialect = dialect
        self._tree = structure(function)
        self._in_place = values_written_in_place(function)
        self._declared_before = declarations(self._tree)
        self._names: dict[object, str] = {}
        self._expressions: dict[Value, Expression] = {}
        self._lines: list[str] = []
        self._depth = 1

    def run(self) -> list[str]:
        cells = (instr.attrs.cell for instr in self._function.instructions())
        for cell in dict.fromkeys(cell for cell in cells if cell is not None):
            # An unset cell may be read, which in C would be undefined.
            zero = self._dialect.constant(Const(cell.type, 0))
            self._line(f"{self._dialect.type_name(cell.type)} {self._name(cell)} = {zero.text};")
        self._statements(self._tree)
        return self._lines

    def _statements(self, statements: list[Statement]) -> None:
        for statement in statements:
            undeclared = self._declared_before.get(statement, [])
            results = statement.results if isinstance(statement, Instr) else []
            for local in undeclared:
                if local not in results:
                    self._declare(local)
            if isinstance(statement, Instr):
                self._instruction(statement, undeclared)
            else:
                self._control(statement)

    def _declare(self, local: Local) -> None:
        if isinstance(local, Block):
            self._line(f"bool {self._name(local)} = false;")
        else:
            self._line(f"{self._dialect.type_name(local.type)} {self._name(local)};")

    def _instruction(self, instr: Instr, undeclared: list[Local]) -> None:
        if instr.op is Op.PAUSE:
            return
        expression = self._compute(instr)
        if not instr.results:
            self._line(f"{expression.text};")
            return
        if instr.result in self._in_place:
            self._expressions[instr.result] = expression
            return
        type, texts = instr.result.type, [expression.text]
        if (length := len(instr.results)) > 1:
            vector = self._name(instr)
            self._line(f"{self._dialect.vector_name(type, length)} {vector} = {expression.text};")
            texts = [self._dialect.element(vector, index) for index in range(length)]
        for result, text in zip(instr.results, texts, strict=True):
            declaration = f"{self._dialect.type_name(type)} " if result in undeclared else ""
            self._line(f"{declaration}{self._name(result)} = {text};")

    def _compute(self, instr: Instr) -> Expression:
        args = [self._value(arg) for arg in instr.args]
        if instr.op is Op.GET:
            return Expression(self._name(instr.attrs.cell))
        if instr.op is Op.SET:
            return Expression(f"{self._name(instr.attrs.cell)} = {args[0].text}")
        return self._dialect.pure(instr, args) if instr.op.is_pure else self._dialect.effect(instr, args)

    def _control(self, statement: Statement) -> None:
        match statement:
            case Assign():
                self._assign(statement)
            case Mark():
                self._line(f"{self._name(statement.target)} = true;")
            case If():
                self._if(statement)
            case Switch():
                self._switch(statement)
            case Repeat():
                with self._braces("for (;;)"):
                    self._statements(statement.body)
            case Break():
                self._line("break;")
            case Return():
                self._line("return;")

    def _assign(self, assign: Assign) -> None:
        texts = []
        overwritten = set()
        for param, arg in zip(assign.params, assign.args, strict=True):
            texts.append(self._value(arg).text)
            if arg in overwritten:
                saved = self._name((assign, param))
                self._line(f"{self._dialect.type_name(arg.type)} {saved} = {texts[-1]};")
                texts[-1] = saved
            overwritten.add(param)
        for param, text in zip(assign.params, texts, strict=True):
            self._line(f"{self._name(param)} = {text};")

    def _if(self, choice: If) -> None:
        if isinstance(choice.condition, Value):
            condition = self._value(choice.condition)
        else:
            condition = Expression(" || ".join(map(self._name, choice.condition)), len(choice.condition) > 1)
        with self._braces(f"if (!{condition.operand})" if choice.negated else f"if ({condition.text})"):
            self._statements(choice.then)
        if choice.otherwise:
            self._lines.pop()
            with self._braces("} else"):
                self._statements(choice.otherwise)

    def _switch(self, switch: Switch) -> None:
        def label(case: int) -> str:
            return f"case {self._dialect.constant(Const(switch.value.type, case)).text}:"

        labels = [" ".join(map(label, cases)) for cases in switch.cases]
        with self._braces(f"switch ({self._value(switch.value).text})"):
            for opening, arm in zip([*labels, "default:"], switch.arms, strict=True):
                with self._braces(opening):
                    self._statements(arm)
                    self._line("break;")

    def _value(self, value: Value) -> Expression:
        if isinstance(value, Const):
            return self._dialect.constant(value)
        return self._expressions.get(value) or Expression(self._name(value))

    def _name(self, thing: object) -> str:
        prefix = "to_" if isinstance(thing, Block) else "cell" if isinstance(thing, Cell) else "v"
        return self._names.setdefault(thing, f"{prefix}{len(self._names)}")

    @contextmanager
    def _braces(self, opening: str) -> Iterator[None]:
        self._line(opening + " {")
        self._depth += 1
        yield
        self._depth -= 1
        self._line("}")

    def _line(self, text: str) -> None:
        self._lines.append(INDENT * self._depth + text)
