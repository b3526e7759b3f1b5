"""What a report is made of. Blocks hold plain text and point at a result's tables by name."""

from dataclasses import dataclass, field
from typing import Literal

Cell = str | bool | int | float
Format = Literal["text", "count", "percent", "points", "number", "p", "verdict"]


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False
    block: Literal["note"] = "note"


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    format: Format = "text"
    interval: tuple[str, str] | None = None
    """The columns with its interval's ends, shown beside the value."""
    blank: str | None = None
    """What stands for null: by default "undefined" for a number, and nothing for text."""
    digits: int | None = None
    """Decimal places, in place of the format's own."""
    names: dict[str, str] = field(default_factory=dict)
    """Plain words for values that are codes."""
    link: str | None = None
    """A column of relative addresses that the cells link to."""


@dataclass(frozen=True)
class Grid:
    """Some rows and columns of a table."""

    title: str
    table: str
    columns: list[Column]
    where: dict[str, list[Cell]] = field(default_factory=dict)
    """Keeps the rows that hold one of these values in each of these columns."""
    folded: bool = False
    """Detail that most readers skip."""
    caption: str | None = None
    """How to read it."""
    across: str | None = None
    """A column whose values each become a column, after `columns`, which then identify a row."""
    cells: list[Column] = field(default_factory=list)
    """What fills those columns: the first, with the others in small print."""
    block: Literal["grid"] = "grid"


@dataclass(frozen=True)
class Chart:
    """`value` against `along`: categories for intervals and bars, numbers or dates otherwise."""

    title: str
    table: str
    kind: Literal["intervals", "bars", "lines", "scatter"]
    along: Column
    value: Column
    series: str | None = None
    """A column whose values each get a line or a mark of their own."""
    panel: str | None = None
    """A column whose values each get a chart of their own, side by side."""
    marked: str | None = None
    """A column that is true, or holds a label, in the rows to point out."""
    rule: tuple[float, str] | None = None
    """A labelled line at one value, such as a limit."""
    where: dict[str, list[Cell]] = field(default_factory=dict)
    folded: bool = False
    caption: str | None = None
    """How to read it."""
    names: dict[str, str] = field(default_factory=dict)
    """Plain words for the series and panels whose values are codes."""
    solid: str | None = None
    """A column that is false in the rows to draw hollow, such as groups too small to compare."""
    log: bool = False
    """`along` is on a logarithmic scale."""
    diagonal: str | None = None
    """The label of a line on which `value` equals `along`."""
    block: Literal["chart"] = "chart"


Block = Note | Grid | Chart
ATTRIBUTE = Column("attribute", "Attribute")
GROUP = Column("group", "Group")
METRIC = Column("metric", "Measure")
