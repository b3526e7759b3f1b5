"""What a run adds to its audit's history, and what history adds to its report."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from pathlib import Path

import numpy as np

from evenhand.case import Case
from evenhand.core.counts import FN, FP, TN, TP
from evenhand.core.record import plain_rows
from evenhand.core.section import Section
from evenhand.core.tidy import gaps_table
from evenhand.history.alerts import Standing, alert_section, assess
from evenhand.history.changes import changes_section
from evenhand.history.entry import TREND, Entry
from evenhand.history.layout import COUNTS, audit_folder
from evenhand.history.ledger import Ledger, ledger_of, read_ledger
from evenhand.history.notices import Conditions
from evenhand.history.past import Past
from evenhand.history.pooled import described, pooled_section
from evenhand.history.staleness import stale_section, staleness
from evenhand.history.timeline import Timeline, can_join, gather
from evenhand.settings import Settings
from evenhand.sources import clock


@dataclass(frozen=True, repr=False)
class Review:
    sections: list[Section]
    """For `assemble`."""
    conditions: Conditions
    """For `announce`, once the run is stored."""
    entry: Entry
    ledger: Ledger | None


def review_run(out: Path, case: Case) -> Review:
    """Sets a run beside the earlier ones. It joins them only when `save_run` stores it."""
    settings = case.settings
    home = audit_folder(Path(out), settings.title)
    as_of = clock.moment(settings.as_of, settings.timezone)
    past = Past(home, as_of)
    previous, last = next(past.earlier(), None), past.last_stored()
    ledger = None if case.reading.table.unjudged else ledger_of(case, as_of, home)
    own = _entry(case, as_of, ledger, previous)

    def read(entry: Entry) -> Ledger | None:
        return ledger if entry is own else read_ledger(home / entry.run / COUNTS)

    timeline = latest = None
    if ledger is not None:
        timeline = latest = gather(chain([own], past.earlier()), read, own, settings)
        if past.has_later:
            # An alert is about now, whichever period is being filled in.
            latest = gather(chain(past.later(), [own], past.earlier()), read, own, settings)
    before = Standing(last.alerts, last.cleared) if last else Standing()
    standing = assess(latest.ledger if latest else None, before, settings)
    baseline = next((entry for entry in past.earlier() if not entry.unjudged), None)
    sections = [
        alert_section(standing, before.alerts, case.judgement.checks, _reach(latest, settings)),
        changes_section(own, baseline, last),
        pooled_section(case, timeline, standing.alerts),
    ]
    alerts = {alert.key: alert.text for alert in standing.alerts}
    conditions: Conditions = {"alert": alerts, "gate": {}, "crash": {}}
    stale = staleness(own, previous, settings)
    if stale:
        sections.insert(0, stale_section(stale))
    if not past.has_later:
        conditions["stale"] = {"stale": stale} if stale else {}
    entry = replace(own, alerts=standing.alerts, cleared=standing.cleared)
    return Review(sections, conditions, entry, ledger)


def _entry(case: Case, as_of: datetime, ledger: Ledger | None, previous: Entry | None) -> Entry:
    settings, reading, judgement = case.settings, case.reading, case.judgement
    period, moment = reading.table.provenance.get("period"), clock.written(as_of, settings.timezone)
    date = fresh_at = period["last"] if period else moment
    if datetime.fromisoformat(date) > as_of:
        date = moment
    if not period and previous and previous.input_hash == reading.digest:
        fresh_at = previous.fresh_at
    return Entry(
        name=settings.title,
        as_of=moment,
        date=date,
        period=period,
        input_hash=reading.digest,
        fresh_at=fresh_at,
        settings=settings.stored(),
        edges=reading.edges,
        verdict=judgement.verdict,
        unjudged=reading.table.unjudged,
        people=int(judgement.overall.size[0]),
        outcomes=_outcomes(ledger, settings.min_shown),
        sizes={
            name: dict(zip(rates.levels, rates.size.tolist(), strict=True))
            for name, rates in judgement.rates.items()
            if name in settings.groups
        },
        gaps=plain_rows(gaps_table(judgement.checks)[list(TREND)]),
        alerts=[],
        cleared={},
    )


def _outcomes(ledger: Ledger | None, min_shown: int) -> list[float]:
    if ledger is None:
        return [0, 0]
    rows = np.bincount(ledger.counts.outcome, ledger.counts.sums["rows"], TP + 1)
    outcomes = [float(rows[TN] + rows[FP]), float(rows[FN] + rows[TP])]
    return outcomes if sum(outcomes) >= min_shown else [0, 0]


def _reach(timeline: Timeline | None, settings: Settings) -> str:
    if timeline is None:
        return "This run adds no evidence, so alerts stand as they were."
    if not can_join(settings):
        return (
            "The evidence is the latest run's alone, because without time, id or new_rows_only "
            "nothing shows which rows two runs share."
        )
    return f"The evidence is {described(timeline, settings.timezone)}."
