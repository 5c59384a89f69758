"""Parses a function's body, and resolves the names of its registers and variables."""

from pobi.ptx import limits
from pobi.ptx.declarations import (
    LINKAGES,
    SPACES,
    parse_declarator,
    parse_qualifiers,
    parse_signature,
    skip_pragma,
)
from pobi.ptx.expressions import parse_count, parse_expression, parse_integer, parse_literal
from pobi.ptx.source import quote
from pobi.ptx.syntax import (
    Address,
    Arguments,
    Body,
    FunctionDeclaration,
    Instruction,
    Label,
    Labelled,
    Name,
    Negated,
    Operand,
    Pair,
    Register,
    Scope,
    Sink,
    SpecialRegister,
    Targets,
    Texel,
    VariableDeclaration,
    Vector,
    VideoOperand,
)
from pobi.ptx.tokens import END, Tokens, is_name
from pobi.ptx.vocabulary import SPECIAL_REGISTERS, SPECIAL_VECTORS, UNSUPPORTED_OPCODES, VIDEO_OPCODES

_COMPONENTS = {letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}
_RANGE_DIGITS = len(str(limits.REGISTERS_IN_RANGE))


def parse_body(function: FunctionDeclaration) -> Body:
    return function.body or _BodyParser(function).parse()


def _make_register(name: str, declaration: VariableDeclaration) -> Register | Vector:
    assert declaration.type is not None
    storage = declaration.type.storage
    count = declaration.size // storage.size
    if count == 1:
        return Register(name, storage)
    return Vector([Register(name, storage) for _ in range(count)])


def _special_vector(name: str) -> Vector:
    return Vector([*(SpecialRegister(f"{name}.{axis}") for axis in "xyz"), 0])


def _register_in_range(scope: Scope, name: str) -> Register | Vector | None:
    # The prefix may itself end in digits, so try each place where the number could start.
    first_digit = max(len(name.rstrip("0123456789")), len(name) - _RANGE_DIGITS)
    for split in range(first_digit, len(name)):
        count, declaration = scope.ranges.get(name[:split], (0, None))
        number = int(name[split:])
        if declaration is not None and number < count and str(number) == name[split:]:
            register = scope.names[name] = _make_register(name, declaration)
            return register
    return None


