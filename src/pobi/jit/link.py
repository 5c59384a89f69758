"""The worker's tasks for cuLink* and nvJitLink. `native/jit/link.cpp` is the other side.

Linking makes no code: the result is a bundle of the inputs' PTX, whose names are resolved again when a
kernel is compiled. These tasks find the PTX, and report now what would otherwise fail then.
"""

import re
from collections import Counter
from collections.abc import Iterator

from pobi.containers import archive, bundle, elf, find_code
from pobi.containers.code import DeviceCode
from pobi.errors import InvalidPtxError, NoPtxError
from pobi.jit import device_runtime, wire
from pobi.jit.tasks import LARGEST_CHECKED_TEXT
from pobi.ptx.index import build_index
from pobi.ptx.linker import Linker
from pobi.ptx.lowering.function import check_function
from pobi.ptx.lowering.symbols import ProgramSymbols
from pobi.ptx.lowering.system_calls import SYSTEM_CALLS
from pobi.ptx.scanner import Unit, is_defined, scan
from pobi.ptx.source import quote, read_source
from pobi.ptx.syntax import FunctionDeclaration, VariableDeclaration

# LLVM bitcode, bare and wrapped, and NVIDIA's container for it.
_LTO_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\xed\x43\x4e\x7f")
_NAME = re.compile(r"[A-Za-z_$%][\w$]*")
_MOST_ERRORS = 20


def read_input(code: memoryview, origin: str, capability: int) -> bytes:
    """The PTX of each piece of one input, as a list."""
    sources = []
    for image in bundle.read_images(code, origin):
        for module in _modules(image, origin):
            for piece, text in zip(module.pieces, module.sources(capability), strict=True):
                if piece.plain_text and len(text) <= LARGEST_CHECKED_TEXT:
                    _check_text(text)
                sources.append(text)
    return wire.blobs(sources)


def link(code: memoryview) -> bytes:
    """Takes the pieces' names and their PTX, as two lists. Gives the linked image."""
    reader = wire.Reader(code)
    names, sources = reader.texts(), reader.blobs()
    if not sources:
        raise InvalidPtxError("there is nothing to link; add PTX, or an image that holds it")
    units = [scan(read_source(source, name)) for name, source in zip(names, sources, strict=True)]
    if any(name in unit.symbols for unit in units for name in device_runtime.FUNCTIONS):
        sources.append(device_runtime.PTX)
        units.append(scan(read_source(device_runtime.PTX, device_runtime.NAME)))
    linker = Linker(units)
    errors = [error for unit in linker.units for error in _undefined_references(linker, unit)]
    if errors:
        raise InvalidPtxError("\n".join(errors[:_MOST_ERRORS]))
    build_index(linker)  # which checks the initialisers
    return bundle.write_images(sources)


def _modules(image: memoryview, origin: str) -> list[DeviceCode]:
    """Objects and libraries need not hold GPU code."""
    start = bytes(image[:8])
    if start.startswith(_LTO_MAGICS):
        raise NoPtxError(
            f"{origin} is NVIDIA's LTO IR, and pobi links PTX. Compile it without -dlto, or with pobi."
        )
    if start.startswith(elf.MAGIC):
        return list(elf.read_elf(image, origin))
    if start.startswith(archive.MAGIC):
        if device_runtime.is_nvidias_library(image):
            return []
        members = archive.read_members(image, origin)
        objects = [member for member in members if member[: len(elf.MAGIC)] == elf.MAGIC]
        return [module for member in objects for module in elf.read_elf(member, origin)]
    return find_code(image, origin)


def _check_text(source: bytes) -> None:
    """Only its functions: an initialiser may name a variable of another input."""
    linker = Linker([scan(read_source(source, "PTX"))])
    for symbol in linker.symbols:
        if isinstance(symbol, FunctionDeclaration):
            check_function(ProgramSymbols(linker), symbol)


def _undefined_references(linker: Linker, unit: Unit) -> Iterator[str]:
    missing = [
        symbol
        for name in unit.symbols
        if (symbol := linker.resolve(unit.source, name))
        and not is_defined(symbol)
        and name not in SYSTEM_CALLS
        and not (isinstance(symbol, VariableDeclaration) and symbol.space == "shared")
    ]
    mentions = Counter(_NAME.findall(unit.source.text)) if missing else Counter()
    for symbol in missing:
        if mentions[symbol.name] > 1:  # the first is its declaration
            yield (
                f"{unit.source.label} line {symbol.line}: undefined reference to {quote(symbol.name)}; "
                "add the input that defines it"
            )
