"""The symbols that clang's PTX shares with other files. Importing the PTX parser would slow every build."""

import re
from enum import Enum

# The device supplies these itself.
_SYSTEM_CALLS = {"vprintf", "malloc", "free", "__assertfail", "cudaGraphSetConditional"}

_FUNCTION = r"\.(?:func|entry)\s+(?:\([^)]*\)\s*)?"
_VARIABLE = r"\.(?:global|const)\s+(?:(?:\.\S+|\d+)\s+)*"
_SYMBOL = re.compile(rf"(?m)^\.(visible|weak|extern)\s+(?:{_FUNCTION}|{_VARIABLE})([\w$]+)")


class Linkage(Enum):
    VISIBLE = "visible"
    WEAK = "weak"
    EXTERN = "extern"


def linked_symbols(ptx: str) -> dict[str, Linkage]:
    return {name: Linkage(linkage) for linkage, name in _SYMBOL.findall(ptx) if name not in _SYSTEM_CALLS}
