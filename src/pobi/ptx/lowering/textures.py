"""Texture and surface instructions."""

from pobi.errors import UnsupportedError
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import ANY_TYPES, Form, lowers


@lowers("tex tld4 txq istypep suld sust sured suq", ANY_TYPES, pure=False)
def refuse(code: Emitter, form: Form) -> None:
    raise UnsupportedError("pobi cannot run this instruction yet")
