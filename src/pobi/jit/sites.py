"""The table of sites that follows a sanitized kernel's image. `sanitizer/sites.cpp` reads it."""

from functools import cache

from pobi.ir.interface import KernelInterface
from pobi.ir.lines import describe_lines
from pobi.ir.sanitizer.sites import Site, Sites
from pobi.ir.types import Space
from pobi.jit import wire
from pobi.ptx import Location, PtxModule

_SPACE_NUMBERS = {space: number for number, space in enumerate(Space)}


def encode_sites(sites: Sites, kernel: KernelInterface, module: PtxModule) -> bytes:
    """Sites that have the same place in the source, as unrolled ones do, share its number."""
    locate = cache(module.locate)
    places: dict[tuple[str, ...], int] = {}
    rows = []
    has_source_lines = False
    for site in sites:
        lines = sites.lines(site)
        locations = [locate(line) for line in lines if line]
        has_source_lines |= any(location.positions for location in locations)
        rows.append(_encode_site(site, lines[0], places.setdefault(_describe(locations), len(places))))
    header = wire.u32(kernel.parameter_size, has_source_lines, len(places))
    traces = [wire.u32(len(place)) + b"".join(map(wire.text, place)) for place in places]
    return b"".join([header, *traces, wire.u32(len(rows)), *rows])


def _encode_site(site: Site, ptx_line: int, place: int) -> bytes:
    numbers = (site.event, ptx_line, place, _SPACE_NUMBERS[site.space], site.size, site.strength)
    encoded = wire.u32(*numbers, site.releases, site.aligned)
    variable = site.variable
    if variable is None:
        return encoded + wire.text("") + wire.u64(0)
    return encoded + wire.text(variable.name) + wire.u64(0 if variable.dynamic else variable.size)


def _describe(locations: list[Location]) -> tuple[str, ...]:
    """The code's own line, and then each call that led to it."""
    return tuple(step for location in locations for step in _steps(location)) or ("an unknown line",)


def _steps(location: Location) -> list[str]:
    module = f" of module {location.module + 1}" if location.module else ""
    positions = [f"{position.file}:{position.line}" for position in location.positions]
    return positions or [f"{describe_lines([location.ptx_line])}{module}"]
