"""One finding for each attribute in breach, told through its most telling pair of groups."""

from dataclasses import dataclass

import numpy as np

from evenhand.analyses.gaps.wording import higher_is_worse, what_happens
from evenhand.case import Case
from evenhand.core.attribute import JOINER, level_code
from evenhand.core.gaps import Gap, compared
from evenhand.core.metrics import RATES, metric_words
from evenhand.core.section import Finding
from evenhand.core.verdict import over_limit, reaches_gap, rule
from evenhand.core.words import about, listed, percent, points

MOST_TRIED = 3
TELLING = {True: "recall", False: "false_positive_rate", None: "selection_rate"}
"""By `favourable`: the metric that a finding leads with, if it is in breach."""


@dataclass(frozen=True)
class Pair:
    """A group, and the one that it is measured against."""

    gap: Gap
    group: str
    other: str
    rate: float
    other_rate: float
    rows: float
    """Real rows in the group's denominator, never weights."""

    @property
    def people(self) -> float:
        return abs(self.rate - self.other_rate) * self.rows


def breaches(case: Case) -> list[Finding]:
    found: dict[str, list[Gap]] = {}
    for gap in case.judgement.checks:
        if gap.verdict == "breach":
            found.setdefault(gap.attribute, []).append(gap)
    findings, repeats = [], []
    for columns in case.settings.crossings():
        if gaps := found.get(JOINER.join(columns)):
            if len(columns) > 1 and found.keys() & set(columns):
                repeats += gaps
            else:
                findings.append(_finding(case, gaps, crossed=len(columns) > 1))
    return findings + ([_repeated(repeats)] if repeats else [])


def _finding(case: Case, gaps: list[Gap], crossed: bool) -> Finding:
    settings = case.settings
    lead = next((gap for gap in gaps if gap.metric == TELLING[settings.favourable]), gaps[0])
    pair = _against_reference(case, lead) or _surest(case, lead)
    one, many = ("record", "records") if settings.id else ("person", "people")
    single = round(pair.people) == 1
    who = f"{'sampled ' * bool(settings.weight)}{one if single else many}"
    direction = "more" if pair.rate > pair.other_rate else "fewer"
    text = (
        f"By {lead.attribute}, {metric_words(lead.metric)} is {percent(pair.rate)} for "
        f"“{pair.group}” against {percent(pair.other_rate)} for “{pair.other}”"
    )
    if pair.people >= 0.5:
        text += (
            f": about {about(pair.people)} {direction} {who} in the first group "
            f"{'is' if single else 'are'} {what_happens(lead.metric, settings.favourable)} than at "
            "the second’s rate"
        )
    text += "."
    if not reaches_gap(abs(pair.rate - pair.other_rate), lead.max_gap):
        ratio = min(pair.rate, pair.other_rate) / max(pair.rate, pair.other_rate)
        text += f" The ratio, {np.floor(1000 * ratio) / 1000:g}, is under {lead.min_ratio:g}."
    if others := [metric_words(gap.metric) for gap in gaps if gap is not lead]:
        text += f" Also in breach: {listed(others)}."
    if crossed:
        text += " No column of the intersection shows a breach by itself."
    return Finding(
        "breach", "breach", text, _step(case), lead.attribute, pair.group, lead.metric, pair.people
    )


def _pair(case: Case, gap: Gap, group: int, other: int) -> Pair:
    rates = case.judgement.rates[gap.attribute]
    value = rates.metrics[gap.metric].value
    rows = rates.outcomes[group, list(RATES[gap.metric].denominator)].sum()
    names = rates.levels[group], rates.levels[other]
    return Pair(gap, *names, float(value[group]), float(value[other]), float(rows))


def _surest(case: Case, gap: Gap) -> Pair:
    """The pair that decided the verdict, with the worse-served side first."""
    levels = case.judgement.rates[gap.attribute].levels
    high, low = (levels.index(str(name)) for name in (gap.breach_higher, gap.breach_lower))
    worse = higher_is_worse(gap.metric, case.settings.favourable)
    return _pair(case, gap, *((high, low) if worse else (low, high)))


def _against_reference(case: Case, gap: Gap) -> Pair | None:
    """The breach against the reference group that concerns the most people, if there is one."""
    settings, rates = case.settings, case.judgement.rates[gap.attribute]
    if gap.attribute not in settings.reference:
        return None
    base = level_code(gap.attribute, rates.levels, settings.reference[gap.attribute], "reference")
    estimate, limit = rates.metrics[gap.metric], settings.limits()[gap.metric]
    value, usable = estimate.value, compared(rates, gap.metric)
    over = usable & over_limit(np.fmax(value, value[base]), np.fmin(value, value[base]), limit)
    worse = higher_is_worse(gap.metric, settings.favourable)
    if settings.favourable is not None and worse is not None:
        over &= (value > value[base]) == worse
    people = np.where(over & usable[base], abs(value - value[base]) * estimate.denominator, 0)
    for group in np.argsort(-people, kind="stable")[:MOST_TRIED]:
        both = estimate.take(np.array([group, base]))
        if people[group] and rule(both, limit, case.judgement.comparisons).pair:
            return _pair(case, gap, int(group), base)
    return None


def _repeated(gaps: list[Gap]) -> Finding:
    """Intersections of a column that is in breach mostly say the same again."""
    names = list(dict.fromkeys(gap.attribute for gap in gaps))
    widest = max(gaps, key=lambda gap: gap.low)
    text = (
        f"Intersections are in breach too: {listed(names, 3)}. One gap is "
        f"{points(widest.gap)} of {metric_words(widest.metric)}, between “{widest.highest}” and "
        f"“{widest.lowest}”."
    )
    return Finding(
        "breach-intersections", "breach", text, None, widest.attribute, None, widest.metric
    )


def _step(case: Case) -> str:
    settings = case.settings
    if case.model:
        return "Compare what each fix would gain and cost, with evenhand mitigate."
    if settings.label is None:
        like = "" if settings.strata else ", and compare like with like (strata)"
        return f"Add outcomes (label) to see whether the decisions also err unequally{like}."
    if settings.score is None and not settings.features:
        return "Add the scores (score) or the model’s inputs (features) to trace and fix the gap."
    if not settings.features:
        return (
            "Compare fixes with evenhand mitigate. To trace the gap to its source, give evenhand "
            "study the model’s inputs (features)."
        )
    return (
        "Trace the gap to its source with evenhand study, and compare fixes with evenhand mitigate."
    )
