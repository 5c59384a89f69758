"""Turns one instruction's pseudocode into C++ statements."""

from tests.emulator import values
from tests.emulator.pseudocode import Type, Untranslatable, parse, type_named
from tests.emulator.values import I32, I64, U32, U64, Value, convert, variable


class Translator:
    """`names` gives the value of each name that the pseudocode may use without defining it.

    `instructions` gives the pseudocode of those that it may call. With `saturates`, integer arithmetic
    does not wrap and a result is held to the range of what it is assigned to, as the clamp bit asks.
    """

    def __init__(self, names, instructions, saturates=False):
        self._given = names
        self._names = {**values.CONSTANTS, **names}
        self._instructions = instructions
        self._saturates = saturates
        self._arrays = {"S": U32}
        self._functions = {}
        self._declarations = []
        self._returned = None
        self.read = set()
        self.written = set()

    def body(self, statements):
        code = self._block(statements)
        return "\n".join([*self._declarations, code])

    def _block(self, statements):
        return "\n".join(map(self._statement, statements))

    def _statement(self, node):
        match node:
            case ("assign", target, source):
                return self._assignment(target, self._value(source))
            case ("if", condition, taken, otherwise):
                test = self._value(condition).code
                return f"if ({test}) {{\n{self._block(taken)}\n}} else {{\n{self._block(otherwise)}\n}}"
            case ("for", name, first, last, body):
                counter = self._define(name, I32).code
                bounds = f"{counter} = {self._value(first).code}; {counter} <= {self._value(last).code}"
                return f"for ({bounds}; ++{counter}) {{\n{self._block(body)}\n}}"
            case ("break",):
                return "break;"
            case ("return", result):
                value = self._value(result)
                self._returned = self._returned or value.type
                return f"return {convert(value, self._returned).code};"
            case ("declare", name, type, None):
                self._define(name, type)
            case ("declare", name, type, length) if name != "S":
                self._arrays[name] = type
                self._declarations.append(f"u64 {name}_[{length}] = {{}};")
            case ("function", name, parameters, body):
                self._functions[name] = (parameters, body)
            case ("declare", *_) | ("evaluate", ("call", "nop" | "s_nop", _)):
                pass
            case _:
                raise Untranslatable("prose")
        return ""

    def _define(self, name, type):
        if name not in self._names:
            self._names[name] = variable(f"{name}_", type)
            self._declarations.append(f"{values.carrier(type)} {name}_ = 0;")
        return self._names[name]

    def _assignment(self, target, value):
        if target[0] == "name":
            self._define(target[1], self._widened(value).type)
        for name in _assigned_names(target):
            self.written.add(name)
            if name not in self._arrays and name not in ("MEM", "VGPR", "SGPR"):
                self._define(name, U64)
        only_written = set(_assigned_names(target)) - self.read
        place = self._value(target)
        self.read -= only_written
        if place.store is None:
            raise Untranslatable(f"an assignment to {_assigned_names(target)[0]}")
        if self._saturates and target[0] == "view":
            value = values.saturate(value, place.type)
        return place.store(convert(value, place.type).code)

    def _widened(self, value):
        return convert(value, I64) if self._saturates else value

    def _value(self, node):
        match node:
            case ("number", number, type):
                return values.literal(number, type)
            case ("name", name) | ("view", ("name", "WAVE_MODE"), name) if name in self._names:
                self.read.add(name)
                return self._names[name]
            case ("view", ("index", ("name", "MEM"), address), name):
                return _memory(self._value(address), type_named(name))
            case ("view", base, name):
                return values.view(self._value(base), type_named(name))
            case ("index", base, index):
                return self._element(base, self._value(index).code)
            case ("slice", base, high, low):
                return self._slice(self._value(base), high, low)
            case ("field", base, start, ("number", bits, _)):
                return values.bit_field(self._value(base), self._value(start).code, bits)
            case ("cast", type, operand):
                return convert(self._value(operand), type)
            case ("join", parts):
                return values.join([self._value(part) for part in parts])
            case ("unary", operator, operand):
                return values.unary(operator, self._value(operand))
            case ("binary", operator, left, right):
                operands = (self._widened(self._value(operand)) for operand in (left, right))
                return values.binary(operator, *operands)
            case ("select", condition, first, second):
                return _selection(*map(self._value, (condition, first, second)))
            case ("call", name, arguments):
                return self._call(name, [self._value(argument) for argument in arguments])
        raise Untranslatable(f"the name {node[1]}")

    def _element(self, base, index):
        match base:
            case ("index", ("name", "VGPR"), lane):
                self.read.add("VGPR")
                return _register(f"wave.vgpr({index})[{self._value(lane).code}]")
            case ("name", "SGPR"):
                return _register(f"wave.sgpr({index})")
            case ("name", "S"):
                return Value(f"x.sources[{index}][lane]", U32)
            case ("name", name) if name in self._arrays:
                return variable(f"{name}_[{index}]", self._arrays[name])
        return values.bit_field(self._value(base), index, 1)

    def _slice(self, base, high, low):
        span = _constant_part(high) - _constant_part(low)
        if span < 0:
            return Value(f"reversed({base.code}, {1 - span})", Type("u", 1 - span))
        return values.bit_field(base, self._value(low).code, span + 1)

    def _call(self, name, arguments):
        if name in self._functions:
            return self._inline(*self._functions[name], arguments)
        if name.upper() in self._instructions and name.startswith("v_"):
            result = "u32" if "sad" in name else name.split("_")[2]
            body = parse(f"{self._instructions[name.upper()]}\n return D0.{result}")
            return self._inline(["S0", "S1", "S2"], body, arguments)
        return values.call(name, arguments)

    def _inline(self, parameters, body, arguments):
        names = {name: value for name, value in self._given.items() if name != "D0"}
        for name, argument in zip(parameters, arguments, strict=False):
            names[name] = Value(f"{name}_", argument.type)
        inner = Translator(names, self._instructions)
        code = inner.body(body)
        signature = ", ".join(f"u64 {name}_" for name in parameters[: len(arguments)])
        actual = ", ".join(argument.code for argument in arguments)
        return Value(f"[&]({signature}) -> u64 {{\n{code}\n}}({actual})", inner._returned)


def _assigned_names(target):
    if target[0] == "join":
        return [name for part in target[1] for name in _assigned_names(part)]
    if target[0] in ("view", "index", "slice", "field"):
        return _assigned_names(target[1])
    if target[0] != "name":
        raise Untranslatable("prose")
    return [target[1]]


def _constant_part(node):
    """What an index comes to when its loop's counter is zero, which tells how wide a slice is."""
    match node:
        case ("number", number, _):
            return number
        case ("binary", "+", left, right):
            return _constant_part(left) + _constant_part(right)
        case ("binary", "*", left, right):
            return _constant_part(left) * _constant_part(right)
        case ("name", _):
            return 0
    raise Untranslatable("a slice of unknown width")


def _selection(condition, first, second):
    type = values.common_type(first.type, second.type)
    return Value(f"({condition.code} ? {convert(first, type).code} : {convert(second, type).code})", type)


def _register(code):
    return Value(f"u64({code})", U32, lambda new: f"{code} = {new};")


def _memory(address, type):
    where = f"{address.code}, {type.bits // 8}"
    return Value(f"x.load({where})", type, lambda new: f"x.store({where}, {new});")
