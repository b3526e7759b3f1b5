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
    series: list[str]


def plot(chart: Chart, rows: list[Row]) -> Plot:
    rows = [row for row in rows if row[chart.along.name] is not None]
    series = in_order(chart, chart.series, rows) if chart.series else []
    places = {value: place for place, value in enumerate(series)}
    found: dict[object, list[Mark]] = {
        value: [] for value in (in_order(chart, chart.panel, rows) if chart.panel else [None])
    }
    for row in rows:
        place = places[row[chart.series]] if chart.series else 0
        found[row[chart.panel] if chart.panel else None].append(_mark(chart, row, place))
    return Plot(
        {_title(chart, value): marks for value, marks in found.items() if marks},
        [words(chart.series or "", value, chart.names) for value in series],
    )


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
