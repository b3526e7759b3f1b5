"""Refits the model without the features that give the group away."""

from collections.abc import Sequence
from typing import Any

from evenhand.core.section import NotRun
from evenhand.mitigations.association import associations
from evenhand.mitigations.base import Sample
from evenhand.mitigations.drop_group import DropColumns, own_columns, without
from evenhand.mitigations.trial import Proposer, Trial

LIMITS = (0.5, 0.3, 0.15)


class DropProxies(DropColumns):
    """Drops each feature whose Cramér's V with the group is over `max_association`.

    The least telling feature always stays. `missing` lists values that mean unknown.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_association: float = 0.3,
        missing: Sequence[object] = (),
        min_size: int = 50,
    ) -> None:
        self.estimator = estimator
        self.max_association = max_association
        self.missing = missing
        self.min_size = min_size

    def _dropped(self, sample: Sample) -> list[Any]:
        rows = sample.take(sample.compared[sample.groups.codes].nonzero()[0])
        if sample.compared.sum() < 2:
            return []
        self.associations_ = associations(rows.inputs, rows.groups, rows.weight, self.missing)
        return _over(self.associations_, self.max_association)


def _over(strengths: dict[Any, float], limit: float) -> list[Any]:
    return [name for name in list(strengths)[:-1] if strengths[name] > limit]


def prepare(trial: Trial) -> Proposer:
    rows, own = trial.model.train, own_columns(trial)
    others = [name for name in trial.settings.features if name not in own]
    strengths = associations(
        rows.frame[others], trial.groups(rows), rows.weight, trial.settings.missing
    )
    choices = dict.fromkeys(tuple(_over(strengths, limit)) for limit in LIMITS)
    found = [without(trial, [*own, *proxies]) for proxies in choices if proxies]
    if not found:
        raise NotRun("needs a feature that gives the group away, and another that does so less")
    return lambda goal: found
