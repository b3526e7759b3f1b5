"""Which rows a run covers, and how runs add up over time."""

import re
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from evenhand.settings.base import named
from evenhand.settings.columns import ColumnSettings

# Each unit as a multiple of one that a calendar counts in. A bare `m` could be either of two.
_UNITS = {
    **dict.fromkeys(["min", "minute"], ("minutes", 1)),
    **dict.fromkeys(["h", "hr", "hour"], ("minutes", 60)),
    **dict.fromkeys(["d", "day"], ("days", 1)),
    **dict.fromkeys(["w", "wk", "week"], ("days", 7)),
    **dict.fromkeys(["mo", "month"], ("months", 1)),
    **dict.fromkeys(["q", "quarter"], ("months", 3)),
    **dict.fromkeys(["y", "yr", "year"], ("months", 12)),
}
_CENTURY = {"minutes": 52_596_000, "days": 36_525, "months": 1_200}
YEARS = range(1800, 2201)


def length_of(text: str) -> tuple[str, int]:
    """A length of time as a number of `minutes`, `days` or `months`."""
    # A capital M is a month wherever it is used.
    plain = re.sub(r"(?<=\d)M$", "mo", text.strip()).lower()
    found = re.fullmatch(r"p?(\d{0,9})\s*([a-z]+?)s?", plain)
    if found is None or found[2] not in _UNITS:
        raise ValueError('give a whole number and a unit, such as "12h", "7d", "1 month" or "2y"')
    unit, multiple = _UNITS[found[2]]
    amount = int(found[1] or 1) * multiple
    if amount > _CENTURY[unit]:
        raise ValueError("the limit is 100 years")
    return unit, amount


def _length(text: str) -> str:
    length_of(text)
    return text


def _moment(value: object) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    try:
        year = datetime.fromisoformat(text).year
    except ValueError:
        raise ValueError("give a date such as 2024-03-01, or 2024-03-01T06:00+01:00") from None
    if year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return text


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError('give the name of a time zone, such as "Europe/Paris"') from None
    return name


Length = Annotated[str, AfterValidator(_length)]


class PeriodSettings(ColumnSettings):
    time: str | None = Field(None, description="the column that dates each decision")
    window: Length | None = Field(
        None, description="how far back from `as_of` a run reaches, such as `7d` or `1 month`"
    )
    as_of: Annotated[str, BeforeValidator(_moment)] | None = Field(
        None, description="a run covers the rows from before this date or time; now if unset"
    )
    outcome_delay: Length | None = Field(
        None, description="how long outcomes take; younger rows count for selection rates only"
    )
    timezone: Annotated[str, AfterValidator(_zone)] = Field(
        "UTC", description="the time zone of the schedule, and of dates and times that name none"
    )
    check_ripeness: bool = Field(
        True,
        description="give no verdict on a period whose outcomes are nearly all one class, unlike "
        "earlier ones",
    )
    model_version: str | None = Field(None, description="marks this run in history")
    lookback: Length | None = Field(
        None,
        description="how far back pooling and alerts reach; a year or four windows if unset, "
        "whichever is longer",
    )
    new_rows_only: bool = Field(
        False,
        description="with neither `time` nor `id`: each run's data has only rows that no other "
        "run had, so runs can be pooled",
    )
    stale_after: Length | None = Field(
        None, description="the data is stale when nothing new has arrived for this long"
    )

    def columns(self) -> list[str]:
        return [*super().columns(), *named(self.time)]

    def problems(self) -> list[str]:
        found = super().problems()
        found += [
            f"{name} needs dates: name their column with --time"
            for name in ("window", "outcome_delay")
            if getattr(self, name) and self.time is None
        ]
        found += [
            f"{name} must be longer than nothing"
            for name in ("window", "lookback", "stale_after")
            if (length := getattr(self, name)) and not length_of(length)[1]
        ]
        if self.outcome_delay and self.label is None:
            found.append("outcome_delay needs outcomes: name their column with --label")
        return found
