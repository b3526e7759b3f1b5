"""Constrained fitting, by fairlearn's exponentiated-gradient reduction."""

from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.attribute import Attribute
from evenhand.core.section import NotRun
from evenhand.errors import InputError
from evenhand.mitigations.base import Decider, Sample
from evenhand.mitigations.curves import Curve, require_both_outcomes
from evenhand.mitigations.goal import Goal, PerMetric, make_goal
from evenhand.mitigations.mixture import cheapest_mixture
from evenhand.mitigations.trial import Candidate, Proposer, Trial, aims
from evenhand.models.fitting import fit, score

MOMENTS = {
    "demographic_parity": "DemographicParity",
    "equal_opportunity": "TruePositiveRateParity",
    "equalized_odds": "EqualizedOdds",
}
# fairlearn keeps a dense matrix of rows × constraints.
MAX_CELLS = 20_000_000


class Reductions(Decider):
    """A lottery among models that fairlearn's `ExponentiatedGradient` fits under the constraint.

    fairlearn bounds each group's distance from the overall rate, and only roughly. So the shares of
    its models are set again here, on all rows and their weights, to hold the gap between any two
    groups within `tolerance` and `min_ratio`. The reduction itself sees at most `max_rows` rows.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: str = "equalized_odds",
        tolerance: PerMetric = 0.05,
        min_ratio: PerMetric = None,
        costs: tuple[float, float] = (1.0, 1.0),
        max_iter: int = 10,
        max_rows: int = 20_000,
        min_size: int = 50,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.costs = costs
        self.max_iter = max_iter
        self.max_rows = max_rows
        self.min_size = min_size
        self.random_state = random_state

    def _fit(self, sample: Sample) -> None:
        goal = make_goal(self.constraint, self.tolerance, self.min_ratio, self.costs)
        if self.constraint not in MOMENTS:
            raise InputError(f"reductions can hold only {', '.join(MOMENTS)}")
        self.n_iter_ = 1
        blanket = [np.zeros(len(sample.label), dtype=bool), np.ones(len(sample.label), dtype=bool)]
        if sample.compared.sum() < 2:
            self.models_ = [fit(self._learner(), sample.inputs, sample.label, sample.weight)]
            self.shares_ = np.ones(1)
            return
        require_both_outcomes(_curves(blanket, sample), goal)
        # The two blanket rules meet any of these constraints, so some mixture always does.
        self.models_ = [False, True, *self._reduce(sample, goal)]
        curves = _curves([_votes(model, sample.inputs) for model in self.models_], sample)
        self.taken_ = np.array([curve.taken for curve in curves.values()])
        self._mix(goal)

    def _reduce(self, sample: Sample, goal: Goal) -> list[Any]:
        from fairlearn import reductions

        rows = np.flatnonzero(sample.compared[sample.groups.codes])
        most = min(self.max_rows, MAX_CELLS // (4 * int(sample.compared.sum())))
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        seen = sample.take(rows)
        rate = np.average(seen.label)
        room = min(min(band.gap, (1 - band.ratio) * rate) for band in goal.bands.values())
        moment = getattr(reductions, MOMENTS[self.constraint])(difference_bound=room / 4)
        costs = {"fp": self.costs[0] / max(self.costs), "fn": self.costs[1] / max(self.costs)}
        reduction = reductions.ExponentiatedGradient(
            _Oracle(self._learner(), [], _sparse_form(self._learner(), seen.inputs)),
            moment,
            objective=reductions.ErrorRate(costs=costs),
            max_iter=self.max_iter,
        )
        reduction.fit(seen.inputs, seen.label, sensitive_features=seen.groups.codes)
        self.n_iter_ = reduction.last_iter_ + 1
        return [found.model_ for found in reduction.predictors_ if isinstance(found, _Oracle)]

    def _mix(self, goal: Goal) -> None:
        ways = np.zeros(len(self.models_))
        curves = [Curve(ways, taken, taken[:, 1]) for taken in self.taken_]
        shares = cheapest_mixture(curves, goal, None, together=True)
        assert shares is not None
        self.shares_ = shares[0] / shares[0].sum()

    def remixed(self, goal: Goal) -> Self:
        """A copy for other limits, without refitting. It keeps only the models that it uses."""
        if len(self.models_) == 1:
            return self
        other = copy(self)
        other._mix(goal)
        used = np.flatnonzero(other.shares_)
        other.models_, other.shares_ = [self.models_[i] for i in used], other.shares_[used]
        del other.taken_
        return other

    def _score(self, inputs: Any, groups: Attribute) -> Floats:
        pairs = zip(self.shares_, self.models_, strict=True)
        chance = sum(share * _votes(model, inputs) for share, model in pairs if share)
        return np.asarray(np.round(chance, 12))


class _Oracle:
    """Lets fairlearn weigh the rows of any estimator, a pipeline included.

    fairlearn passes the same rows to every call, so `matrix`, if there is one, stands in for them.
    """

    def __init__(self, estimator: Any, latest: list[Any], matrix: Any) -> None:
        self.estimator, self.latest, self.matrix = estimator, latest, matrix

    def __sklearn_clone__(self) -> "_Oracle":
        return _Oracle(self.estimator, self.latest, self.matrix)

    def fit(self, X: Any, y: "pd.Series[int]", sample_weight: "pd.Series[float]") -> Self:
        label, weight = np.asarray(y), np.asarray(sample_weight)
        inputs = X if self.matrix is None else self.matrix
        if self.latest and type(self.estimator) is LogisticRegression:
            # The loss is convex, so starting from the last fit changes only the time taken.
            start = deepcopy(self.latest[0]).set_params(warm_start=True)
            self.model_ = start.set_params(tol=max(start.tol, 1e-4)).fit(inputs, label, weight)
        else:
            self.model_ = fit(self.estimator, X, label, weight)
        self.latest[:] = [self.model_]
        return self

    def predict(self, X: Any) -> Ints:
        return _votes(self.model_, X if self.matrix is None else self.matrix).astype(np.intp)


def _sparse_form(learner: Any, inputs: Any) -> Any:
    """A logistic model fits mostly empty indicators faster this way. None when it would not."""
    suits = type(learner) is LogisticRegression and isinstance(inputs, np.ndarray)
    return (
        sparse.csr_array(inputs) if suits and np.count_nonzero(inputs) < inputs.size / 4 else None
    )


def _votes(model: Any, inputs: Any) -> Bools:
    return np.full(len(inputs), model) if isinstance(model, bool) else score(model, inputs) > 0.5


def _curves(votes: list[Bools], sample: Sample) -> dict[str, Curve]:
    """The second of `votes` selects everyone."""
    groups, sides = sample.groups, [sample.mass * (sample.label == side) for side in (0, 1, 2)]
    taken = np.array([[groups.total(side * vote) for vote in votes] for side in sides])
    return {
        groups.levels[code]: Curve(np.zeros(len(votes)), taken[:, :, code], taken[:, 1, code])
        for code in np.flatnonzero(sample.compared)
    }


def prepare(trial: Trial) -> Proposer:
    if trial.parts.capacity is not None:
        raise NotRun("needs a run with no capacity: its models do not rank people")

    def propose(goal: Goal) -> list[Candidate]:
        parameters = {key: value for key, value in goal.parameters().items() if key != "capacity"}
        mitigator = Reductions(trial.model.learner).set_params(**parameters)
        fitted = trial.fitted(mitigator, trial.model.train_matrix)
        found = []
        for aim in aims(goal):
            mixed = fitted.remixed(aim)
            models = len(mixed.models_)
            found.append(
                Candidate(
                    None,
                    trial.behind_encoder(mixed),
                    trial.model.features,
                    f"a lottery among {models} models" if models > 1 else "one constrained model",
                    randomised_model=models > 1,
                )
            )
        return found

    return propose
