"""The loop shared by passes that replace single instructions with straight-line code."""

from collections.abc import Callable

from pobi.ir.builder import Builder
from pobi.ir.nodes import Function, Instr, Value

# Emits the replacement and returns its result, or emits nothing and returns None to keep the original.
Rule = Callable[[Builder, Instr], Value | None]


def rewrite(function: Function, rule: Rule) -> bool:
    """Offer each instruction to the rule once, and report whether any was replaced."""
    replacements: dict[Value, Value] = {}
    for block in function.blocks:
        builder = Builder(function, block)
        originals, block.instrs = block.instrs, []
        for instr in originals:
            builder.line = instr.line
            replacement = rule(builder, instr)
            if replacement is None:
                block.instrs.append(instr)
            else:
                replacements[instr.result] = replacement
    function.replace(replacements)
    return bool(replacements)
