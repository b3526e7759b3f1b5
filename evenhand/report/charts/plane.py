"""Lines and scatters: one value against another, or against time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from evenhand.core.blocks import Chart
from evenhand.report.charts import scale as scales
from evenhand.report.charts import svg
from evenhand.report.charts.data import Mark
from evenhand.report.charts.scale import Scale
from evenhand.report.charts.svg import FAINT, INK, MUTED, Panel

TOP, BOTTOM, RIGHT = 28.0, 208.0, 0.96
MOST_POINTS, MOST_POINTS_ALONE = 14, 26
"""A longer line gets its series' shape only now and then. A panel's only line has more room."""
ROW, MARGIN = 12, 0.025
Stretch = tuple[float, float, float, float]
"""What labels must avoid: its baseline, its two ends, and how far to keep above and below it."""


@dataclass(frozen=True)
class Frame:
    along: Scale
    value: Scale
    place: Callable[[Mark], float]
    left: float

    def x(self, along: float) -> float:
        return self.left + (RIGHT - self.left) * self.along.share(along)

    def y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * self.value.share(value)

    def at(self, mark: Mark) -> tuple[float, float]:
        return self.x(self.place(mark)), self.y(mark.value or 0)


def draw(chart: Chart, marks: list[Mark], scale: Scale, letters: int) -> Panel:
    along, place = _along(chart, marks)
    frame = Frame(along, scale, place, (max(len(words) for _, words in scale.ticks) + 2) / letters)
    drawn = _axes(chart, frame)
    ordered = sorted(marks, key=lambda mark: (mark.series, place(mark)))
    most = MOST_POINTS if len({mark.series for mark in marks}) > 1 else MOST_POINTS_ALONE
    for _, group in groupby(ordered, lambda mark: mark.series):
        own = list(group)
        drawn += _joined(own, frame) if chart.kind == "lines" else _whiskers(own, frame)
        every = -(-len(own) // most) if chart.kind == "lines" else 1
        for index, mark in enumerate(own):
            alone = all(other.value is None for other in own[max(index - 1, 0) : index + 2 : 2])
            ringed = mark.marked and mark.label is None
            if mark.value is not None and (index % every == 0 or alone or ringed):
                drawn.append(
                    svg.point(*frame.at(mark), mark.series, solid=mark.solid, ringed=ringed)
                )
    labels = _rules if chart.kind == "lines" else _names
    return Panel(drawn + labels(ordered, frame, letters), BOTTOM + 38)


def _along(chart: Chart, marks: list[Mark]) -> tuple[Scale, Callable[[Mark], float]]:
    if not any(isinstance(mark.along, str) for mark in marks):
        values = [float(end) for mark in marks for end in (mark.along, *(mark.span or ()))]
        log = chart.log and min(values) > 0
        scale = scales.logarithmic(values) if log else scales.linear(values, chart.along.format)
        return scale, lambda mark: float(mark.along)
    moments = {mark.name: scales.moment(str(mark.along)) for mark in marks}
    places = {name: moment for name, moment in moments.items() if moment is not None}
    if len(places) == len(moments):
        return scales.dated({at: name for name, at in places.items()}), lambda m: places[m.name]
    places = {name: place for place, name in enumerate(moments)}
    return scales.ordinal(list(places)), lambda mark: places[mark.name]


def _axes(chart: Chart, frame: Frame) -> list[Markup]:
    unit = ", points" if chart.value.format == "points" else ""
    drawn = [svg.text(chart.value.heading + unit, 0, 12, fill=MUTED, small=True)]
    for tick, words in frame.value.ticks:
        y = frame.y(tick)
        drawn.append(svg.line(frame.left, y, RIGHT, y, FAINT))
        drawn.append(svg.text(words, frame.left - 0.02, y + 4, "end", fill=MUTED, small=True))
    for tick, words in frame.along.ticks:
        x = frame.x(tick)
        anchor = "end" if x > 0.9 and len(words) > 3 else "middle"
        drawn.append(svg.line(x, BOTTOM, x, BOTTOM + 4, MUTED))
        x = 1 if anchor == "end" else x
        drawn.append(svg.text(words, x, BOTTOM + 17, anchor, fill=MUTED, small=True))
    unit = ", points" if chart.along.format == "points" else ""
    heading, middle = chart.along.heading + unit, (frame.left + RIGHT) / 2
    drawn.append(svg.text(heading, middle, BOTTOM + 33, "middle", fill=MUTED, small=True))
    if chart.rule:
        y = frame.y(chart.rule[0])
        drawn.append(svg.line(frame.left, y, RIGHT, y, INK, 1.25, "3 2"))
    low, high = max(frame.along.low, frame.value.low), min(frame.along.high, frame.value.high)
    if chart.diagonal and low < high:
        drawn.append(svg.line(frame.x(low), frame.y(low), frame.x(high), frame.y(high), MUTED))
    return drawn


def _joined(marks: list[Mark], frame: Frame) -> list[Markup]:
    """A line with its band. An undefined value breaks both."""
    colour, dash = svg.colour_of(marks[0].series), svg.dash_of(marks[0].series)
    shapes, lone = [], []
    for defined, group in groupby(marks, lambda mark: mark.value is not None):
        run = list(group)
        if not defined:
            continue
        banded = [(frame.at(m)[0], m.interval) for m in run if m.interval]
        lone += run if len(banded) == 1 else []
        edge = [(x, frame.y(low)) for x, (low, _) in banded]
        edge += [(x, frame.y(high)) for x, (_, high) in reversed(banded)]
        if len(banded) > 1:
            shapes.append(svg.tag("polygon", points=_path(edge), fill=colour, opacity=0.12))
        stroke = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dash, "fill": "none"}
        path = _path([frame.at(mark) for mark in run])
        shapes.append(
            svg.tag("polyline", points=path, vector_effect="non-scaling-stroke", **stroke)
        )
    # Points cannot be given in per cent, so these shapes are stretched to the panel's width.
    box = {"viewBox": f"0 0 100 {BOTTOM + 2}", "preserveAspectRatio": "none"}
    return [svg.tag("svg", *shapes, height=BOTTOM + 2, **box), *_whiskers(lone, frame)]


def _path(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{100 * x:.2f},{y:.1f}" for x, y in points)


def _whiskers(marks: list[Mark], frame: Frame) -> list[Markup]:
    drawn = []
    for mark in (mark for mark in marks if mark.value is not None):
        (x, y), colour = frame.at(mark), svg.colour_of(mark.series) + "88"
        if ends := mark.interval:
            drawn.append(svg.line(x, frame.y(ends[0]), x, frame.y(ends[1]), colour))
        if ends := mark.span:
            drawn.append(svg.line(frame.x(ends[0]), y, frame.x(ends[1]), y, colour))
    return drawn


def _rules(marks: list[Mark], frame: Frame, letters: int) -> list[Markup]:
    """An upright rule at each label, which names what follows it."""
    drawn: list[Markup] = []
    taken: list[Stretch] = []
    for x, label in {(frame.at(mark)[0], mark.label): None for mark in marks if mark.label}:
        leftward = x > 0.55 and x + MARGIN + len(label) / letters > 1
        words = f"{label} →" if leftward else label
        rows = [TOP + 10 + ROW * step for step in range(int(BOTTOM - TOP) // ROW)]
        drawn.append(svg.line(x, TOP, x, BOTTOM, MUTED, 1, "1 3"))
        if spot := _free(x, rows, len(words) / letters, leftward, taken):
            drawn.append(svg.text(words, *spot, "end" if leftward else None, small=True))
    return drawn


def _names(marks: list[Mark], frame: Frame, letters: int) -> list[Markup]:
    """Words near their point, and clear of other points, which they would seem to name."""
    marks = [mark for mark in marks if mark.value is not None]
    taken: list[Stretch] = []
    for mark in marks:
        x, y = frame.at(mark)
        low, high = (frame.x(end) for end in mark.span) if mark.span else (x, x)
        taken.append((y + 4, min(low, x - MARGIN / 2), max(high, x + MARGIN / 2), ROW * 2 / 3))
    drawn: list[Markup] = []
    for (x, y), label in {(frame.at(mark), mark.label): None for mark in marks if mark.label}:
        rows = sorted(range(int(TOP), int(BOTTOM), 3), key=lambda row: abs(row - y - 4))
        if spot := _free(x, rows, len(label) / letters, x > 0.55, taken):
            drawn.append(svg.text(label, *spot, "end" if x > 0.55 else None, small=True))
            if abs(spot[1] - y - 4) > ROW / 2:
                drawn.append(svg.line(x, y, spot[0], spot[1] - 4, INK, 0.75))
    return drawn


def _free(
    x: float, rows: Sequence[float], width: float, leftward: bool, taken: list[Stretch]
) -> tuple[float, float] | None:
    """Where to anchor words beside `x`, in the first row with room, which is then taken."""
    start = x - MARGIN - width if leftward else x + MARGIN
    end = start + width
    for y in rows:
        if not any(abs(y - row) < room and start < b and a < end for row, a, b, room in taken):
            taken.append((y, start, end, ROW))
            return end if leftward else start, y
    return None
