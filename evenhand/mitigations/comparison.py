"""Runs every method side by side, and recommends one for each attribute and constraint."""

from dataclasses import dataclass
from functools import cached_property

from threadpoolctl import threadpool_limits

from evenhand.case import Case
from evenhand.core.attribute import JOINER
from evenhand.errors import InputError
from evenhand.mitigations.attempt import Job, Judging, Outcome, Skipped, attempt
from evenhand.mitigations.goal import TARGET_RATE
from evenhand.mitigations.grouping import GroupEncoding
from evenhand.mitigations.methods import METHODS, UNFIXED
from evenhand.mitigations.parts import Parts
from evenhand.mitigations.standing import goals
from evenhand.mitigations.trial import Trial


@dataclass(frozen=True)
class Contest:
    """The outcomes for one attribute and constraint: the unfixed system, then the simplest."""

    outcomes: list[Outcome]
    encoding: GroupEncoding
    parts: Parts
    unjudged: bool

    @property
    def unfixed(self) -> Outcome:
        return self.outcomes[0]

    def allowed(self, outcome: Outcome) -> bool:
        barred = outcome.uses_group and self.parts.settings.profile is not None
        idle = outcome.method == UNFIXED and outcome.goal.constraint == TARGET_RATE
        capacity = self.parts.capacity
        overfull = outcome.method == UNFIXED and not self.parts.fills_capacity and capacity
        overfull = overfull and outcome.when_choosing.selected > (capacity or 1)
        return not (barred or idle or overfull or outcome.blanket or self.unjudged)

    @cached_property
    def recommended(self) -> Outcome | None:
        """The simplest that meets the limits and is near the best. It sees no reporting row."""
        meeting = [o for o in self.outcomes if self.allowed(o) and o.when_choosing.meets]
        if not meeting:
            return None
        # One that only scrapes in will often be over the limit on other rows.
        meeting = [o for o in meeting if o.when_choosing.safe] or meeting
        least = min(outcome.when_choosing.cost for outcome in meeting)
        margin = self.parts.settings.accuracy_margin
        return next(
            outcome
            for outcome in meeting
            if outcome.method == UNFIXED or outcome.when_choosing.cost <= least + margin
        )

    @cached_property
    def nearest(self) -> Outcome | None:
        allowed = [o for o in self.outcomes[1:] if self.allowed(o) and o.when_choosing.gap >= 0]
        return min(allowed, key=lambda outcome: outcome.when_choosing.excess, default=None)


@dataclass(frozen=True)
class Comparison:
    parts: Parts
    contests: list[Contest]
    """By attribute, and then with the most important constraint first."""
    skipped: list[Skipped]


def compare(case: Case, parts: Parts) -> Comparison:
    settings, withhold = case.settings, case.reading.table.unjudged is not None
    wanted = goals(parts)
    if not parts.learnable and any("selection_rate" not in goal.bands for goal in wanted):
        raise InputError(
            "these constraints need outcomes that are known for the selected and the others alike, "
            "and this table's are not: choose demographic_parity or a target rate"
        )
    by_name = {JOINER.join(columns): columns for columns in settings.crossings()}
    trials = [
        Trial(parts, GroupEncoding.of_reading(case.reading, by_name[name]))
        for name in dict.fromkeys(settings.fix_attributes or settings.groups)
    ]
    jobs, skipped = [], []
    for trial in trials:
        for method in METHODS:
            if settings.methods and method.name not in settings.methods:
                continue
            own = [goal for goal in wanted if goal.constraint in method.constraints]
            reason = method.lacking(parts)
            if not own:
                reason = "needs another constraint: it cannot hold any of these"
            if reason:
                skipped.append(Skipped(method.name, trial.encoding.attribute, None, reason, False))
            else:
                jobs.append(Job(trial, method, own, withhold))
    # The slowest are last in the list, so they start first. Each job gets one core.
    with threadpool_limits(1):
        answers = case.spread("try a fix", attempt, jobs[::-1])[::-1]
    found = [one for answer in answers for one in answer]
    skipped += [one for one in found if isinstance(one, Skipped)]
    contests = []
    for trial in trials:
        judging = Judging(trial, withhold)
        for goal in wanted:
            outcomes = [judging.unfixed(goal)]
            outcomes += [
                one
                for one in found
                if isinstance(one, Outcome)
                and (one.attribute, one.goal) == (trial.encoding.attribute, goal)
            ]
            contests.append(Contest(outcomes, trial.encoding, parts, withhold))
    return Comparison(parts, contests, skipped)
