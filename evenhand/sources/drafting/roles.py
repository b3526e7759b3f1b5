"""Guesses each column's role from its name and its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.settings import Settings
from evenhand.sources.drafting.profiles import Profile


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PROTECTED = _words(
    "sex gender race racial ethnicity ethnic age disability disabled religion nationality "
    "citizenship marital pregnant pregnancy orientation veteran caste origin indigenous hispanic "
    "minority group geschlecht sexo sexe"
)
_PLACES = _words("region language country state district borough area province")
_DECISION = _words(
    "decision decided selected hired hire approved approve approval admit admitted accepted "
    "granted offer offered shortlisted promoted flagged flag pred predicted prediction denied "
    "rejected action invited interviewed yhat"
)
_LABEL = _words(
    "label target outcome truth true actual y class default defaulted repaid recid reoffended "
    "fraud churn churned readmitted qualified success successful good bad observed recorded income"
)
_HORIZON = _words("year years month months day days yr")
_SCORE = _words("score prob proba probability risk rating decile likelihood pred prediction pd")
_COUNT = _words("count counts freq frequency n people")
_WEIGHT = _words("weight weights wt wgt fnlwgt pwgtp")
_PERSON = _words("person applicant customer client patient user employee candidate member student")
_STRATA = _words("dept department job role position product program programme branch requisition")
_BOOKKEEPING = _words("split fold set batch row index id version")
_YES = re.compile(
    r"(>|approv|accept|admit|hire|grant|offer|select|shortlist|promot|pass|flag|pos|success|"
    r"default|fraud|repaid|good|yes|true|[yt]$|ja$|oui$|s[ií]$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    """Each list holds the candidates for a role, likeliest first."""

    groups: list[Profile]
    other_groups: list[Profile]
    decisions: list[Profile]
    labels: list[Profile]
    scores: list[Profile]
    counts: list[Profile]
    weights: list[Profile]
    people: list[Profile]
    times: list[Profile]
    strata: list[Profile]
    outcome_as_decision: bool
    """The table has outcomes and no system's decisions, so the outcomes are what is audited."""


def guess_roles(columns: Sequence[Profile], given: Settings) -> Roles:
    """A role that `given` names is never guessed."""
    by_name = {column.name: column for column in columns}
    taken = set(given.columns())

    def pick(setting: str | None, fit: Callable[[Profile], float]) -> list[Profile]:
        if setting:
            return [by_name[setting]]
        found = [column for column in columns if column.name not in taken and fit(column) > 0]
        found.sort(key=lambda column: (-fit(column), len(column.words)))
        taken.update(column.name for column in found[:1])
        return found

    counts = pick(given.count, lambda c: c.words <= _COUNT and bool(c.words) and _is_whole(c))
    decisions = pick(given.decision, _decision_fit)
    scores = pick(given.score, _score_fit)
    labels = pick(given.label, _label_fit)
    if not (decisions or labels):
        last = [c for c in columns if c.is_two_sided and not c.words & (_PROTECTED | _BOOKKEEPING)]
        labels = pick(None, lambda column: bool(last) and column is last[-1])
    outcome_as_decision = bool(labels) and not (decisions or scores or given.label)
    if outcome_as_decision:
        decisions, labels = labels, []
    times = pick(given.time, lambda column: column.dated * (1 + _is_event(column)))
    weights = pick(given.weight, lambda c: bool(c.words & _WEIGHT) and c.numbers is not None)
    people = pick(given.id, _is_repeated_person)
    strata = pick(None, lambda column: bool(column.words & _STRATA) and column.is_grouping)
    rivals = {column.name for column in (*decisions, *labels, *scores)}
    free = [column for column in columns if column.name not in taken | rivals]
    groups, others = _groups(free)
    if given.groups:
        groups, others = [by_name[name] for name in given.groups], groups + others
    return Roles(
        *(groups, others, decisions, labels, scores, counts, weights, people, times, strata),
        outcome_as_decision,
    )


def likely_yes(column: Profile) -> list[str]:
    """The spellings of the side that means yes, if exactly one side reads that way."""
    sides = [side for side in column.sides if _YES.match(side[0])]
    return sides[0] if len(sides) == 1 and column.is_two_sided else []


def _decision_fit(column: Profile) -> float:
    if not column.words & _DECISION or column.words & _PROTECTED:
        return 0
    return 2 if column.is_two_sided else column.numbers is None and 2 < column.levels <= 10


def _label_fit(column: Profile) -> float:
    if not column.is_two_sided or not column.words & _LABEL or column.words & _PROTECTED:
        return 0
    # An outcome within a fixed time gives everyone the same chance to show it.
    return 1 + bool(column.words & _HORIZON) + 2 * bool(column.words & {"label", "target", "true"})


def _score_fit(column: Profile) -> float:
    if column.numbers is None or column.is_two_sided or not column.words & _SCORE:
        return 0
    return 1 + bool(column.numbers.min() >= 0 and column.numbers.max() <= 1)


def _is_whole(column: Profile) -> bool:
    numbers = column.numbers
    return (
        numbers is not None and not column.blank and bool(np.all(numbers == np.abs(numbers // 1)))
    )


def _is_event(column: Profile) -> bool:
    return not column.words & {"birth", "dob", "born", "birthday", "birthdate"}


def _is_repeated_person(column: Profile) -> bool:
    named = "id" in column.words and column.words <= _PERSON | {"id"}
    return named and not column.blank and column.filled / 50 < column.levels < column.filled


def _groups(free: list[Profile]) -> tuple[list[Profile], list[Profile]]:
    """The columns to audit, and others that could be."""

    def is_age(column: Profile) -> bool:
        return "age" in column.words and column.numbers is not None and not column.is_grouping

    usable = [c for c in free if (c.is_grouping or is_age(c)) and not c.words & _BOOKKEEPING]
    protected = [column for column in usable if column.words & _PROTECTED]
    if any("age" in column.words and column.numbers is None for column in protected):
        # Age is already in bands, so its exact value would only repeat them.
        protected = [c for c in protected if "age" not in c.words or c.numbers is None]
    worded = [column for column in usable if column.numbers is None or column.words & _PLACES]
    chosen = (
        protected
        or [column for column in worded if column.words & _PLACES]
        or [column for column in worded if column.levels <= 12][:3]
    )
    names = {column.name for column in chosen}
    return chosen, [c for c in usable if c.name not in names and (c.levels <= 60 or is_age(c))]
