"""Draws a search's progress as SVG: each version's speed, and the best so far."""

import itertools
import math
from xml.etree import ElementTree

from pobi.assist.tuning.record import Measurement, Search

_WIDTH, _HEIGHT = 720, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 700, 44, 300
_OPTIONS, _MODEL, _WRONG, _WINNER, _FAINT = "#1f6fb2", "#d07a00", "#c22", "#17843b", "#ddd"
_LEGEND = {"● launch shapes and options": _OPTIONS, "● a model's kernel": _MODEL, "■ rejected": _WRONG}
_MOST_TICKS = 8


def plot(search: Search) -> bytes:
    return _Chart(search).draw()


class _Chart:
    def __init__(self, search: Search) -> None:
        self._search = search
        highest = max([1.0, *(max(each.estimate, each.confirmed or 0) for each in search.measurements)])
        self._step = 2.0 ** math.ceil(math.log2(highest / _MOST_TICKS))
        self._ticks = int(highest / self._step) + 1
        self._svg = ElementTree.Element(
            "svg", {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {_WIDTH} {_HEIGHT}"}
        )
        self._svg.set("style", "font: 13px system-ui, sans-serif; background: white")

    def draw(self) -> bytes:
        search = self._search
        self._add("text", f"{search.title} on {search.device}: speed against the original", x=_LEFT, y=24)
        self._axes()
        best = itertools.accumulate((each.estimate for each in search.measurements), max, initial=1.0)
        points = (f"{self._x(n + step)},{self._y(ratio)}" for n, ratio in enumerate(best) for step in (0, 1))
        self._add("polyline", points=" ".join(points), fill="none", stroke="#555")
        for place, measurement in enumerate(search.measurements):
            self._mark(self._x(place + 1), measurement, place == search.winner)
        for place, (label, colour) in enumerate([*_LEGEND.items(), ("○ the winner, confirmed", _WINNER)]):
            self._add("text", label, x=(_LEFT, 260, 410, 510)[place], y=_HEIGHT - 14, fill=colour)
        return bytes(ElementTree.tostring(self._svg, encoding="utf-8"))

    def _axes(self) -> None:
        for ratio in (tick * self._step for tick in range(self._ticks + 1)):
            y = self._y(ratio)
            self._add("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, stroke=_FAINT)
            self._add("text", f"{ratio:g}", x=_LEFT - 8, y=y + 4, text_anchor="end")
        self._add(
            "line", x1=_LEFT, x2=_RIGHT, y1=self._y(1), y2=self._y(1), stroke="#555", stroke_dasharray=4
        )
        label = f"{len(self._search.measurements)} versions, in the order in which they were tried"
        self._add("text", label, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 22, text_anchor="middle")

    def _mark(self, x: float, measurement: Measurement, is_winner: bool) -> None:
        if measurement.failure:
            mark = self._add("rect", x=x - 4, y=_BOTTOM - 4, width=8, height=8, fill=_WRONG)
        else:
            colour = _MODEL if measurement.source else _OPTIONS
            mark = self._add("circle", cx=x, cy=self._y(measurement.estimate), r=4, fill=colour)
        ElementTree.SubElement(mark, "title").text = measurement.description
        if is_winner and measurement.confirmed:
            y = self._y(measurement.confirmed)
            self._add("circle", cx=x, cy=y, r=8, fill="none", stroke=_WINNER, stroke_width=2)

    def _x(self, number: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * number / (len(self._search.measurements) + 1), 1)

    def _y(self, ratio: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * ratio / (self._ticks * self._step), 1)

    def _add(self, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        element = ElementTree.SubElement(self._svg, tag, named)
        element.text = "".join(filter(str.isprintable, text))
        return element
