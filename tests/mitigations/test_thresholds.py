from itertools import product

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression

from evenhand import InputError
from evenhand.mitigations import CommonThreshold, GroupThresholds, Unattainable
from tests.mitigations.support import people, rates, spread

CONSTRAINTS = ["demographic_parity", "equal_opportunity", "equalized_odds", "predictive_parity"]


def solve(rows, weight=None, **parameters):
    fitted = GroupThresholds(min_size=1, **parameters).fit(rows.s, rows.y, weight, rows.g)
    return fitted, fitted.predict_proba(rows.s, rows.g)[:, 1]


def errors(rows, chance):
    return np.where(rows.y, 1 - chance, chance).sum()


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("randomise", [True, False])
@pytest.mark.parametrize(("size", "groups"), [(120, 2), (1000, 3), (8000, 8)])
def test_the_gap_is_within_the_tolerance(constraint, randomise, size, groups):
    rows = people(size, groups, seed=size)
    costs = []
    for tolerance in (0.02, 0.05, 0.2):
        fitted, chance = solve(
            rows, constraint=constraint, tolerance=tolerance, randomise=randomise
        )
        assert spread(rows, chance, constraint) <= tolerance + 1e-6
        assert fitted.rule_.randomised == (not set(chance) <= {0, 1})
        assert randomise or not fitted.rule_.randomised
        costs.append(errors(rows, chance))
    assert costs[-1] <= costs[0]
    assert costs[-1] < 0.3 * size


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("randomise", [True, False])
def test_ratio_capacity_and_weights_hold_together_on_tied_scores(constraint, randomise):
    rows = people(3000, 3).round({"s": 2})
    weight = np.random.default_rng(1).uniform(0.2, 3, len(rows))
    limits = {"tolerance": 0.1, "min_ratio": 0.85, "capacity": 0.2}
    _, chance = solve(rows, weight, constraint=constraint, randomise=randomise, **limits)
    assert 0.1 < np.average(chance, weights=weight) <= 0.2 + 1e-6
    assert spread(rows, chance, constraint, weight) <= 0.1 + 1e-6
    metric = {"demographic_parity": "selection_rate", "predictive_parity": "precision"}
    found = rates(rows, chance, metric.get(constraint, "recall"), weight)
    assert found.min() >= 0.85 * found.max() - 1e-6


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("seed", range(4))
def test_deterministic_thresholds_equal_the_best_of_every_combination(constraint, seed):
    rows = people(150, 3, seed)
    rows["s"] = np.ceil(rows.s * 5)
    codes, best = rows.g.str[1].astype(int), np.inf
    for cuts in product(range(1, 7), repeat=3):
        chosen = (rows.s >= np.array(cuts)[codes]).to_numpy(float)
        undefined = constraint == "predictive_parity" and not np.bincount(codes, chosen).all()
        if (
            errors(rows, chosen) < best
            and not undefined
            and spread(rows, chosen, constraint) <= 0.15
        ):
            best = errors(rows, chosen)
    assert (
        errors(rows, solve(rows, constraint=constraint, tolerance=0.15, randomise=False)[1]) == best
    )


@pytest.mark.parametrize("constraint", ["demographic_parity", "equalized_odds"])
def test_exact_parity_makes_no_more_errors_than_fairlearn(constraint):
    rows = people(2000, 3)
    model = LogisticRegression().fit(rows[["s"]], rows.y)
    peer = ThresholdOptimizer(estimator=model, constraints=constraint, prefit=True)
    peer.fit(rows[["s"]], rows.y, sensitive_features=rows.g)
    theirs = peer._pmf_predict(rows[["s"]], sensitive_features=rows.g)[:, 1]
    _, ours = solve(rows, constraint=constraint, tolerance=0)
    assert spread(rows, ours, constraint) < 1e-6
    assert errors(rows, ours) <= errors(rows, theirs) + 1e-3


def test_fifty_groups():
    rows = people(30_000, 50)
    fitted, chance = solve(rows, tolerance=0.02)
    assert len(fitted.rule_.groups) == 50
    assert spread(rows, chance, "equalized_odds") <= 0.02 + 1e-6
    assert errors(rows, chance) < 0.3 * len(rows)


