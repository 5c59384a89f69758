"""The page's part on PTX."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pobi.coverage import markdown
from pobi.errors import PobiError, UnsupportedError
from pobi.ptx import PtxModule, lowering, vocabulary
from pobi.ptx.lowering.forms import lowered_opcodes
from pobi.ptx.lowering.system_calls import SYSTEM_CALLS

_KERNEL = ".version 8.0\n.target sm_80\n.entry k() {{ .reg .b32 r; {}; }}"
_NUMBERED = re.compile(r"(?<=%envreg)\d+|(?<=%pm)\d+")


def blocks() -> Iterator[str]:
    known = sorted({*lowered_opcodes(), *vocabulary.UNSUPPORTED_OPCODES})
    refused = list(filter(_is_refused, known))
    opcodes = [name for name in known if name not in refused]
    yield "## PTX"
    yield markdown.paragraph(f"**{len(opcodes)} opcodes are supported:** {markdown.names(opcodes)}.")
    yield markdown.paragraph(f"**{len(refused)} are refused:** {markdown.names(refused)}.")
    yield "These forms of supported opcodes are refused too:"
    yield markdown.table(("Opcodes", "Modifiers"), _refused_modifiers())
    yield "So are these cases, in the words of their errors:"
    yield markdown.bullets(_refusal_messages())
    supported, lacking = _special_registers()
    yield markdown.paragraph(f"**Special registers:** {markdown.names(supported)}.")
    if lacking:
        yield markdown.paragraph(f"**Special registers that are refused:** {markdown.names(lacking)}.")
    yield markdown.paragraph(f"**External functions:** {markdown.names(sorted(SYSTEM_CALLS))}.")


def _refused_modifiers() -> Iterator[tuple[str, str]]:
    opcodes: dict[frozenset[str], list[str]] = defaultdict(list)
    for name, modifiers in sorted(vocabulary.UNSUPPORTED_MODIFIERS.items()):
        opcodes[modifiers].append(name)
    for modifiers, names in opcodes.items():
        yield markdown.names(names), markdown.names(f".{modifier}" for modifier in sorted(modifiers))


def _refusal_messages() -> list[str]:
    """A rule refuses by raising an error, so only the rules' source lists these. The tables have the rest."""
    files = [file for file in Path(lowering.__file__).parent.rglob("*.py") if file.stem != "forms"]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    messages = (call.args[0] for call in calls if ast.unparse(call.func) == "UnsupportedError")
    return sorted({str(message.value) for message in messages if isinstance(message, ast.Constant)})


def _special_registers() -> tuple[list[str], list[str]]:
    """Those that translate, and those that do not. A vector or a numbered family is named once."""
    families = {name: _NUMBERED.sub("N", name.partition(".")[0]) for name in vocabulary.SPECIAL_REGISTERS}
    lacking = {family for name, family in families.items() if _is_refused(f"mov.u32 r, {name}")}
    return sorted(set(families.values()) - lacking), sorted(lacking)


def _is_refused(statement: str) -> bool:
    """A complaint about types or operands shows that there is a rule."""
    try:
        PtxModule([_KERNEL.format(statement)]).translate("k")
    except PobiError as error:
        return isinstance(error, UnsupportedError)
    return False
