"""The AMD processors that pobi compiles for, and the target strings that name them."""

import functools
from dataclasses import dataclass

from pobi.errors import UnsupportedError

_XNACK, _BOTH = ("xnack",), ("sramecc", "xnack")
_KIB = 1024


@dataclass(frozen=True)
class Family:
    """Processors that pobi treats alike. LLVM knows their finer differences."""

    names: str
    generation: int
    modes: tuple[str, ...] = ()  # what HIP may report as on or off, which a code object must match
    has_dot: bool = False
    has_known_clock: bool = False  # the real-time counter runs at 100 MHz; on others its rate varies
    shared_limit: int = 64 * _KIB


FAMILIES = (
    Family("gfx802 gfx803 gfx805", 8),
    Family("gfx900 gfx902 gfx904 gfx909 gfx90c", 9, _XNACK),
    Family("gfx906 gfx908 gfx90a", 9, _BOTH, has_dot=True),
    Family("gfx942", 9, _BOTH, has_dot=True, has_known_clock=True),
    Family("gfx950", 9, _BOTH, has_dot=True, has_known_clock=True, shared_limit=160 * _KIB),
    Family("gfx1010 gfx1013", 10, _XNACK, has_known_clock=True),
    Family("gfx1011 gfx1012", 10, _XNACK, has_dot=True, has_known_clock=True),
    Family("gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036", 10, has_dot=True, has_known_clock=True),
    Family("gfx1100 gfx1101 gfx1102 gfx1103", 11, has_dot=True, has_known_clock=True),
    Family("gfx1150 gfx1151 gfx1152 gfx1153", 11, has_dot=True, has_known_clock=True),
    Family("gfx1200 gfx1201", 12, has_dot=True, has_known_clock=True),
)
PROCESSORS = {name: family for family in FAMILIES for name in family.names.split()}


@dataclass(frozen=True)
class Target:
    processor: str
    family: Family
    wave_size: int
    modes: tuple[str, ...]  # as LLVM spells them, such as "+xnack". Code runs with the others on or off.

    @property
    def generation(self) -> int:
        return self.family.generation


@functools.cache
def parse_target(text: str) -> Target:
    """Reads `gfx90a:sramecc+:xnack-`, as HIP names a card, with an optional `:wave64`."""
    processor, *options = text.split(":")
    if processor not in PROCESSORS:
        raise UnsupportedError(f"unknown AMD processor {processor!r}; pobi knows {', '.join(PROCESSORS)}")
    family = PROCESSORS[processor]
    known = ["wave64", *(mode + sign for mode in family.modes for sign in "+-")]
    for option in options:
        if option not in known:
            raise UnsupportedError(f"{processor} has no option {option!r}; it has {', '.join(known)}")
    if len({option.rstrip("+-") for option in options}) < len(options):
        raise UnsupportedError(f"target {text!r} gives an option twice; keep one")
    wave_size = 64 if "wave64" in options or family.generation < 10 else 32
    modes = tuple(option[-1] + option[:-1] for option in options if option != "wave64")
    return Target(processor, family, wave_size, modes)
