"""Textures and surfaces.

pobi's handles have 64 bits, and machine code passes only 32. So a handle must be read straight from the
parameters or the constants, where its other half lies beside it.
"""

from pobi.sass.instruction import Constant
from pobi.sass.lifting.emitter import Emitter, NotLiftedError, braces, rule

_COORDINATES = {"1D": 1, "A1D": 1, "2D": 2, "A2D": 2, "3D": 3, "CUBE": 3, "ACUBE": 3}
_BOUNDS = {"IGN": "zero", "NEAR": "clamp", "TRAP": "trap"}
_SURFACE_TYPES = {
    "U8": "b8",
    "S8": "b8",
    "U16": "b16",
    "S16": "b16",
    "": "b32",
    "64": "v2.b32",
    "128": "v4.b32",
}
_WORDS = {"64": 2, "128": 4}


def _handle(code: Emitter) -> str:
    place = code.instruction.operands["handle"].value
    if not isinstance(place, Constant) or not code.banks.holds_handle(place):
        raise NotLiftedError("a handle that is neither a parameter nor a constant")
    return code.pair("handle")


def _vector(values: list[str]) -> str:
    """PTX has vectors of one, two and four."""
    return braces(values + values[-1:] if len(values) == 3 else values)


def _place(code: Emitter, values: list[str]) -> str:
    return f"[{_handle(code)}, {_vector(values)}]"


def _arguments(code: Emitter, extras: int) -> tuple[list[str], list[str]]:
    """Any layer with the coordinates, and then the rest. With `SCR`, `a` and `b` share them evenly."""
    geometry = code.modifier("geometry")
    count = _COORDINATES[geometry] + geometry.startswith("A")
    in_first = (count + extras + 1) // 2 if code.instruction.has("SCR") else count
    values = code.words("a", in_first) + code.words("b", count + extras - in_first)
    return values[:count], values[count:]


def _read_texture(code: Emitter, opcode: str, *sources: str) -> None:
    """Nothing says what type the channels have. They are floats wherever they can be filtered."""
    channels = [code.temporary() for _ in range(4)]
    code.effect(f"{opcode} {', '.join([braces(channels), *sources])}")
    wanted = [each for place, each in enumerate(channels) if code.instruction.number("channels") >> place & 1]
    code.write("d", wanted[:2])
    code.write("c", wanted[2:])


def _offsets(code: Emitter, word: str, first: int, stride: int, bits: int) -> str:
    count = _COORDINATES[code.modifier("geometry")]
    return _vector([code.op("bfe.s32", word, first + axis * stride, bits) for axis in range(count)])


@rule("TEX", "TLD", "TLD4")
def _texture(code: Emitter) -> None:
    """After the coordinates come a level, offsets, and a depth to compare with or the number of a sample."""
    name, has, geometry = code.instruction.name, code.instruction.has, code.modifier("geometry").lower()
    has_level = code.modifier("level") == "LL"
    coordinates, extras = _arguments(code, has_level + has("AOFFI") + has("DC") + has("MS"))
    if has("AOFFI"):
        extras[has_level] = _offsets(code, extras[has_level], 0, *((8, 6) if name == "TLD4" else (4, 4)))
    if has("DC"):  # only its type tells it from an offset
        extras[-1] = code.op("mov.b32", extras[-1], kind="f32")
    if has("MS"):  # CUDA makes no texture with several samples
        extras.pop()
    opcode = f"tld4.{code.modifier('channel').lower()}" if name == "TLD4" else f"tex{'.level' * has_level}"
    type = "s32" if name == "TLD" else "f32"
    _read_texture(code, f"{opcode}.{geometry}.v4.f32.{type}", _place(code, coordinates), *extras)


@rule("TXD")
def _with_gradients(code: Emitter) -> None:
    """`b` has the two derivatives of each coordinate in turn. After the coordinates, a word has the rest."""
    geometry = code.modifier("geometry")
    count = _COORDINATES[geometry]
    coordinates, derivatives = code.words("a", count), code.words("b", 2 * count)
    extras = [braces(derivatives[::2]), braces(derivatives[1::2])]
    if geometry.startswith("A"):
        coordinates.insert(0, code.op("and.b32", code.word("a", count), 0xFFFF))
    if code.instruction.has("AOFFI"):
        extras.append(_offsets(code, code.word("a", count), 16, 4, 4))
    _read_texture(code, f"tex.grad.{geometry.lower()}.v4.f32.f32", _place(code, coordinates), *extras)


def _surface(code: Emitter, type: str) -> tuple[str, str]:
    """The opcode's modifiers, and the place. A layer comes last here, and first in PTX."""
    geometry = code.modifier("geometry")
    count = _COORDINATES[geometry]
    values = code.words("a", count + geometry.startswith("A"))
    modifiers = f"{geometry.lower()}.{type}.{_BOUNDS[code.modifier('bounds')]}"
    return modifiers, _place(code, values[count:] + values[:count])


@rule("SULD")
def _read_surface(code: Emitter) -> None:
    size = code.modifier("size")
    modifiers, place = _surface(code, _SURFACE_TYPES[size])
    is_narrow = size[:1] in ("U", "S")
    results = [code.temporary("b16" if is_narrow else "b32") for _ in range(_WORDS.get(size, 1))]
    code.effect(f"suld.b.{modifiers} {braces(results)}, {place}")
    code.write("d", code.op(f"cvt.{size[0].lower()}32.{size.lower()}", results[0]) if is_narrow else results)


@rule("SUST")
def _write_surface(code: Emitter) -> None:
    size = code.modifier("size")
    modifiers, place = _surface(code, _SURFACE_TYPES[size])
    values = code.words("b", _WORDS.get(size, 1))
    if size[:1] in ("U", "S"):
        values = [code.op("cvt.u16.u32", values[0], kind="b16")]
    code.effect(f"sust.b.{modifiers} {place}, {braces(values)}")


@rule("SUST.P")
def _write_texel(code: Emitter) -> None:
    count = int(code.modifier("count"))
    modifiers, place = _surface(code, f"v{count}.b32" if count > 1 else "b32")
    code.effect(f"sust.p.{modifiers} {place}, {braces(code.words('b', count))}")


@rule("SURED")
def _combine_with_surface(code: Emitter) -> None:
    combine, type = code.modifier("combine").lower(), code.modifier("type").lower()
    modifiers, place = _surface(code, f"b{type[1:]}" if combine in ("and", "or") else type)
    value = code.pair("b") if type.endswith("64") else code.word("b")
    code.effect(f"sured.b.{combine}.{modifiers} {place}, {value}")
