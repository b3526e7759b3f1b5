"""Notices that an audit keeps running on data that has stopped arriving."""

from datetime import datetime, timedelta

from evenhand.core.section import Finding, Section
from evenhand.history.entry import Entry
from evenhand.settings import Settings
from evenhand.sources import clock

GRACE = "4d"
"""A long weekend, so that a daily audit of weekday data stays quiet."""


def staleness(own: Entry, previous: Entry | None, settings: Settings) -> str | None:
    """Words for how stale the data is, if it is."""
    zone = settings.timezone
    as_of, fresh = datetime.fromisoformat(own.as_of), datetime.fromisoformat(own.fresh_at)
    if settings.stale_after is None:
        recurs = settings.schedule or settings.as_of
        if not recurs or previous is None or previous.fresh_at != own.fresh_at:
            return None
    # A row that is dated to the day may be from the end of it.
    slack = timedelta(days=bool(own.period and own.period.get("to_the_day")))
    if fresh + slack >= clock.before(as_of, settings.stale_after or GRACE, zone):
        return None
    what = "its newest row is from" if own.period else "it has not changed since"
    when = clock.spoken(clock.midnight(fresh, zone) if slack else fresh, zone)
    return f"The data is stale: as of {clock.spoken(as_of, zone)}, {what} {when}."


def stale_section(text: str) -> Section:
    step = "Check the job that delivers the data, or allow it longer with stale_after."
    finding = Finding("stale-data", "warning", text, step)
    return Section("stale", "Stale data", findings=[finding])
