"""Cuts a file down to one kernel and what it uses, so that a pair holds no code that did not run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from pobi.decompiler.demangling import demangle, parameter_types
from pobi.port.tokens import COMMENT

_SCOPES = ("translation_unit", "namespace_definition", "declaration_list", "linkage_specification")
_SCOPES_TOO = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif")
_FUNCTIONS = ("function_definition", "declaration", "template_instantiation")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class _Item:
    """A function's definition, prototype or instantiation, or a macro with parameters."""

    name: str
    start: int  # of the comment above it
    end: int
    kind: str


def kernel_names(text: str) -> list[str]:
    definitions = (item for item in _items(text) if item.kind == "function_definition")
    heads = ((item, _code(text, item).partition("{")[0]) for item in definitions)
    return list(dict.fromkeys(item.name for item, head in heads if "__global__" in head))


def has_main(text: str) -> bool:
    return any(item.name == "main" for item in _items(text))


def extract(text: str, name: str, symbol: str = "") -> str:
    """With a `symbol`, a template is instantiated for that alone."""
    items = list(_items(text))
    by_name = defaultdict(list)
    for item in items:
        if not (symbol and item.name == name and item.kind == "template_instantiation"):
            by_name[item.name].append(item)
    kept: set[_Item] = set()
    pending = [name, *_WORD.findall(COMMENT.sub("", _without(text, items)))]
    while pending:
        for item in by_name.pop(pending.pop(), []):
            kept.add(item)
            pending += _WORD.findall(_code(text, item))
    rest = _without(text, [item for item in items if item not in kept])
    if spelled(symbol).endswith(">"):
        types = ", ".join(parameter_types(symbol) or ()).replace("(anonymous namespace)::", "")
        rest += f"\n\ntemplate __global__ void {spelled(symbol)}({types});"
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", rest).strip("\n") + "\n"


def spelled(symbol: str) -> str:
    """The kernel's name in C++, with its namespaces and template arguments."""
    types = parameter_types(symbol)
    text = demangle(symbol) if types is None else demangle(symbol).removesuffix(f"({', '.join(types)})")
    return text.removeprefix("void ").replace("(anonymous namespace)::", "")


def _code(text: str, item: _Item) -> str:
    return COMMENT.sub("", text[item.start : item.end])


def _without(text: str, items: list[_Item]) -> str:
    starts, ends = [0, *(item.end for item in items)], [*(item.start for item in items), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _items(text: str) -> Iterator[_Item]:
    # One byte for each character, so that the parser's positions are ours.
    tree = Parser(Language(tree_sitter_cuda.language())).parse(_NOT_ASCII.sub("_", text).encode())
    pending = [tree.root_node]
    while pending:
        node = pending.pop()
        inner = _wrapped(node)
        if name := _name(inner):
            yield _Item(name, _start(node), node.end_byte, inner.type)
        elif node.type in _SCOPES + _SCOPES_TOO:
            pending += reversed(node.named_children)


def _wrapped(node: Node) -> Node:
    while node.type in ("template_declaration", "linkage_specification"):
        node = node.named_children[-1]
    return node


def _name(node: Node) -> str:
    """Empty for whatever may be used without being named, such as an operator."""
    name = node.child_by_field_name("name") if node.type == "preproc_function_def" else None
    if node.type in _FUNCTIONS:
        declarator = node.child_by_field_name("declarator")
        while declarator is not None and declarator.type == "pointer_declarator":
            declarator = declarator.child_by_field_name("declarator")
        if declarator is not None and declarator.type == "function_declarator":
            name = declarator.child_by_field_name("declarator")
    if name is not None and name.type == "template_function":
        name = name.child_by_field_name("name")
    return (name.text or b"").decode() if name is not None and name.type == "identifier" else ""


def _start(node: Node) -> int:
    while (above := node.prev_sibling) and above.type == "comment":
        if above.end_point.row + 1 < node.start_point.row or above.start_point.column:
            break
        node = above
    return node.start_byte
