"""Evidence of a gap that stays valid however often it is looked at.

For two groups and a starting week, it is the likelihood of their rows since, averaged over every
two rates that they could have, over the best likelihood that one shared rate gives. If they do
share a rate, that is at most a martingale of mean 1. By Ville's inequality, an average of such
ratios over checks, pairs and starting weeks ever reaches 20 in at most 5% of histories.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np
from scipy.special import betaln, xlogy

from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.attribute import UNKNOWN, Attribute
from evenhand.core.checking import outcomes_follow_decisions
from evenhand.core.clusters import allow_for_people
from evenhand.core.counts import OUTCOMES, Sums
from evenhand.core.intervals import wilson
from evenhand.core.metrics import RATES
from evenhand.core.population import Population
from evenhand.core.rates import Rates, estimate
from evenhand.core.verdict import over_limit
from evenhand.history.ledger import Ledger
from evenhand.settings import Settings
from evenhand.settings.limits import Limit
from evenhand.sources.clock import DAY

WEEKS = 53
"""The starting weeks that share one year's allowance of false alerts."""
PRIOR = ((1 / 2, 4, 4), (1 / 8, 1, 8), (1 / 8, 8, 1), (1 / 4, 1, 1))
"""Shares of Beta distributions: both rates middling, both low, both high, or anything at all.

It sways only how soon a gap is found. The bound on false alerts holds for any choice.
"""
CANDIDATES = 4
"""Only the groups most surely highest and lowest are paired. Leaving terms out is always safe."""
SPARSE_STARTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 37, 53)
"""How many starts back to try, where allowing for repeated people makes each one costly."""


@dataclass(frozen=True)
class Starts:
    slices: Ints
    weight: Floats


