"""A table's values as the text that every view shows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, log10
from typing import Any

from evenhand.core.blocks import Column, Format
from evenhand.core.metrics import MEAN_SCORE, metric_words

Row = Mapping[str, Any]
WITHHELD = "withheld"
# Each has a shape of its own, so that nothing rests on colour.
SIGNS = {
    "breach": "▲",
    "failed": "▲",
    "warning": "◆",
    "inconclusive": "?",
    "clear": "✓",
    "note": "•",
}
# Control characters steer a terminal, and direction overrides turn the figures after them round.
_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Shown:
    text: str
    details: tuple[str, ...] = ()
    """Small print, such as an interval."""
    order: float | None = None
    """What it sorts by, when that is not its text."""
    tone: str | None = None
    """One of `SIGNS`, or `blank`."""
    link: str | None = None

    @property
    def signed(self) -> str:
        return f"{SIGNS[self.tone]} {self.text}" if self.tone in SIGNS else self.text

    @property
    def inline(self) -> str:
        return f"{self.signed} ({'; '.join(self.details)})" if self.details else self.signed


def visible(text: object) -> str:
    """One line, in which characters that would act are spelt out."""
    line = str(text).replace("\n", " ")
    if line.isprintable():
        return line
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], line)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def is_figure(column: Column) -> bool:
    return column.format not in ("text", "verdict")


def format_of(column: Column, row: Row) -> Format:
    """A mean score sits in the same column as the rates, and is not one."""
    is_score = row.get("metric") == MEAN_SCORE and column.format in ("percent", "points")
    return "number" if is_score else column.format


def figure(value: float, form: Format, digits: int | None = None) -> str:
    if form == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if form in ("percent", "points"):
        value, unit = 100 * value, "%" if form == "percent" else " pts"
        digits = 1 if digits is None else digits
        # A rare outcome must not read as none.
        if value and not round(value, digits) and abs(value) > 1e-6:
            digits = -floor(log10(abs(value)))
    else:
        unit = ""
        digits = _places(value, form) if digits is None else digits
    return f"{value:z,.{digits}f}{unit}".replace("-", "−")


def _places(value: float, form: Format) -> int:
    size = abs(value)
    if form == "count":
        return int(size < 100 and round(size, 1) != round(size))
    if size >= 1000 or size < 1e-9:
        return 0
    return 1 if size >= 100 else 2 if size >= 1 else max(3, 1 - floor(log10(size)))


def words(column: str, value: object, names: Mapping[str, str]) -> str:
    """A value that names something. A user's own text comes back as it is."""
    if str(value) in names:
        return names[str(value)]
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return metric_words(str(value)) if column in ("metric", "constraint") else visible(value)


def show(column: Column, row: Row) -> Shown:
    value = row[column.name]
    if value is None:
        return _absent(column, row)
    link = _relative(row[column.link]) if column.link else None
    if column.format == "verdict":
        tone = value if value in SIGNS else None
        rank = list(SIGNS).index(tone) if tone else None
        return Shown(words(column.name, value, column.names), (), rank, tone, link)
    if column.format == "text" or isinstance(value, str):
        order = value if isinstance(value, int | float) else None
        return Shown(words(column.name, value, column.names), (), order, None, link)
    form = format_of(column, row)
    ends = [row[name] for name in column.interval or ()]
    details: tuple[str, ...] = ()
    if ends and None not in ends:
        low, high = (figure(end, form, column.digits).removesuffix(" pts") for end in ends)
        details = (f"{low.removesuffix('%')} to {high}",)
    return Shown(figure(value, form, column.digits), details, value, None, link)


def _absent(column: Column, row: Row) -> Shown:
    if row.get(WITHHELD) and is_figure(column):
        return Shown(WITHHELD, tone="blank")
    if column.blank is not None or not is_figure(column):
        default = "not checked" if column.format == "verdict" else ""
        return Shown(default if column.blank is None else column.blank, tone="blank")
    why = row.get("undefined")
    return Shown("undefined", (visible(why),) if isinstance(why, str) else (), tone="blank")


def _relative(address: object) -> str | None:
    """A stored result is not trusted to point anywhere but at a file nearby."""
    text = visible(address or "").strip()
    return text if text and not re.match(r"[/\\]|[^/]*:", text) else None
