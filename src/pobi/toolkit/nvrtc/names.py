"""Name expressions. Each initialises a variable of ours, and the PTX shows which symbol it came to."""

import re
from collections.abc import Sequence

from pobi.toolkit.clang import CompileError

_ANCHOR = re.compile(
    r"^[^\n=]*\b__pobi_name_(?P<number>\d+)(?: = (?:generic\()?(?P<symbol>[\w$]+)\)?(?P<offset>[^;]*))?;\n",
    re.MULTILINE,
)


def anchors(expressions: Sequence[str]) -> str:
    """Source to put after the program's. It also instantiates the templates that are named."""
    return "".join(
        f'\n#line {number + 1} "name expressions"\n'
        f'extern "C" __attribute__((device, used)) const void* const __pobi_name_{number} = '
        f"(const void*)({expression});\n"
        for number, expression in enumerate(expressions)
    )


def take_lowered_names(ptx: str, expressions: Sequence[str]) -> tuple[str, list[str]]:
    """The PTX without our variables, and the name of each expression's symbol."""
    if not expressions:
        return ptx, []
    found = {int(match["number"]): match for match in _ANCHOR.finditer(ptx)}
    for number, expression in enumerate(expressions):
        match = found.get(number)
        if not match or not match["symbol"] or match["symbol"].isdigit() or match["offset"]:
            raise CompileError(
                f"name expressions({number + 1}): error: `{expression}` is not a kernel, "
                "or the address of a __device__ or __constant__ variable\n"
            )
    return _ANCHOR.sub("", ptx), [found[number]["symbol"] for number in range(len(expressions))]
