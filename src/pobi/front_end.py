"""Chooses how a module is read: from its PTX wherever it has some, and from machine code only on request."""

import os

from pobi.containers import DeviceCode, find_code, find_ptx, read_file
from pobi.ptx import PtxModule
from pobi.switches import LIFT_SASS, is_switched_on


def is_lifting() -> bool:
    return is_switched_on(LIFT_SASS)


def is_readable(code: DeviceCode) -> bool:
    if code.has_ptx or not is_lifting():
        return code.has_ptx

    from pobi.sass import can_lift

    return can_lift(code)


def open_module(code: DeviceCode, capability: int, lifts: bool | None = None) -> PtxModule:
    """By default, the environment says whether machine code may be lifted."""
    if code.has_ptx or not (is_lifting() if lifts is None else lifts):
        return PtxModule(code.sources(capability))

    from pobi.sass import open_machine_code

    return open_machine_code(code, capability)


def find_readable(path: str | os.PathLike[str]) -> list[DeviceCode]:
    """The modules in a file that may be read. It is an error if there is none."""
    if not is_lifting():
        return find_ptx(path)
    modules = find_code(read_file(os.fspath(path)), os.fspath(path))
    return list(filter(is_readable, modules)) or modules  # which then say why they cannot be opened
