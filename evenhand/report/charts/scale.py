"""Axes: where a value falls, and which values get a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil, floor, log10

from evenhand.core.blocks import Format
from evenhand.report.cells import figure

MOST_TICKS = 5
DAY = 86_400


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    log: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 1."""
        if self.high == self.low:
            return 0.5
        if self.log:
            return log10(value / self.low) / log10(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def linear(values: Iterable[float], form: Format) -> Scale:
    """Runs between round numbers that take in every value."""
    known = list(values) or [0]
    low, high = min(known), max(known)
    if high - low <= 1e-9 * abs(high):
        room = abs(low) / 10 or (0.1 if form in ("percent", "points") else 1)
        low, high = low - room * (low != 0), high + room * (form != "percent" or high < 1)
    unit = 10.0 ** floor(log10((high - low) / MOST_TICKS))
    for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit):
        step = max(step, 1) if form == "count" else step
        first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
        if last - first <= MOST_TICKS:
            break
    digits = max(0, -floor(log10(step) + 1e-9) - 2 * (form in ("percent", "points")))
    ticks = [(n * step, _tick(n * step, form, digits, step)) for n in range(first, last + 1)]
    return Scale(first * step, last * step, ticks)


def _tick(value: float, form: Format, digits: int, step: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if step >= size / 5 and abs(value) >= size:
            return f"{value / size:g}{letter}".replace("-", "−")
    return figure(value, "number" if form == "p" else form, digits).removesuffix(" pts")


def logarithmic(values: Sequence[float]) -> Scale:
    first, last = floor(log10(min(values))), ceil(log10(max(values)))
    powers = range(first, last + 1, ceil((last - first + 1) / (MOST_TICKS + 1)))
    return Scale(10.0**first, 10.0**last, [(10.0**n, f"{10.0**n:g}") for n in powers], log=True)


def moment(text: str) -> float | None:
    """An ISO date or time in seconds, or None for any other text."""
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        return None
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp() if "-" in text else None


def dated(places: dict[float, str]) -> Scale:
    """Labels the ends and the middle with the dates as written, so no time zone can shift them."""
    low, high = min(places), max(places)
    middle = min(places, key=lambda place: abs(place - (low + high) / 2))
    roomy = abs(middle - (low + high) / 2) < (high - low) / 12
    one_day = 0 < high - low < DAY and places[low][:10] == places[high][:10]
    shown = dict.fromkeys([low, *([middle] if roomy else []), high])
    ticks = [(at, places[at][11:19] if one_day and at > low else places[at][:10]) for at in shown]
    return Scale(low, high, ticks)


def ordinal(names: Sequence[str]) -> Scale:
    ticks = list(enumerate(names))[:: ceil(len(names) / 4)]
    return Scale(0, len(names) - 1, [(place, name) for place, name in ticks])