def starts_of(spans: Ints, dated: bool, sparse: bool) -> Starts:
    """The first slice of each week; without dates, each run. A start after a lull weighs more."""
    week = (spans[:, 0] // DAY + 3) // 7
    waited = np.diff(week, prepend=week[0] - 1)
    slices = np.flatnonzero(waited) if dated else np.arange(len(spans))
    if sparse:
        slices = slices[np.unique(np.maximum(len(slices) - np.array(SPARSE_STARTS), 0))]
    return Starts(slices, np.clip(waited[slices], 1, WEEKS) / WEEKS)


@dataclass(frozen=True)
class Lead:
    """The pair and the start with the most evidence."""

    start: int
    higher: int
    lower: int


@dataclass(frozen=True)
class Since:
    """One check's rates over the rows from each start to now, as starts × groups."""

    attribute: str
    metric: str
    limit: Limit
    levels: tuple[str, ...]
    value: Floats
    effective: Floats
    """Zero where the group is under the size gate or its rate is undefined."""
    size: Ints

    def log_ratio(self, start: Ints | int, first: Ints | int, second: Ints | int) -> Floats:
        n, m = self.effective[start, first], self.effective[start, second]
        a, b = self.value[start, first] * n, self.value[start, second] * m
        shared = np.nan_to_num(divide(a + b, n + m))
        best = xlogy(a + b, shared) + xlogy(np.maximum(n + m - a - b, 0), 1 - np.minimum(shared, 1))
        averaged = [
            np.log(share) + betaln(a + p, n - a + q) + betaln(b + p, m - b + q) - 2 * betaln(p, q)
            for share, p, q in PRIOR
        ]
        return np.asarray(np.logaddexp.reduce(averaged) - best)

    def weigh(self, weight: Floats) -> tuple[float, Lead | None]:
        """The log of the evidence, from the pairs and starts whose gap is past the limit."""
        low, high = wilson(self.value, self.effective)
        first = np.argsort(-low, axis=1, kind="stable")[:, :CANDIDATES, None]
        second = np.argsort(high, axis=1, kind="stable")[:, None, :CANDIDATES]
        start, first, second = np.broadcast_arrays(
            np.arange(len(weight))[:, None, None], first, second
        )
        counted = (self.effective[start, first] > 0) & (self.effective[start, second] > 0)
        counted &= (weight[start] > 0) & self.past_limit(start, first, second)
        if not counted.any():
            return -np.inf, None
        start, first, second = start[counted], first[counted], second[counted]
        terms = self.log_ratio(start, first, second) + np.log(weight[start])
        best = int(terms.argmax())
        lead = Lead(int(start[best]), int(first[best]), int(second[best]))
        return float(np.logaddexp.reduce(terms) - np.log(comb(len(self.levels), 2))), lead

    def past_limit(self, start: Ints | int, first: Ints | int, second: Ints | int) -> Bools:
        return over_limit(self.value[start, first], self.value[start, second], self.limit)

    def recovery(self, lead: Lead) -> int | None:
        """The earliest start, from the lead's on, whose rows show its pair within the limit."""
        pair = np.s_[lead.start :, [lead.higher, lead.lower]]
        low, high = wilson(self.value[pair], self.effective[pair])
        within = ~over_limit(high[:, 0], low[:, 1], self.limit)
        within &= (self.effective[pair] > 0).all(axis=1)
        return lead.start + int(within.argmax()) if within.any() else None


def rates_since(
    ledger: Ledger, starts: Starts, people: Population | None, settings: Settings
) -> list[Since]:
    """One for each check that has two groups to compare."""
    counts, limits, found = ledger.counts, settings.limits(), []
    block = np.searchsorted(starts.slices, ledger.slice, side="right") - 1
    for columns in settings.crossings():
        groups = _comparable(counts.attribute(columns), counts.sums["rows"], settings.gap_size)
        shape = len(starts.slices), len(groups.levels)
        if shape[1] < 3:
            continue
        codes = np.where(block < 0, shape[1] - 1, block * shape[1] + groups.codes)
        stacked = Attribute(groups.name, groups.levels * shape[0], codes)
        sums = {
            name: np.cumsum(values.reshape(*shape, OUTCOMES)[::-1], axis=0)[::-1]
            for name, values in counts.by(stacked).items()
        }
        flat = {name: values.reshape(-1, OUTCOMES) for name, values in sums.items()}
        rates = estimate(stacked, flat, counts.labelled, settings.gap_size)
        whole = _from_start(groups, sums, 0, counts.labelled, settings)
        checks = [
            _since(rates, groups, metric, limit)
            for metric, limit in limits.items()
            if not (RATES[metric].spans_decisions and outcomes_follow_decisions(whole))
        ]
        # Allowing for people is costly, and can only weaken evidence: first see if there is any.
        if people is not None and any(check.weigh(starts.weight)[1] for check in checks):
            fewer = _among_people(groups, sums, block, people, settings)
            checks = [
                replace(check, effective=np.minimum(check.effective, fewer[check.metric][:, :-1]))
                for check in checks
            ]
        found += checks
    return found


def _since(rates: Rates, groups: Attribute, metric: str, limit: Limit) -> Since:
    """`rates` holds the groups once for each start. The last group, of all the rest, is dropped."""
    found = rates.metrics[metric]
    shape = -1, len(groups.levels)
    value = np.nan_to_num(found.value).reshape(shape)[:, :-1]
    effective = np.where(rates.in_gap, found.effective, 0).reshape(shape)[:, :-1]
    size = rates.size.reshape(shape)[:, :-1]
    return Since(groups.name, metric, limit, groups.levels[:-1], value, effective, size)


def _comparable(attribute: Attribute, rows: Floats, gap_size: int) -> Attribute:
    """The groups that reach the size gate over the whole timeline, then one for all the rest."""
    kept = attribute.known & (np.rint(attribute.total(rows)) >= gap_size)
    levels = [level for level, keep in zip(attribute.levels, kept, strict=True) if keep]
    code = np.where(kept, np.cumsum(kept) - 1, len(levels))
    return Attribute(attribute.name, (*levels, UNKNOWN), code[attribute.codes])


def _from_start(
    groups: Attribute, sums: Sums, start: int, labelled: bool, settings: Settings
) -> Rates:
    since = {name: values[start] for name, values in sums.items()}
    rates = estimate(groups, since, labelled, settings.gap_size)
    return replace(rates, metrics={name: rates.metrics[name] for name in settings.limits()})


def _among_people(
    groups: Attribute, sums: Sums, block: Ints, people: Population, settings: Settings
) -> dict[str, Floats]:
    """Effective sizes from each start, where one person's rows are not independent."""
    people = replace(people, attributes={})
    rates = [
        allow_for_people(
            _from_start(groups, sums, start, people.label is not None, settings),
            groups.take(block >= start),
            people.take(block >= start),
        )
        for start in range(len(sums["rows"]))
    ]
    return {
        name: np.array([r.metrics[name].effective for r in rates]) for name in settings.limits()
    }
