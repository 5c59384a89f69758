"""Respells what nvcc accepts and clang refuses, so that the pass can be run again.

clang's messages say where to look, so a source that it compiles without complaint is never changed. A repair
keeps the meaning that nvcc gives, and keeps every line in its place.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

# The one warning that is acted on, because the code that follows it is wrong.
WIDE_SHIFT_WARNING = "-Wshift-count-overflow"
# The member of this union is a __shared__ variable whose constructor must not run.
SHARED_HOLDER = "__pobi_holds_"

_PLACE = re.compile(r"(?m)^(.+?):(\d+):(\d+): (?:error|warning|note): (.*)")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_SPACED_LAUNCH = re.compile(r"(?<!operator)(?<!operator )(< *< *<)([^;<][^;]*?)(> *> *>)(?=\s*\()")
_SHARED_DECLARATION = re.compile(r"(?:static +)?__shared__ +(?:static +)?")
_SOLE_DECLARATOR_END = re.compile(r"(\w+)\s*(?:\[[^\];]*\]\s*)*;")
_NULL_MEMBER = re.compile(r"& *(\( *)?\( *\( *([\w:<>, ]+?) *\* *\) *0 *\) *-> *([\w.]+)(?(1) *\))")


def repair(log: str, edited: dict[str, str], standard_input: str) -> str:
    """Mend what `log` complains of: files go into `edited` by their paths, and the new input is returned."""
    # From the end, so that a repair does not move the places that are still to come.
    for name, line, column, complaint in sorted(set(_places(log)), reverse=True):
        mend = _REPAIRS[complaint]
        if name in edited or (Path(name).is_file() and not _names(standard_input, name)):
            text = edited.get(name) or Path(name).read_bytes().decode("latin-1")
            if (mended := mend(text, _offset(text, line, column))) != text:
                edited[name] = mended
        elif directive := _names(standard_input, name):
            head, text = standard_input[: directive.end()], standard_input[directive.end() :]
            standard_input = head + mend(text, _offset(text, line, column))
    return standard_input


def _names(standard_input: str, name: str) -> re.Match[str] | None:
    """The directive that gives the input this name."""
    escaped = "".join(f"\\{byte:03o}" for byte in name.encode(errors="surrogateescape"))
    return re.search(rf'#line 1 "(?:{re.escape(name)}|{re.escape(escaped)})"\n', standard_input)


def _places(log: str) -> Iterator[tuple[str, int, int, str]]:
    """Each message that has a repair: its file, line and column, and its key in `_REPAIRS`."""
    message = ""
    for place in _PLACE.finditer(log):
        if not place[4].startswith("expanded from macro"):  # such a note follows a message into the macro
            # In a constant expression the message on a shift has its count.
            message = re.sub(r"^shift count \d+", "shift count", place[4])
        for complaint in filter(message.startswith, _REPAIRS):
            yield place[1], int(place[2]), int(place[3]), complaint


def _offset(text: str, line: int, column: int) -> int:
    return sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1]) + column - 1


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _double_percent_signs(text: str, at: int) -> str:
    """asm("mov.u32 %0, %laneid;") needs %%laneid."""
    for string in _STRING.finditer(text, _line_start(text, at)):
        if string.start() > at:
            break
        if at < string.end():
            doubled = re.sub(r"%%|%(?=[A-Za-z_](?!\d))", "%%", string[0])
            return text[: string.start()] + doubled + text[string.end() :]
    return text


def _join_launch_brackets(text: str, at: int) -> str:
    """Some editors write kernel << <grid, block>> > (...)."""
    return _SPACED_LAUNCH.sub(lambda m: "<<<".ljust(len(m[1])) + m[2] + ">>>".ljust(len(m[3])), text)


def _mend_launch(text: str, at: int) -> str:
    """kernel<<<{2, 2}, block>>> needs dim3{2, 2}."""
    opening = text.rfind("<<<", 0, at)
    if text.startswith("{", at) and opening >= 0 and ">>>" not in text[opening:at]:
        return f"{text[:at]}dim3{text[at:]}"
    return _join_launch_brackets(text, at)


def _drop_device_beside_shared(text: str, at: int) -> str:
    start = _line_start(text, at)
    pair = re.compile(r"__device__ +__shared__|__shared__ +__device__").search(text, start)
    if pair is None or "\n" in text[start : pair.start()]:
        return text
    return text[: pair.start()] + "__shared__".ljust(len(pair[0])) + text[pair.end() :]


def _drop_stray_unroll(text: str, at: int) -> str:
    """nvcc ignores the pragma where no loop follows it."""
    pragma = re.search(r"#[ \t]*pragma[ \t]+unroll\b[^\r\n]*(?=\s*\Z)", text[: _line_start(text, at)])
    return text[: pragma.start()] + " " * len(pragma[0]) + text[pragma.end() :] if pragma else text


def _skip_shared_constructor(text: str, at: int) -> str:
    """nvcc runs no constructor for a __shared__ variable, and a union runs none for its member."""
    qualifiers = list(_SHARED_DECLARATION.finditer(text, _line_start(text, at), at))
    end = _SOLE_DECLARATOR_END.match(text, at)
    if not qualifiers or end is None or text[:at].rstrip().endswith(","):
        return text
    name, member = end[1], text[qualifiers[-1].end() : end.end()]
    holder = SHARED_HOLDER + name
    special_members = f"__device__ {holder}() {{}} __device__ ~{holder}() {{}}"
    union = f"static __shared__ union {holder} {{ {member} {special_members} }} {holder}_;"
    # A lambda that captures by value would see a local reference as const. `device_ir` drops the storage.
    reference = f"static constexpr auto& {name} = {holder}_.{name};"
    return f"{text[: qualifiers[-1].start()]}{union} {reference}{text[end.end() :]}"


def _drop_dynamic_shared_size(text: str, at: int) -> str:
    """The launch gives the size of `extern __shared__ float tile[64]`, and nvcc ignores the one written."""
    array = re.compile(r"__shared__[^;\[\n]*\[([^\]\n]+)\]").match(text, at)
    return text[: array.start(1)] + " " * len(array[1]) + text[array.end(1) :] if array else text


def _shift_every_bit_out(text: str, at: int) -> str:
    """`1u << 32` is 0 to nvcc. With `<<=` or `>>=` the result is undefined there too."""
    if not re.compile(r"(<<|>>)(?![=<>])").match(text, at):
        return text
    return f"{text[:at]}<< ::__pobi::wide_shift() {text[at:]}"


def _use_offsetof(text: str, at: int) -> str:
    """&((T*)0)->member is a constant to nvcc. It serves as a number or a truth, as an offset can."""
    start = _line_start(text, at)
    line, ending, rest = text[start:].partition("\n")
    return text[:start] + _NULL_MEMBER.sub(r"__builtin_offsetof(\2, \3)", line) + ending + rest


# By the start of clang's message. Each takes a text and an offset, and leaves what it does not recognise.
_REPAIRS: dict[str, Callable[[str, int], str]] = {
    "invalid % escape in inline assembly": _double_percent_signs,
    "expected expression": _mend_launch,
    "expected '>>>'": _join_launch_brackets,
    "__constant__, __device__, and __managed__ are not allowed on non-static": _drop_device_beside_shared,
    "expected a for, while, or do-while loop to follow '#pragma unroll'": _drop_stray_unroll,
    "__shared__ variable '": _drop_dynamic_shared_size,
    "initialization is not supported for __shared__": _skip_shared_constructor,
    "static assertion expression is not an integral constant": _use_offsetof,
    "shift count >= width of type": _shift_every_bit_out,
}
