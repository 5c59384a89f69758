"""Parses the declarations of variables, parameters and functions."""

import ctypes
import math

from pobi.ir.interface import Dim3
from pobi.ptx import limits
from pobi.ptx.datatypes import DATA_TYPES, VECTOR_LENGTHS
from pobi.ptx.expressions import parse_count, parse_integer
from pobi.ptx.initializers import parse_initializer
from pobi.ptx.source import quote
from pobi.ptx.syntax import FunctionDeclaration, Signature, VariableDeclaration
from pobi.ptx.texture_descriptor import DescriptorKind, TextureDescriptor
from pobi.ptx.tokens import END, Tokens

LINKAGES = frozenset({".extern", ".visible", ".weak", ".common"})
SPACES = frozenset(f".{space}" for space in limits.VARIABLE_BYTES)

_OPAQUE_TYPES = frozenset({".texref", ".samplerref", ".surfref"})
_REFERENCES = {".texref": DescriptorKind.TEXTURE, ".surfref": DescriptorKind.SURFACE}
_CALL_HINTS = frozenset({".abi_preserve", ".abi_preserve_control"})
_TUNING_HINTS = frozenset({".minnctapersm", ".maxnctapersm", ".maxnreg", ".maxclusterrank", ".local_maxnreg"})
_LARGEST_COUNT = (1 << 32) - 1


def parse_variables(tokens: Tokens) -> list[VariableDeclaration]:
    """A statement that declares variables, with its `;`."""
    common = parse_qualifiers(tokens)
    variables = tokens.separated(lambda: parse_declarator(tokens, common))
    tokens.expect(";")
    return variables


def parse_qualifiers(tokens: Tokens) -> VariableDeclaration:
    """Everything before a variable's name, as a declaration that has no name yet."""
    linkage = _parse_linkage(tokens)
    if tokens.next not in SPACES:
        raise tokens.unexpected("a declaration, such as `.entry`, `.func` or `.global`")
    common = VariableDeclaration("", tokens.line, tokens.take()[1:], linkage, None, 1, [], align=0)
    is_opaque = False
    while tokens.next[0] == ".":
        word = tokens.next[1:]
        if word in DATA_TYPES and common.type is None:
            common.type = DATA_TYPES[tokens.take()[1:]]
        elif word in VECTOR_LENGTHS:
            common.vector_length = VECTOR_LENGTHS[tokens.take()[1:]]
        elif tokens.next in _OPAQUE_TYPES:
            kind = _REFERENCES.get(tokens.take())
            common.data = kind.to_bytes(4, "little") if kind else b""
            is_opaque = True
        elif word == "align":
            common.align = _parse_alignment(tokens)
        elif word == "attribute":
            common.managed = ".managed" in _parse_attributes(tokens)
        elif word == "ptr":
            _skip_pointer_hint(tokens)
        else:
            raise tokens.unexpected("a type such as `.b32`")
    if (common.type is None) != is_opaque or (is_opaque and common.space == "reg"):
        raise tokens.unexpected("one type such as `.b32`")
    if common.type is DATA_TYPES["pred"] and common.space != "reg":
        raise tokens.invalid("a predicate cannot be in memory; declare it with `.reg`")
    common.align = common.align or common.element_size
    return common


def parse_declarator(tokens: Tokens, common: VariableDeclaration) -> VariableDeclaration:
    """A name with its array sizes and its initialiser."""
    # `dataclasses.replace` is several times slower, and a large module has 100,000 parameters.
    variable = VariableDeclaration(*vars(common).values())
    variable.line, variable.name = tokens.line, tokens.name()
    variable.dimensions, variable.address_fields = [], []
    while tokens.accept("["):
        variable.dimensions.append(_parse_dimension(tokens, variable))
        tokens.expect("]")
    if tokens.accept("="):
        if variable.type is None:
            tokens.enclosed("{", lambda: _skip_opaque_property(tokens), "}")
        else:
            parse_initializer(tokens, variable)
    if variable.type is None and variable.data and variable.space == "global":
        # A reference is a descriptor, which starts with its kind. The driver fills in the rest.
        variable.type = DATA_TYPES["b8"]
        variable.dimensions.append(ctypes.sizeof(TextureDescriptor))
    limit = limits.VARIABLE_BYTES[variable.space]
    if variable.size > limit:
        raise tokens.invalid(
            f"{quote(variable.name)} is larger than the {limit} bytes that a .{variable.space} variable "
            "may have; make it smaller"
        )
    return variable


def parse_function_header(tokens: Tokens) -> FunctionDeclaration:
    """Everything before a function's body or its `;`."""
    line = tokens.line
    linkage = _parse_linkage(tokens)
    if tokens.next not in (".entry", ".func"):
        raise tokens.unexpected("`.entry` or `.func`")
    is_kernel = tokens.take() == ".entry"
    if tokens.next == ".attribute":
        _parse_attributes(tokens)
    name, signature = parse_signature(tokens)
    if is_kernel and (signature.results or any(formal.space != "param" for formal in signature.parameters)):
        raise tokens.invalid(f"kernel {quote(name)} may only have .param inputs; declare it with `.func`")
    function = FunctionDeclaration(name, line, tokens.source, linkage, is_kernel, signature)
    while tokens.next != END:
        _parse_function_directive(tokens, function)
    return function


