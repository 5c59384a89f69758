"""An instruction's `line` is a line of PTX, or stands for an offset in machine code. 0 is no place."""

from collections.abc import Sequence

_FIRST_OFFSET = 1 << 30  # no text within the limits has so many lines


def line_of_offset(offset: int) -> int:
    return _FIRST_OFFSET + offset


def offset_of_line(line: int) -> int:
    return line % _FIRST_OFFSET


def describe_lines(lines: Sequence[int], noun: str = "PTX line") -> str:
    plural = "s" * (len(lines) > 1)
    if any(line >= _FIRST_OFFSET for line in lines):
        return f"offset{plural} {', '.join(f'{offset_of_line(line):#x}' for line in lines)}"
    return f"{noun}{plural} {', '.join(map(str, lines))}"


def describe_span(first: int, last: int) -> str:
    if last >= _FIRST_OFFSET:
        return f"{offset_of_line(first):#x}-{offset_of_line(last):#x}"
    return f"PTX {first}-{last}"
