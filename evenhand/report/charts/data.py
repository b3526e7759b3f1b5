"""A chart's rows as marks, divided among its panels and series."""

from dataclasses import dataclass

from evenhand.core.blocks import Chart, Column, Format
from evenhand.report.cells import Row, Shown, capital, format_of, show, visible, words
from evenhand.report.tables import in_order


@dataclass(frozen=True)
class Mark:
    along: float | str
    name: str
    """`along`, as it is read."""
    series: int
    value: float | None
    interval: tuple[float, float] | None
    span: tuple[float, float] | None
    """The interval of `along`."""
    shown: Shown
    form: Format
    marked: bool
    label: str | None
    solid: bool

    @property
    def extent(self) -> list[float]:
        return [] if self.value is None else [self.value, *(self.interval or ())]


@dataclass(frozen=True)
class Plot:
    panels: dict[str, list[Mark]]
    """By title, which is empty for a lone panel."""
    series: dict[str, list[str]]
    """Each panel's names for its series, which are the same unless it is `apart`."""
    apart: bool
    """The panels are attributes, which each have groups of their own."""


def plot(chart: Chart, rows: list[Row]) -> Plot:
    rows = [row for row in rows if row[chart.along.name] is not None]
    found = Plot({}, {}, (chart.panel, chart.series) == ("attribute", "group"))
    for value in in_order(chart, chart.panel, rows) if chart.panel else [None]:
        own = [row for row in rows if chart.panel is None or row[chart.panel] == value]
        series = in_order(chart, chart.series, own if found.apart else rows) if chart.series else []
        places = {name: place for place, name in enumerate(series)}
        title = _title(chart, value)
        found.panels[title] = [
            _mark(chart, row, places[row[chart.series]] if chart.series else 0) for row in own
        ]
        found.series[title] = [words(chart.series or "", name, chart.names) for name in series]
    return found


def _title(chart: Chart, value: object) -> str:
    if chart.panel is None:
        return ""
    title = words(chart.panel, value, chart.names)
    if not isinstance(value, str) and str(value) not in chart.names:
        return f"{capital(chart.panel.replace('_', ' '))} {title}"
    return capital(title) if chart.panel in ("metric", "constraint", "mechanism") else title


def _ends(column: Column, row: Row) -> tuple[float, float] | None:
    ends = [row[name] for name in column.interval or ()]
    return (ends[0], ends[1]) if ends and None not in ends else None


def _mark(chart: Chart, row: Row, series: int) -> Mark:
    marked = row[chart.marked] if chart.marked else None
    return Mark(
        along=row[chart.along.name],
        name=show(chart.along, row).text,
        series=series,
        value=row[chart.value.name],
        interval=_ends(chart.value, row),
        span=_ends(chart.along, row),
        shown=show(chart.value, row),
        form=format_of(chart.value, row),
        marked=bool(marked),
        label=visible(marked) if marked and isinstance(marked, str) else None,
        solid=chart.solid is None or bool(row[chart.solid]),
    )
