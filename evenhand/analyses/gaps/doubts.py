"""What the audit could not judge, and why."""

import numpy as np

from evenhand.case import Case
from evenhand.core.gaps import Gap
from evenhand.core.metrics import RATES, metric_words
from evenhand.core.section import Finding
from evenhand.core.words import about, counted, listed, points


def doubts(case: Case) -> list[Finding]:
    """One finding for each reason, with checks that are past a limit as measured first."""
    alike: dict[str | None, list[Gap]] = {}
    undecided = [gap for gap in case.judgement.checks if gap.verdict == "inconclusive"]
    for gap in sorted(undecided, key=lambda gap: not _past_limit(gap)):
        alike.setdefault(gap.reason, []).append(gap)
    return [_undecided(case, gaps) for gaps in alike.values()] + _left_out(case)


def _past_limit(gap: Gap) -> bool:
    return bool(gap.over_tolerance or gap.under_ratio)


def _rests_on_few(case: Case, gap: Gap) -> bool:
    """A large group can have only a few people in a rate's denominator."""
    if gap.metric not in RATES:
        return False
    rates = case.judgement.rates[gap.attribute]
    rows = rates.outcomes[:, list(RATES[gap.metric].denominator)].sum(axis=1)
    ends = [level in (gap.highest, gap.lowest) for level in rates.levels]
    return bool((rows[ends] < case.settings.min_shown).any())


def _undecided(case: Case, gaps: list[Gap]) -> Finding:
    singles = [gap for gap in gaps if gap.attribute in case.settings.groups] or gaps
    first = max(singles, key=lambda gap: gap.low) if singles[0].highest else singles[0]
    text = f"By {first.attribute}, {metric_words(first.metric)} is unsettled: {first.reason}."
    telling = first.rows_needed and not _rests_on_few(case, first)
    if _past_limit(first) and telling:
        text += f" “{first.highest}” is {points(first.gap)} above “{first.lowest}”."
    if others := [f"{metric_words(g.metric)} by {g.attribute}" for g in gaps if g is not first]:
        names = listed(others) if len(others) < 3 else counted(len(others), "other check")
        text += f" The same goes for {names}."
    step = None
    if first.rows_needed and telling:
        step = (
            f"Gather more data: at these rates, about {about(first.rows_needed)} more rows would "
            f"settle {metric_words(first.metric)} by {first.attribute}."
        )
    elif first.rows_needed:
        step = f"Gather more outcomes: {metric_words(first.metric)} rests on a handful of people."
    elif first.highest is None:
        step = "Merge small groups or cover a longer period, so that groups can be compared."
    return Finding("inconclusive", "inconclusive", text, step, first.attribute, None, first.metric)


def _left_out(case: Case) -> list[Finding]:
    everything = case.judgement.rates
    small = {name: np.flatnonzero(r.known & ~r.in_gap) for name, r in everything.items()}
    own = [
        f"{name} “{everything[name].levels[group]}” ({everything[name].size[group]:,})"
        for name in case.settings.groups
        for group in small[name]
    ]
    crossed = sum(map(len, small.values())) - len(own)
    if not (own or crossed):
        return []
    names = own if len(own) <= 4 else [*own[:3], counted(len(own) - 3, "other group")]
    if crossed:
        names.append(f"{counted(crossed, 'group')} in intersections")
    text = (
        f"Too small to compare, with under {case.settings.gap_size:,} people: {listed(names)}. "
        "The verdict does not vouch for them."
    )
    return [Finding("small-groups", "note", text)]