class _BodyParser:
    def __init__(self, function: FunctionDeclaration) -> None:
        span = function.span
        assert span is not None
        self._tokens = Tokens(function.source, span.start, span.end, span.first_line)
        self._body = Body()
        self._spare_targets = span.end - span.start  # each label takes several characters
        self._scope = Scope()
        for formal in function.signature.results + function.signature.parameters:
            if formal.space == "reg":
                register = _make_register(formal.name, formal)
                self._scope.names[formal.name] = self._body.register_formals[formal] = register
            else:
                self._scope.names[formal.name] = formal
        self._scope = Scope(self._scope)

    def parse(self) -> Body:
        tokens = self._tokens
        while tokens.next != END:
            if tokens.next[0] == ".":
                self._parse_directive()
            elif tokens.accept("{"):
                self._scope = Scope(self._scope)
            elif tokens.accept("}"):
                assert self._scope.parent is not None, "the scanner has matched the braces"
                self._scope = self._scope.parent
            elif tokens.after_next == ":":
                self._parse_label()
            elif not tokens.accept(";"):
                self._body.statements.append(self._parse_instruction())
        return self._body

    # Declarations

    def _parse_directive(self) -> None:
        tokens = self._tokens
        if tokens.accept(".loc"):
            self._skip_location()
        elif tokens.next == ".pragma":
            skip_pragma(tokens)
        elif tokens.accept(".target"):
            tokens.separated(tokens.name)  # it only lets later instructions use more features
        elif tokens.next in SPACES or tokens.next in LINKAGES:
            common = parse_qualifiers(tokens)
            tokens.separated(lambda: self._declare(common))
            tokens.expect(";")
        else:
            raise tokens.unexpected("an instruction or a declaration")

    def _skip_location(self) -> None:
        tokens = self._tokens
        self._skip_position()
        while tokens.accept(","):
            if tokens.accept("inlined_at"):
                self._skip_position()
            else:
                tokens.expect("function_name")
                tokens.take()
                if tokens.accept("+"):
                    parse_literal(tokens)

    def _skip_position(self) -> None:
        for _ in ("file", "line", "column"):
            if not self._tokens.next.isdigit():
                raise self._tokens.unexpected("a file, line and column")
            self._tokens.take()

    def _declare(self, common: VariableDeclaration) -> None:
        tokens = self._tokens
        if common.space == "reg" and tokens.after_next == "<":
            prefix = tokens.name()
            self._refuse_duplicate(prefix, prefix in self._scope.ranges)
            tokens.expect("<")
            count = parse_count(tokens, "the number of registers", limits.REGISTERS_IN_RANGE)
            tokens.expect(">")
            self._scope.ranges[prefix] = count, common
            return
        variable = parse_declarator(tokens, common)
        self._refuse_duplicate(variable.name, variable.name in self._scope.names)
        if variable.space == "reg":
            self._scope.names[variable.name] = _make_register(variable.name, variable)
        else:
            self._scope.names[variable.name] = variable
            self._body.statements.append(variable)

    def _parse_label(self) -> None:
        tokens = self._tokens
        name = tokens.name()
        self._refuse_duplicate(name, name in self._scope.labels)
        tokens.expect(":")
        labelled: Labelled
        if tokens.accept(".callprototype"):
            _, labelled = parse_signature(tokens)
            tokens.expect(";")
        elif tokens.accept(".branchtargets") or tokens.accept(".calltargets"):
            labelled = targets = Targets([])
            tokens.separated(lambda: self._parse_targets(targets))
            tokens.expect(";")
        else:
            labelled = Label(name)
            self._body.statements.append(labelled)
        self._scope.labels[name] = labelled

    def _parse_targets(self, targets: Targets) -> None:
        tokens = self._tokens
        names = [tokens.name()]
        if tokens.accept("<"):
            count = parse_count(tokens, "the number of targets", limits.BRANCH_TARGETS)
            self._spare_targets -= count
            if self._spare_targets < 0:
                raise tokens.invalid("the function has fewer labels than its ranges name; shorten them")
            names = [f"{names[0]}{number}" for number in range(count)]
            tokens.expect(">")
        targets.names += [Name(name, self._scope) for name in names]
        if len(targets.names) > limits.BRANCH_TARGETS:
            raise tokens.invalid(f"a list has over {limits.BRANCH_TARGETS} targets; split it")

    def _refuse_duplicate(self, name: str, is_duplicate: bool) -> None:
        if is_duplicate:
            raise self._tokens.invalid(
                f"{quote(name)} is declared twice in one scope; rename one, or put it inside `{{ }}`"
            )

    # Instructions

    def _parse_instruction(self) -> Instruction:
        tokens = self._tokens
        guard = self._parse_scalar() if tokens.accept("@") else None
        line = tokens.line
        if not is_name(tokens.next):
            raise tokens.unexpected("an instruction")
        opcode = tokens.take()
        while tokens.next[0] == "." and not tokens.next[1:2].isdigit():
            opcode += tokens.take()
        operands = self._parse_operands(opcode.partition(".")[0])
        tokens.expect(";")
        return Instruction(opcode, operands, guard, line)

    def _parse_operands(self, mnemonic: str) -> list[Operand]:
        tokens = self._tokens
        if mnemonic in UNSUPPORTED_OPCODES:
            self._skip_operands()
        if tokens.next == ";":
            return []
        if mnemonic == "bra":
            return [Name(tokens.name(), self._scope)]
        if mnemonic == "call":
            return tokens.separated(self._parse_call_operand)
        if mnemonic in VIDEO_OPCODES:
            return tokens.separated(self._parse_video_operand)
        operands = tokens.separated(self._parse_operand)
        for operand in operands:
            if isinstance(operand, Name) and operand.variable is not None:
                self._body.addressed.add(operand.variable)
        return operands

    def _skip_operands(self) -> None:
        tokens = self._tokens
        depth = 0
        while tokens.next != ";" and depth >= 0:
            depth += (tokens.next == "{") - (tokens.next == "}")
            tokens.take()
        if depth:
            raise tokens.invalid("the instruction's braces do not match; balance them")

    def _parse_call_operand(self) -> Operand:
        if self._tokens.next == "(":
            return Arguments(self._tokens.enclosed("(", self._parse_scalar, ")"))
        return self._parse_scalar()

    def _parse_video_operand(self) -> Operand:
        tokens = self._tokens
        negated = is_name(tokens.after_next) and tokens.accept("-")
        name, _, selector = tokens.next.rpartition(".")
        if name and selector[:1] in ("b", "h") and selector[1:].isdigit():
            register = self._component(name) if "." in name else self._look_up(name)
            if not isinstance(register, Register):
                raise tokens.invalid(f"{quote(name)} is not a register; declare it or correct its spelling")
            tokens.take()
            return VideoOperand(register, selector, negated)
        operand = self._parse_scalar()
        return VideoOperand(operand, "", negated) if negated else operand

    def _parse_operand(self) -> Operand:
        tokens = self._tokens
        if tokens.next == "[":
            return self._parse_address()
        if tokens.next == "{":
            elements = tokens.enclosed("{", self._parse_scalar, "}")
            # Triton writes `{ %r1 }` for a scalar.
            operand = elements[0] if len(elements) == 1 else Vector(elements)
        else:
            operand = self._parse_scalar()
        return Pair(operand, self._parse_scalar()) if tokens.accept("|") else operand

    def _parse_address(self) -> Address | Texel:
        tokens = self._tokens
        tokens.expect("[")
        base = self._parse_scalar()
        if tokens.accept(","):
            return self._parse_texel(base)
        if isinstance(base, int):
            address = Address(None, base)
        elif isinstance(base, Register | Name):
            address = Address(base, parse_integer(tokens) if tokens.next in ("+", "-") else 0)
        else:
            raise tokens.invalid("this is no address; use a register, a variable or an integer")
        tokens.expect("]")
        tokens.accept(".unified")
        return address

    def _parse_texel(self, handle: Operand) -> Texel:
        tokens = self._tokens
        sampler = None
        if tokens.after_next == "," and tokens.next != "{":
            sampler = self._parse_scalar()
            tokens.expect(",")
        if tokens.next == "{":
            coordinates = tokens.enclosed("{", self._parse_scalar, "}")
        else:
            operand = self._parse_scalar()
            coordinates = operand.elements if isinstance(operand, Vector) else [operand]
        tokens.expect("]")
        return Texel(handle, sampler, coordinates)

    def _parse_scalar(self) -> Operand:
        tokens = self._tokens
        if tokens.next == "!" and is_name(tokens.after_next):
            tokens.take()
            return Negated(self._parse_scalar())
        if not is_name(tokens.next) or tokens.next == "WARP_SZ":
            return parse_expression(tokens)
        text = tokens.take()
        found = self._look_up(text)
        if isinstance(found, Register | Vector):
            return found
        if text in SPECIAL_REGISTERS:
            return SpecialRegister(text)
        if text in SPECIAL_VECTORS:
            return _special_vector(text)
        if "." in text:
            return self._component(text)
        return Sink() if text == "_" else self._parse_name(text, found)

    def _parse_name(self, text: str, variable: VariableDeclaration | None) -> Name:
        tokens = self._tokens
        name = Name(text, self._scope, variable)
        if tokens.accept("["):
            register = self._look_up(tokens.next)
            if isinstance(register, Register) and register.type.is_int:
                name.index_register = register
                tokens.take()
            if name.index_register is None or tokens.next in ("+", "-"):
                name.index = parse_integer(tokens)
            tokens.expect("]")
        if tokens.next in ("+", "-"):
            name.offset = parse_integer(tokens)
        return name

    def _component(self, text: str) -> Operand:
        name, _, letter = text.partition(".")
        vector = self._look_up(name)
        if name in SPECIAL_VECTORS and letter in _COMPONENTS:
            vector = _special_vector(name)
        if not isinstance(vector, Vector) or _COMPONENTS.get(letter, 8) >= len(vector.elements):
            raise self._tokens.invalid(
                f"{quote(text)} is not an element of a vector register; check its spelling, "
                "and that the statement before it ends in `;`"
            )
        return vector.elements[_COMPONENTS[letter]]

    def _look_up(self, name: str) -> Register | Vector | VariableDeclaration | None:
        scope: Scope | None = self._scope
        while scope is not None:
            found = scope.names.get(name)
            if found is None and scope.ranges:
                found = _register_in_range(scope, name)
            if found is not None:
                return found
            scope = scope.parent
        return None
