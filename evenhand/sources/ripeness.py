"""Notices outcomes that are nearly all one class, unlike earlier ones.

They have not had time to happen, or rows were kept because of them. Either way the rates between
groups converge, which would read as a gap that closed.
"""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.outcomes import LABEL, read_binary
from evenhand.core.section import Finding, Section
from evenhand.core.table import Table
from evenhand.core.values import as_numbers
from evenhand.core.words import counted, percent
from evenhand.settings import Settings

RARE = 0.1
"""The most that the rarer class can hold, for outcomes to be nearly all one class."""
FALL = 4
"""How many times commoner that class must have been."""
LOG_LIKELIHOOD_RATIO = 10
"""Strict, because every day is tried as the start."""
LEAST_EARLIER = 1 / 20
"""A few odd rows at the start of a table are no standard for the rest."""


@dataclass(frozen=True)
class Shift:
    """Negatives and positives, before and since."""

    earlier: Floats
    since: Floats
    date: str | None = None

    @property
    def words(self) -> str:
        earlier, since = (percent(part[1] / part.sum()) for part in (self.earlier, self.since))
        outcomes = counted(self.since.sum(), "outcome")
        when = f"from {self.date} on, " if self.date else ""
        return f"{when}{since} of {outcomes} are positive, against {earlier} earlier"


def people_in(table: Table, settings: Settings) -> Floats | None:
    """What each row stands for. A count that is not valid is left for the gate to report."""
    if settings.count not in table.frame:
        return None
    count = as_numbers(table.frame[settings.count])
    return np.where((count >= 0) & (count < 2**53), count, 1)


def due_labels(table: Table, settings: Settings) -> Ints | None:
    """0 and 1 for outcomes that are known and due, and another number for the rest."""
    if settings.label not in table.frame:
        return None
    label = read_binary(
        table.frame[settings.label], LABEL, settings, seen=table.positive_seen
    ).values
    return label if table.unripe is None else np.where(table.unripe, np.int8(-1), label)


def outcome_totals(label: Ints, period: Ints, people: Floats | None) -> Floats:
    """Negatives and positives in each period."""
    known = (label == 0) | (label == 1)
    keys = np.where(known, 2 * period + 2 + label, 0)
    totals = np.bincount(keys, people, 2 * int(period.max()) + 4)
    return totals[2:].astype(np.float64).reshape(-1, 2)


def find_shift(totals: Floats, min_shown: int) -> tuple[int, Shift] | None:
    """The period from which on the outcomes are lopsided, if there is one."""
    earlier = np.cumsum(totals, axis=0) - totals
    since = totals.sum(axis=0) - earlier
    gain = _fit(earlier) + _fit(since) - _fit(earlier + since)
    found = _lopsided(earlier, since, min_shown) & (gain > LOG_LIKELIHOOD_RATIO)
    found &= totals.any(axis=1)
    if not found.any():
        return None
    first = int(np.where(found, gain, 0).argmax())
    return first, Shift(earlier[first], since[first])


def _lopsided(earlier: Floats, since: Floats, min_shown: int) -> Bools:
    sizes = [part.sum(axis=1, keepdims=True) for part in (earlier, since)]
    fallen = divide(since, sizes[1]) <= np.minimum(RARE, divide(earlier, sizes[0]) / FALL)
    enough = (np.minimum(*sizes) >= min_shown) & (sizes[0] >= LEAST_EARLIER * sizes[1])
    return np.asarray((fallen & enough).any(axis=1))


def _fit(totals: Floats) -> Floats:
    """The binomial log-likelihood at the observed share."""
    share = divide(totals, totals.sum(axis=1, keepdims=True))
    return np.asarray((totals * np.log(np.where(totals > 0, share, 1))).sum(axis=1))


def unjudged(table: Table, shift: Shift, first_step: str) -> Table:
    reason = "the outcomes look unripe or selected on outcome"
    text = (
        f"The outcomes look unripe or selected on outcome: {shift.words}. Gaps among such rows say "
        "nothing of the system, so this run gives no verdict and no trend point."
    )
    return replace(warned(table, shift, "unripe", text, first_step), unjudged=reason)


def warned(table: Table, shift: Shift, code: str, text: str, first_step: str) -> Table:
    step = (
        f"{first_step} Set outcome_delay if outcomes take time, and check how rows were kept. If "
        "the change is real, set check_ripeness to false."
    )
    finding = Finding(code, "warning", text, step, people=float(shift.since.sum()))
    section = Section("ripeness", "Unripe outcomes", findings=[finding])
    return replace(table, sections=[*table.sections, section])
