"""Chooses among a module's cubins."""

from pobi.containers.code import DeviceCode, Kind, Version, targets_of
from pobi.errors import NoPtxError
from pobi.sass.machine_kernel import TABLES
from pobi.sass.module import SassModule


def can_lift(code: DeviceCode) -> bool:
    return bool(_liftable(code))


def open_machine_code(code: DeviceCode, capability: int) -> SassModule:
    """The newest cubin that a GPU of this capability could run, or else the nearest."""
    versions = _liftable(code)
    if not versions:
        raise NoPtxError(
            f"{code.origin} holds no PTX, and {_why_not(code)}. Rebuild it with `nvcc -arch=sm_80`."
        )
    best = min(versions, key=lambda each: (not each.suits(capability), abs(each.architecture - capability)))
    return SassModule(code.expand(best), code.origin)


def _why_not(code: DeviceCode) -> str:
    if not _is_linked(code):
        return "its machine code is relocatable, and only NVIDIA's linker can join that"
    known = ", ".join(f"sm_{architecture}" for architecture in TABLES)
    return f"its machine code is for {targets_of(code.pieces)}, where pobi lifts {known}"


def _is_linked(code: DeviceCode) -> bool:
    return len(code.pieces) == 1 and not code.is_relocatable


def _liftable(code: DeviceCode) -> list[Version]:
    versions = code.pieces[0].versions if _is_linked(code) else ()
    return [each for each in versions if each.kind is Kind.MACHINE_CODE and each.architecture in TABLES]