@pytest.mark.parametrize("target", [0.05, 0.55])
def test_a_target_rate_is_hit_exactly_on_ties_and_to_the_person_without(target):
    rows = people(1000, 3)
    fitted, chance = solve(rows, constraint="target_rate", target_rate=target)
    assert not fitted.rule_.randomised
    assert rates(rows, chance, "selection_rate") == pytest.approx(target, abs=0.5 / 300)
    _, chance = solve(rows.round({"s": 1}), constraint="target_rate", target_rate=target)
    assert rates(rows, chance, "selection_rate") == pytest.approx(target)


def test_costs_move_the_threshold_to_where_theory_puts_it():
    rows = people(40_000)
    fitted, _ = solve(rows, tolerance=1, costs=(1, 4))
    for steps in (*fitted.rule_.groups.values(), fitted.rule_.common):
        assert steps.thresholds[0] == pytest.approx(0.2, abs=0.04)


def test_small_unknown_and_unseen_groups_get_the_common_threshold():
    rows = people(1000)
    rows.loc[:9, "g"], rows.loc[10:99, "g"] = "few", None
    fitted = GroupThresholds(threshold=0.9).fit(rows.s, rows.y, sensitive_features=rows.g)
    assert set(fitted.rule_.groups) == {"g0", "g1"}
    groups = ["few", "few", None, None, "new", "new", " G0"]
    assert fitted.predict([0.89, 0.9] * 3 + [0.89], groups).tolist() == [0, 1, 0, 1, 0, 1, 1]


def test_an_intersection_keeps_its_rule_whatever_else_is_in_the_batch():
    rows = people(1000)
    groups = pd.DataFrame({"first": rows.g.map({"g0": "a & b", "g1": "a"})})
    groups["second"] = rows.g.map({"g0": "c", "g1": "b & c"})
    fitted = GroupThresholds(constraint="demographic_parity").fit(rows.s, rows.y, None, groups)
    one = rows.g == "g0"
    assert len(fitted.rule_.groups) == 2
    assert (
        fitted.predict_proba(rows.s[one], groups[one]) == fitted.predict_proba(rows.s, groups)[one]
    ).all()


def test_a_group_with_one_class_is_named_and_parity_still_works():
    rows = people(1000, 3)
    rows.loc[rows.g == "g1", "y"] = 0
    with pytest.raises(Unattainable, match="no positive outcomes for g1"):
        solve(rows, constraint="equalized_odds")
    assert (
        spread(rows, solve(rows, constraint="demographic_parity")[1], "demographic_parity") < 0.051
    )


def test_an_impossible_constraint_says_so():
    rows = pd.DataFrame({"g": ["a"] * 100 + ["b"] * 100, "s": 0.5})
    rows["y"] = [1] * 90 + [0] * 100 + [1] * 10
    with pytest.raises(Unattainable, match="no thresholds give predictive parity"):
        solve(rows, constraint="predictive_parity")
    with pytest.raises(Unattainable, match="over the capacity"):
        solve(rows, constraint="target_rate", target_rate=0.5, capacity=0.1)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"constraint": "equalised_odds"}, 'did you mean "equalized_odds"'),
        ({"tolerance": -1}, "from 0 to 1"),
        ({"capacity": 100}, "a share of everyone"),
        ({"target_rate": 0.3}, "together"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        solve(people(100), **parameters)


@pytest.mark.parametrize(("size", "tolerance"), [(200, 0.3), (400, 0.27), (400, 1.0)])
def test_the_common_threshold_is_the_best_single_one(size, tolerance):
    rows = people(size)
    fitted = CommonThreshold(constraint="demographic_parity", tolerance=tolerance)
    chosen = fitted.fit(rows.s, rows.y, sensitive_features=rows.g).predict(rows.s)
    every = [(rows.s >= cut).to_numpy(float) for cut in rows.s]
    within = [
        errors(rows, one) for one in every if spread(rows, one, "demographic_parity") <= tolerance
    ]
    assert fitted.shortfall_ == 0
    assert errors(rows, chosen) == min(within)


def test_the_common_threshold_does_not_close_a_gap_by_selecting_nobody():
    rows = people(4000)
    fitted = CommonThreshold(constraint="demographic_parity", tolerance=0.01)
    chosen = fitted.fit(rows.s, rows.y, sensitive_features=rows.g).predict(rows.s)
    assert fitted.shortfall_ > 0
    assert 0.1 < chosen.mean() < 0.9
