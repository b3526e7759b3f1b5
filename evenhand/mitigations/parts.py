"""Divides the table into rows to fit on, rows to choose on and rows to report on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand.core.arrays import Floats, Ints
from evenhand.core.checking import outcomes_follow_decisions
from evenhand.core.counts import tally
from evenhand.core.judgement import rates_of
from evenhand.core.population import BLANK, Population
from evenhand.core.ranking import cases
from evenhand.core.reading import Reading
from evenhand.errors import InputError
from evenhand.mitigations.association import stand_ins
from evenhand.mitigations.base import out_of_fold
from evenhand.mitigations.draws import draw, each_person
from evenhand.mitigations.rule import Rule, Steps
from evenhand.models.failure import ModelError
from evenhand.models.fitting import fit_weights
from evenhand.models.splits import split, split_again
from evenhand.models.trained import Trained, train_on
from evenhand.settings import Settings

CHOOSING_SHARE = 1 / 3


@dataclass(frozen=True)
class Parts:
    """Each part has a row for each person, with the unfixed system's scores and decisions."""

    settings: Settings
    fitting: Population
    choosing: Population
    reporting: Population
    everyone: Population
    capacity: float | None
    """As a share of everyone."""
    unusable: str | None
    """Why the outcomes cannot show what another rule would get right."""
    group_features: dict[str, list[str]]
    """For each group column, the features that are that column in some form."""
    base_model: Trained | None = None
    starting_model: Trained | None = None
    """The base model or, under a profile, the same without `group_features`."""

    @property
    def learnable(self) -> bool:
        return self.unusable is None

    @property
    def seen(self) -> Population:
        """The fitting and choosing rows together, with their decisions."""
        both = self.fitting, self.choosing
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(rows, name) for rows in both])
            for name in ("decision", "label", "weight", "person")
            if getattr(self.fitting, name) is not None
        }
        attributes = {
            name: replace(own, codes=np.concatenate([rows.attributes[name].codes for rows in both]))
            for name, own in self.fitting.attributes.items()
        }
        return Population(attributes, **joined)

    @property
    def scoring_model(self) -> Trained | None:
        """What thresholds act on, unless the table has scores."""
        return None if self.settings.score else self.base_model

    @property
    def fills_capacity(self) -> bool:
        """Whether the capacity is what decides, and not only a limit."""
        settings = self.settings
        return self.capacity is not None and settings.threshold is None and not settings.decision

    def plain_rule(self, choosing_scores: Callable[[], Floats]) -> Rule:
        """The base model's threshold, moved to hold the capacity if there is one."""
        assert self.base_model is not None
        steps = Steps.at(self.base_model.threshold)
        if self.capacity is not None:
            scores, weight = choosing_scores(), self.choosing.weight
            share = np.average(steps.chance(scores), weights=weight)
            if self.fills_capacity or share > self.capacity:
                steps = Steps.selecting(self.capacity, scores, weight)
        return Rule(common=steps)


def with_scores_only(reading: Reading) -> Reading:
    """A threshold cannot decide a row that has no score, so no method is judged on one."""
    rows = reading.population
    if rows.score is None or not (unscored := np.isnan(rows.score)).any():
        return reading
    if unscored.all():
        raise InputError("every row has no score, so there is nothing to set a threshold on")
    left_out = reading.left_out | {"no score": rows.take(unscored)}
    return replace(reading, population=rows.take(~unscored), left_out=left_out)


def hold_out(reading: Reading, settings: Settings) -> tuple[Population, Population]:
    """The rows that fixes may see, and the reporting rows."""
    rows = with_scores_only(reading).population
    if rows.count is not None:
        rows = replace(rows.take(each_person(rows.count)), count=None)
    return split(rows, settings)


def divide_rows(reading: Reading, settings: Settings) -> Parts:
    seen, reporting = hold_out(reading, settings)
    fitting, choosing = split_again(seen, settings, CHOOSING_SHARE)
    everyone = with_scores_only(reading).population
    capacity = None
    if settings.capacity:
        capacity = min(1.0, cases(settings.capacity[0], everyone.people) / everyone.people)
    unusable = _unusable(everyone, settings)
    parts = Parts(settings, fitting, choosing, reporting, everyone, capacity, unusable, {})
    if unusable and not settings.score:
        raise InputError(f"no model can be fitted, because {unusable}: give scores with --score")
    if unusable or not settings.features:
        return parts
    inputs = fitting.frame[settings.features]
    found = {
        name: stand_ins(inputs, groups, settings) for name, groups in fitting.attributes.items()
    }
    base = train_on(fitting, choosing, settings)
    parts = replace(parts, group_features=found, base_model=base, starting_model=base)
    blind = [name for name in base.features if not any(name in own for own in found.values())]
    if settings.profile and blind and blind != base.features:
        # A pipeline that asks for those columns by name keeps them, and is marked as using them.
        with suppress(ModelError):
            without = settings.model_copy(update={"features": blind})
            parts = replace(parts, starting_model=train_on(fitting, choosing, without))
    return parts if settings.score else _scored_by_model(parts, base)


def _unusable(rows: Population, settings: Settings) -> str | None:
    if rows.label is None or (rows.label == BLANK).all():
        return "no outcome is known"
    if not (settings.decision or settings.score):
        return None
    overall = rates_of(tally(rows), (), settings.model_copy(update={"min_size": 1}))
    if outcomes_follow_decisions(overall):
        return "outcomes are known mostly on one side of the decision"
    right, wrong = (overall.metrics[m].interval() for m in ("recall", "false_positive_rate"))
    if right[1][0] < wrong[0][0]:
        return (
            "the people selected are positive less often than the others, so positive probably "
            "names the outcome that selection avoids"
        )
    return None


def _scored_by_model(parts: Parts, model: Trained) -> Parts:
    fitting, train = parts.fitting, model.train
    scores = model.scores(model.inputs(fitting))
    label: Ints = np.asarray(train.label)
    scores[fitting.label != BLANK] = out_of_fold(
        model.estimator, model.inputs(train), label, fit_weights(train), train.person
    )
    choosing_scores = model.scores(model.inputs(parts.choosing))
    rule = parts.plain_rule(lambda: choosing_scores)

    def scored(rows: Population, scores: Floats) -> Population:
        if parts.settings.decision:
            return replace(rows, score=scores)
        decision = draw(rule.chance(scores), rows.frame, parts.settings)
        return replace(rows, score=scores, decision=decision)

    return replace(
        parts,
        fitting=scored(fitting, scores),
        choosing=scored(parts.choosing, choosing_scores),
        reporting=scored(parts.reporting, model.scores(model.inputs(parts.reporting))),
    )
