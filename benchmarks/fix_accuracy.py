"""Held-out errors at the same held-out gap, against fairlearn and error-parity.

All three set thresholds on the same scores. Figures are means over several splits. Our errors are
read off our own curve of errors against gap, at the gap that the peer reached. The goal is to be
no worse by more than two standard errors of one split's held-out accuracy.
"""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fairlearn import reductions
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from benchmarks.fix_peers import Scored, error_parity, generated
from benchmarks.timing import Ratio
from evenhand.core.arrays import Floats, Ints
from evenhand.mitigations import GroupThresholds, Reductions
from evenhand.mitigations.reductions import MOMENTS
from evenhand.models.encoding import Encoder

DATA = Path(__file__).parents[2] / "shared" / "data"
SPLITS = range(5)
PEER_TOLERANCES = (0.0, 0.05)
OUR_TOLERANCES = (0.0, 0.02, 0.05, 0.08, 0.12)
FAIRLEARN = {"equal_opportunity": "true_positive_rate_parity"}
Point = tuple[float, float]
Public = tuple[Floats, Ints, Ints]


class Given(BaseEstimator):
    """Hands fairlearn the scores as they are."""

    def fit(self, scores: Floats, label: Ints) -> "Given":
        self.fitted_ = True
        return self

    def predict(self, scores: Floats) -> Floats:
        return scores[:, 0]


def run() -> list[Ratio]:
    public = dict(_public())
    tables = {name: [_split(*data, seed)[0] for seed in SPLITS] for name, data in public.items()}
    for groups in (2, 8):
        tables[f"generated, {groups} groups"] = [
            generated(30_000, 30_000, groups, s) for s in SPLITS
        ]
    ratios = [ratio for name, splits in tables.items() for ratio in _thresholds(name, splits)]
    return ratios + [ratio for name, data in public.items() for ratio in _reductions(name, data)]


def _public() -> Iterator[tuple[str, Public]]:
    if not DATA.is_dir():
        print("Adult and COMPAS are left out: they are not in ../shared/data")
        return
    adult = pd.read_csv(DATA / "adult.csv")
    inputs = Encoder().fit_transform(adult.drop(columns=["income", "split", "fnlwgt"]))
    label = adult.income.str.startswith(">").to_numpy(np.int64)
    yield "Adult by sex", (inputs, label, adult.sex.factorize()[0])
    compas = pd.read_csv(DATA / "compas_two_year.csv")
    compas = compas[compas.race.isin(["African-American", "Caucasian", "Hispanic"])]
    inputs = Encoder().fit_transform(compas[["sex", "age", "priors_count", "c_charge_degree"]])
    yield "COMPAS by race", (inputs, compas.two_year_recid.to_numpy(), compas.race.factorize()[0])


def _model() -> LogisticRegression:
    return LogisticRegression(solver="newton-cholesky")


def _split(inputs: Floats, label: Ints, group: Ints, seed: int) -> tuple[Scored, Floats, Floats]:
    new = np.random.default_rng(seed).random(len(label)) < 0.4
    score = _model().fit(inputs[~new], label[~new]).predict_proba(inputs)[:, 1]
    parts = [column[rows] for rows in (~new, new) for column in (score, label, group)]
    return Scored(*parts), inputs[~new], inputs[new]


def _thresholds(name: str, splits: list[Scored]) -> Iterator[Ratio]:
    jobs = list(product(range(len(splits)), MOMENTS, PEER_TOLERANCES))
    decided = dict(zip(jobs, error_parity(splits, jobs)[0], strict=True))

    def mean(chance: Callable[..., Floats], constraint: str, tolerance: float) -> Point:
        found = [
            t.judged(chance(i, constraint, tolerance), constraint) for i, t in enumerate(splits)
        ]
        errors, gap = np.mean(found, axis=0)
        return errors, gap

    def ours(index: int, constraint: str, tolerance: float) -> Floats:
        table, fix = splits[index], GroupThresholds(constraint=constraint, tolerance=tolerance)
        fix.fit(table.score, table.label, sensitive_features=table.group)
        return fix.predict_proba(table.new_score, table.new_group)[:, 1]

    def fairlearn(index: int, constraint: str, tolerance: float) -> Floats:
        table = splits[index]
        peer = ThresholdOptimizer(
            estimator=Given(),
            constraints=FAIRLEARN.get(constraint, constraint),
            tol=tolerance or None,
        )
        peer.fit(table.score[:, None], table.label, sensitive_features=table.group)
        return peer.predict(
            table.new_score[:, None], sensitive_features=table.new_group, random_state=0
        )

    for constraint in MOMENTS:
        curve = [mean(ours, constraint, tolerance) for tolerance in OUR_TOLERANCES]
        for tolerance in PEER_TOLERANCES:
            peers = {"error-parity": mean(lambda *job: decided[job], constraint, tolerance)}
            if not (
                tolerance and constraint == "equalized_odds"
            ):  # fairlearn has only the exact one.
                peers["fairlearn"] = mean(fairlearn, constraint, tolerance)
            job = f"{name}, {constraint} within {tolerance}"
            found = [_ratio(job, peer, curve, point, splits[0]) for peer, point in peers.items()]
            yield max(found, key=lambda ratio: ratio.ours / ratio.theirs)


def _reductions(name: str, data: Public) -> Iterator[Ratio]:
    table, inputs, new_inputs = _split(*data, seed=0)
    for constraint in ("demographic_parity", "equalized_odds"):
        moment: Any = getattr(reductions, MOMENTS[constraint])(difference_bound=0.02)
        peer = reductions.ExponentiatedGradient(_model(), moment)
        peer.fit(inputs, table.label, sensitive_features=table.group)
        point = table.judged(peer.predict(new_inputs, random_state=0), constraint)
        curve = []
        for tolerance in (0.01, 0.05):
            fix = Reductions(_model(), constraint=constraint, tolerance=tolerance)
            fix.fit(inputs, table.label, sensitive_features=table.group)
            curve.append(table.judged(fix.predict_proba(new_inputs)[:, 1], constraint))
        yield _ratio(f"{name}, {constraint}, refitted", "fairlearn", curve, point, table)


def _ratio(job: str, peer: str, curve: list[Point], theirs: Point, table: Scored) -> Ratio:
    (errors, gap), (our_errors, our_gaps) = theirs, np.array(sorted(curve, key=lambda p: p[1])).T
    noise = 2 * np.sqrt(errors * (1 - errors) / len(table.new_label))
    reached = f"gap {gap:.3f}" + (f", ours {our_gaps[0]:.3f}" if our_gaps[0] > gap + 5e-4 else "")
    ours = float(np.interp(gap, our_gaps, our_errors))
    return Ratio(
        f"{job} ({reached})", peer, 100 * ours, 100 * errors, 1 + noise / errors, "% errors"
    )
