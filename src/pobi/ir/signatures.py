"""Reads the signatures in the table of operations, for the verifier, the printer and the parser."""

from collections.abc import Sequence

from pobi.ir.nodes import Attrs
from pobi.ir.ops import Op
from pobi.ir.types import Type

TYPE_NAMED = {type.label: type for type in Type}


def spell_out(words: Sequence[str], count: int) -> list[str] | None:
    """One word for each of `count` values, or None if this side of a signature cannot have so many."""
    if list(words) == ["*"]:
        return ["*"] * count
    if words and words[-1].endswith("+") and count >= len(words):
        return [*words[:-1], *[words[-1][0]] * (count - len(words) + 1)]
    return list(words) if count == len(words) else None


def implied_types(
    op: Op, attrs: Attrs, operands: Sequence[Type | None], results: Sequence[Type | None]
) -> list[Type | None]:
    """The type that the signature and the known types imply for each operand, then each result."""
    if op is Op.MMA and attrs.product is not None and attrs.product.is_valid:
        types: list[Type | None] = [*attrs.product.operand_types, *attrs.product.result_types]
        if len(types) == len(operands) + len(results):
            return types
    operand_words = spell_out(op.operands, len(operands)) or ["*"] * len(operands)
    result_words = spell_out(op.results, len(results)) or ["*"] * len(results)
    words = operand_words + result_words
    bound = {"A": attrs.space.address_type, **TYPE_NAMED}
    if op is Op.SERVICE:
        bound["*"] = Type.I64
    if attrs.cell is not None:
        bound["T"] = attrs.cell.type
    if attrs.variable is not None:
        bound["I"] = attrs.variable.space.address_type
    for word, type in zip(words, (*operands, *results), strict=True):
        if type is not None and word != "*":
            bound.setdefault(word, type)
    return [bound.get(word) for word in words]
