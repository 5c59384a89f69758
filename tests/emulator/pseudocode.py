"""Parses the pseudocode of AMD's ISA manuals.

A node is a tuple: its kind, then its parts. `D0.u32 = S0[7 : 0]` becomes

    ("assign", ("view", ("name", "D0"), "u32"), ("slice", ("name", "S0"), <7>, <0>))
"""

import re
from typing import NamedTuple


class Untranslatable(Exception):
    """The text is prose, or it uses something that has no translation."""


class Type(NamedTuple):
    kind: str  # "u" (also for plain bits), "i", "f" or "bf"
    bits: int

    @property
    def is_float(self):
        return self.kind in ("f", "bf")

    def __str__(self):
        return f"{self.kind}{self.bits}"


def type_named(name):
    match = re.fullmatch(r"(bf|[buif])(\d+)", name.lower())
    if not match:
        raise Untranslatable(f"the type {name}")
    return Type("u" if match[1] == "b" else match[1], int(match[2]))


_TOKEN = re.compile(
    r"""
    (?P<type>\d+'(?:BF|[BUIF]))
  | (?P<number>(?:\d+')?(?:0x[0-9a-fA-F]+|\d+\.\d+F?|\d+)U?(?:LL)?)
  | (?P<name>[A-Za-z_]\w*)
  | (?P<symbol>\*\*|<<|>>|<=|>=|<>|==|!=|&&|\|\||\+=|-=|\+:|\S)
    """,
    re.VERBOSE,
)
# From the loosest to the tightest.
_OPERATORS = ["||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "* / %", "**"]
_BLOCK_ENDS = ("elsif", "else", "endif", "endfor", ")", "")


def parse(text):
    """A list of statements."""
    parser = _Parser(re.sub(r"//.*", "", text))
    statements = parser.block()
    parser.expect("")
    return statements


def _number(text):
    size, _, digits = text.rpartition("'")
    if "." in digits:
        bits = int(size) if size else 32 if digits.endswith("F") else 64
        return ("number", float(digits.rstrip("F")), Type("f", bits))
    bits = int(size) if size else 64 if digits.endswith("LL") else 32
    return ("number", int(digits.rstrip("UL"), 0), Type("u" if "U" in digits else "i", bits))


class _Parser:
    def __init__(self, text):
        self._tokens = [(match.lastgroup, match[0]) for match in _TOKEN.finditer(text)]
        self._place = 0

    def _peek(self):
        return self._tokens[self._place] if self._place < len(self._tokens) else ("end", "")

    def _next(self):
        token = self._peek()
        self._place += 1
        return token

    def _accept(self, *texts):
        return self._next()[1] if self._peek()[1] in texts else None

    def expect(self, text):
        found = self._next()[1]
        if found != text:
            raise Untranslatable(f"{found!r} where {text!r} belongs")

    def _expression_before(self, text):
        node = self._expression()
        self.expect(text)
        return node

    def block(self):
        statements = []
        while self._peek()[1] not in _BLOCK_ENDS:
            statements.append(self._statement())
            self._accept(";")
        return statements

    def _statement(self):
        match self._accept("declare", "if", "for", "break", "return"):
            case "declare":
                return self._declaration()
            case "if":
                return self._conditional()
            case "for":
                return self._loop()
            case "break":
                return ("break",)
            case "return":
                return ("return", self._expression())
        target = self._expression()
        operator = self._accept("=", "+=", "-=")
        if operator is None:
            return ("evaluate", target)
        if self._accept("lambda"):
            return self._function(target[1])
        value = self._expression()
        return ("assign", target, value if operator == "=" else ("binary", operator[0], target, value))

    def _declaration(self):
        name = self._next()[1]
        self.expect(":")
        declared = self._type(self._next()[1])
        length = self._expression_before("]")[1] if self._accept("[") else None
        return ("declare", name, declared, length)

    def _conditional(self):
        condition = self._expression_before("then")
        taken = self.block()
        if self._accept("elsif"):
            return ("if", condition, taken, [self._conditional()])
        otherwise = self.block() if self._accept("else") else []
        self.expect("endif")
        return ("if", condition, taken, otherwise)

    def _loop(self):
        counter = self._next()[1]
        self.expect("in")
        first, last = self._expression_before(":"), self._expression_before("do")
        body = self.block()
        self.expect("endfor")
        return ("for", counter, first, last, body)

    def _function(self, name):
        self.expect("(")
        parameters = [parameter[1] for parameter in self._list(")")]
        self.expect("(")
        body = self.block()
        self.expect(")")
        if body[-1][0] == "evaluate":
            body[-1] = ("return", body[-1][1])
        return ("function", name, parameters, body)

    def _list(self, end):
        items = []
        while not self._accept(end):
            items.append(self._expression())
            self._accept(",")
        return items

    def _expression(self):
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        return ("select", condition, self._expression_before(":"), self._expression())

    def _binary(self, level):
        if level == len(_OPERATORS):
            return self._unary()
        node = self._binary(level + 1)
        while operator := self._accept(*_OPERATORS[level].split()):
            node = ("binary", operator, node, self._binary(level + 1))
        return node

    def _unary(self):
        if operator := self._accept("-", "+", "!", "~"):
            return ("unary", operator, self._unary())
        node = self._primary()
        while opener := self._accept(".", "["):
            node = ("view", node, self._next()[1]) if opener == "." else self._subscript(node)
        return node

    def _subscript(self, base):
        first = self._expression()
        if self._accept(":"):
            return ("slice", base, first, self._expression_before("]"))
        if self._accept("+:"):
            return ("field", base, first, self._expression_before("]"))
        self.expect("]")
        return ("index", base, first)

    def _primary(self):
        kind, text = self._next()
        if kind == "number":
            return _number(text)
        if kind == "type":
            self.expect("(")
            return ("cast", self._type(text), self._expression_before(")"))
        if kind == "name":
            return ("call", text, self._list(")")) if self._accept("(") else ("name", text)
        if text == "(":
            return self._expression_before(")")
        if text == "{":
            return ("join", self._list("}"))
        raise Untranslatable(f"{text!r} where a value belongs")

    @staticmethod
    def _type(text):
        bits, _, kind = text.partition("'")
        return type_named(kind + bits)
