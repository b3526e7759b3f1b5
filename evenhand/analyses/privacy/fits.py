"""The private and the plain fit of one table, ready to be drawn many times."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import expit

from evenhand.core.arrays import Floats
from evenhand.core.population import Population
from evenhand.core.section import NotRun
from evenhand.core.values import as_numbers
from evenhand.errors import InputError
from evenhand.models.private_inputs import Domain, Range
from evenhand.models.private_linear import Sums
from evenhand.models.private_logistic import Loss
from evenhand.models.sampling import labelled, sample
from evenhand.settings import Settings

MOST_FITTED = 50_000


@dataclass(frozen=True)
class Fits:
    plain: Floats
    private: Callable[[float], Floats]
    """New weights, with new noise, at each call."""


@dataclass(frozen=True)
class Task:
    """What is predicted from what: the label or, where `target` is set, a number."""

    settings: Settings
    domain: Domain
    target: Range | None

    @classmethod
    def of(cls, settings: Settings) -> "Task":
        name = settings.privacy_target
        domain = Domain.declared(settings.features, settings.bounds, settings.categories)
        return cls(
            settings, domain, Range.declared(name, settings.bounds.get(name)) if name else None
        )

    def known(self, rows: Population) -> Population:
        """The rows that have something to predict."""
        rows = rows.take(~np.isnan(self.truth(rows))) if self.target else labelled(rows)
        if rows.people < self.settings.min_shown:
            raise NotRun(f"needs {self.settings.min_shown} outcomes on each side of the split")
        return rows

    def truth(self, rows: Population) -> Floats:
        if self.target is None:
            return np.asarray(rows.label, dtype=np.float64)
        numbers = as_numbers(rows.frame[self.target.name], self.settings.missing)
        if np.isinf(numbers).any():
            raise InputError(
                f'privacy_target "{self.target.name}" has cells that are not finite numbers: '
                "correct them, or list a value that means unknown with --missing"
            )
        return numbers

    def design(self, rows: Population) -> Floats:
        return self.domain.encode(rows.frame[self.settings.features], self.settings.missing)

    def predict(self, design: Floats, weights: Floats) -> Floats:
        line = design @ weights
        return self.target.decode(line) if self.target else np.asarray(expit(line))

    def fits(self, rows: Population) -> Fits:
        """A sample of a large table has its rows repeated, to keep the noise in scale."""
        count, reach = rows.count, self.domain.reach
        if len(rows) > MOST_FITTED:
            repeats = ceil(rows.people / MOST_FITTED)
            rows = sample(rows, rows.people // repeats, self.settings)
            count = repeats * (np.ones(len(rows)) if rows.count is None else rows.count)
        design = self.design(rows)
        if self.target:
            scaled = self.target.encode(rows.frame[self.target.name], self.settings.missing)
            sums = Sums.of(design, scaled[:, 0], count)
            return Fits(sums.plain_fit(), lambda epsilon: sums.private_fit(reach, epsilon))
        loss = Loss(design, self.truth(rows), count)
        latest = {0.0: loss.plain_fit()}

        def private(epsilon: float) -> Floats:
            latest[epsilon] = loss.private_fit(reach, epsilon, latest.get(epsilon, latest[0]))
            return latest[epsilon]

        return Fits(latest[0], private)
