"""What PTX for sm_10 to sm_13 means without saying it."""

from pobi.ptx.syntax import Body, Instruction

FIRST_WITH_SUBNORMALS = 20

_FLUSHING = "add sub mul fma mad div abs neg min max rcp sqrt rsqrt sin cos lg2 ex2 set setp slct cvt"


def flush_by_default(body: Body) -> None:
    """Those processors flush subnormal f32 operands and results, as `.ftz` asks later ones to."""
    for statement in body.statements:
        if isinstance(statement, Instruction) and _flushes(*statement.opcode.split(".")):
            statement.opcode += ".ftz"


def _flushes(name: str, *modifiers: str) -> bool:
    if name not in _FLUSHING.split() or "ftz" in modifiers:
        return False
    if name == "cvt":
        return "f32" in modifiers and not any(modifier.endswith("64") for modifier in modifiers)
    # The last type is that of the numbers compared, where there are two.
    types = [modifier for modifier in modifiers if modifier[-1:].isdigit()]
    return types[-1:] == ["f32"]