def parse_signature(tokens: Tokens) -> tuple[str, Signature]:
    """`(results) name (parameters)`, where either list may be missing."""
    results = _parse_formals(tokens)
    name = tokens.name()
    signature = Signature(results, _parse_formals(tokens))
    if sum(formal.size for formal in results + signature.parameters) > limits.VARIABLE_BYTES["param"]:
        raise tokens.invalid(
            f"the parameters of {quote(name)} exceed {limits.VARIABLE_BYTES['param']} bytes; "
            "pass a pointer to them instead"
        )
    for formal in results + signature.parameters[:-1]:
        if formal.is_open_array:
            raise tokens.invalid(
                f"only the last parameter may have an open size; give {quote(formal.name)} one"
            )
    tokens.accept(".noreturn")
    while tokens.next in _CALL_HINTS:
        tokens.take()
        parse_count(tokens, "the register count", _LARGEST_COUNT)
    return name, signature


def skip_pragma(tokens: Tokens) -> None:
    """Pragmas only steer NVIDIA's optimiser."""
    tokens.expect(".pragma")
    tokens.separated(lambda: tokens.expect('""'))
    tokens.expect(";")


def _parse_linkage(tokens: Tokens) -> str:
    return tokens.take()[1:] if tokens.next in LINKAGES else ""


def _parse_formals(tokens: Tokens) -> list[VariableDeclaration]:
    def parse_formal() -> VariableDeclaration:
        if tokens.next not in (".param", ".reg"):
            raise tokens.unexpected("`.param` or `.reg`")
        return parse_declarator(tokens, parse_qualifiers(tokens))

    return tokens.enclosed("(", parse_formal, ")") if tokens.next == "(" else []


def _parse_function_directive(tokens: Tokens, function: FunctionDeclaration) -> None:
    if tokens.next == ".pragma":
        skip_pragma(tokens)
    elif tokens.accept(".maxntid"):
        function.max_threads = math.prod(_parse_shape(tokens))
    elif tokens.accept(".reqntid"):
        function.required_block = _parse_shape(tokens)
    elif tokens.accept(".reqnctapercluster"):
        function.needs_clusters |= _parse_shape(tokens) != (1, 1, 1)
    elif tokens.accept(".blocksareclusters"):
        function.needs_clusters = True
    elif tokens.next in _TUNING_HINTS:
        tokens.take()
        parse_count(tokens, "the count", _LARGEST_COUNT)
    elif not (tokens.accept(".explicitcluster") or tokens.accept(".noreturn")):
        raise tokens.unexpected("a directive such as `.maxntid`, or the function's body")


def _parse_shape(tokens: Tokens) -> Dim3:
    sizes = tokens.separated(lambda: parse_count(tokens, "the size", _LARGEST_COUNT))
    if len(sizes) > 3 or not 0 < math.prod(sizes) <= _LARGEST_COUNT:
        raise tokens.invalid("this is no block shape; give one to three positive sizes")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def _parse_dimension(tokens: Tokens, variable: VariableDeclaration) -> int:
    if variable.space == "reg":
        raise tokens.invalid("registers cannot form an array; declare a range such as `%r<8>`")
    if len(variable.dimensions) == limits.ARRAY_DIMENSIONS:
        raise tokens.invalid(f"an array has over {limits.ARRAY_DIMENSIONS} dimensions; flatten it")
    length = 0 if tokens.next == "]" else parse_integer(tokens)
    if length < 0 or (length == 0 and variable.dimensions):
        raise tokens.invalid(f"array {quote(variable.name)} has a size of {length}; give a positive one")
    return length


def _parse_alignment(tokens: Tokens) -> int:
    tokens.expect(".align")
    align = parse_count(tokens, "the alignment", limits.ALIGNMENT)
    if align.bit_count() != 1:
        raise tokens.invalid(f"the alignment is {align}; it must be a power of two")
    return align


def _parse_attributes(tokens: Tokens) -> list[str]:
    def parse_attribute() -> str:
        if tokens.next not in (".managed", ".unified"):
            raise tokens.unexpected("`.managed` or `.unified`")
        attribute = tokens.take()
        if attribute == ".unified":
            tokens.enclosed("(", lambda: parse_integer(tokens), ")")
        return attribute

    tokens.expect(".attribute")
    return tokens.enclosed("(", parse_attribute, ")")


def _skip_pointer_hint(tokens: Tokens) -> None:
    """`.ptr .global .align 16` describes what a parameter points to, not the parameter."""
    tokens.expect(".ptr")
    if tokens.next in SPACES:
        tokens.take()
    if tokens.next == ".align":
        _parse_alignment(tokens)


def _skip_opaque_property(tokens: Tokens) -> None:
    tokens.name()
    tokens.expect("=")
    tokens.take()
