"""Each step of the proofs in docs/privacy.md, and then the estimators as an attacker sees them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import beta, kstest

from evenhand.models import private_linear, private_logistic
from evenhand.models.private import PrivateLinearRegression, PrivateLogisticRegression
from evenhand.models.private_inputs import Domain
from evenhand.models.private_linear import Sums, sensitivity
from evenhand.models.private_logistic import SLACK, Loss, tilt_and_penalty
from evenhand.models.private_noise import with_laplace

BOUNDS, CATEGORIES = {"a": (0.1, 0.7), "b": (-3, 1e6)}, {"c": ["x", "y", "X "]}
DOMAIN = Domain.declared(["a", "b", "c"], BOUNDS, CATEGORIES)
ROWS = st.lists(
    st.tuples(st.floats(), st.floats(), st.sampled_from(["x", "y", "z", None]), st.floats(-1, 1)),
    min_size=1,
    max_size=12,
)


def encoded(rows):
    frame = pd.DataFrame(rows, columns=["a", "b", "c", "y"])
    return DOMAIN.encode(frame[["a", "b", "c"]]), frame["y"].to_numpy()


@given(ROWS)
def test_any_row_is_clipped_into_the_domain(rows):
    design, _ = encoded(rows)
    assert np.abs(design).max() <= 1
    assert np.abs(design).sum(axis=1).max() <= DOMAIN.reach


@given(ROWS)
def test_one_row_moves_the_sums_by_no_more_than_the_sensitivity(rows):
    design, target = encoded(rows)
    moved = Sums.of(design, target).values - Sums.of(design[1:], target[1:]).values
    assert np.abs(moved).sum() <= sensitivity(DOMAIN.reach)


def test_the_sensitivity_is_reached_at_a_corner():
    design, target = encoded([(1e9, -1e9, "y", 1.0)])
    assert np.abs(Sums.of(design, target).values).sum() == sensitivity(DOMAIN.reach)


def test_sums_are_exact_across_chunks_and_repeats():
    random = np.random.default_rng(0)
    design, target = random.uniform(-1, 1, (100, 3)), random.uniform(-1, 1, 100)
    count = random.integers(1, 3000, 100)
    repeated = Sums.of(design.repeat(count, axis=0), target.repeat(count))
    assert (repeated.values == Sums.of(design, target, count.astype(float)).values).all()


@pytest.mark.parametrize("epsilon", [0.05, 1, 2, 10, 1e5])
def test_the_logistic_density_changes_by_no_more_than_epsilon(epsilon):
    """The exact density of the minimum, from the tilt that leads to it, for tables a row apart."""
    reach, random = 3, np.random.default_rng(1)
    for_tilt, ridge = tilt_and_penalty(reach, epsilon)

    def log_density(weights, design, label):
        chance = expit(design @ weights)
        tilt = -(chance - label) @ design - ridge * weights
        curvature = (design.T * chance * (1 - chance)) @ design + ridge * np.eye(reach)
        return -np.abs(tilt).sum() * for_tilt / reach + np.linalg.slogdet(curvature)[1]

    worst = 0
    for _ in range(600):
        rows = random.integers(1, 4)
        design, label = random.choice([-1.0, 1.0], (rows, reach)), random.integers(0, 2, rows)
        weights = random.normal(0, random.choice([0.3, 1, 3]), reach)
        change = log_density(weights, design, label) - log_density(weights, design[1:], label[1:])
        worst = max(worst, abs(change))
    assert 0.85 * epsilon < worst <= epsilon * (1 + 1e-9)


@given(ROWS, st.sampled_from([1e-4, 0.1, 10, 1e4, 1e12]), st.integers(0, 99))
def test_the_solver_gets_within_its_slack(rows, epsilon, seed):
    design, target = encoded(rows)
    label, count = (target > 0).astype(float), np.full(len(rows), 10.0 ** (seed % 6))
    for_tilt, ridge = tilt_and_penalty(DOMAIN.reach, epsilon)
    tilt = np.random.default_rng(seed).laplace(0, DOMAIN.reach / for_tilt, design.shape[1])
    weights = Loss(design, label, count).minimum(ridge, tilt)
    gradient = (count * (expit(design @ weights) - label)) @ design + ridge * weights + tilt
    assert np.linalg.norm(gradient) <= SLACK


@pytest.mark.parametrize("values", [np.zeros(3000), np.zeros(3000, dtype=np.int64)])
def test_the_noise_is_laplace_at_sensitivity_over_epsilon(values):
    assert kstest(with_laplace(values, 3e6, 2) / 1.5e6, "laplace").pvalue > 1e-9


def proven_epsilon(first, second):
    """A lower bound on ε from telling two samples apart, wrong less than once in a million."""
    bound = 0
    for cut in np.quantile(np.append(first, second), [0.1, 0.3, 0.5, 0.7, 0.9]):
        for side in (np.greater, np.less_equal):
            fewer, more = sorted(side(sample, cut).sum() for sample in (first, second))
            low = beta.ppf(2e-8, more, len(first) - more + 1)
            high = beta.ppf(1 - 2e-8, fewer + 1, len(first) - fewer)
            bound = np.fmax(bound, np.log(low / high))
    return bound


def attack(kind, fits):
    """The worst case: a table with no rows, against one with a row at a corner."""
    design, outcome = np.ones((1, 2)), np.ones(1)
    tables = [kind(design[:rows], outcome[:rows]) for rows in (0, 1)]
    return proven_epsilon(
        *(np.array([table.private_fit(2, 1).sum() for _ in range(fits)]) for table in tables)
    )


@pytest.mark.parametrize("kind", [Sums.of, Loss])
def test_neighbours_cannot_be_told_apart_beyond_epsilon(kind):
    assert attack(kind, 1200) <= 1


@pytest.mark.parametrize(("kind", "module"), [(Sums.of, private_linear), (Loss, private_logistic)])
def test_that_attack_would_catch_too_little_noise(kind, module, monkeypatch):
    def too_little(values, sensitivity, epsilon):
        return with_laplace(values, sensitivity / 12, epsilon)

    monkeypatch.setattr(module, "with_laplace", too_little)
    assert attack(kind, 400) > 1


MODELS = [
    PrivateLinearRegression(bounds=BOUNDS, categories=CATEGORIES, target_bounds=(0, 1)),
    PrivateLogisticRegression(bounds=BOUNDS, categories=CATEGORIES),
]


@pytest.mark.parametrize("model", MODELS)
def test_only_the_noisy_weights_depend_on_the_rows(model):
    """Not their number, their range, which categories occur or which labels do."""
    many = pd.DataFrame({"a": np.linspace(-5, 5, 40), "b": np.nan, "c": ["Ada Byron", "y"] * 20})
    kept = []
    for rows in (0, 1, 40):
        fitted = vars(model.fit(many[:rows], np.arange(rows) % 2)).copy()
        shapes = [np.shape(fitted.pop(name)) for name in ("weights_", "coef_", "intercept_")]
        kept.append(repr((shapes, fitted)))
        assert b"Ada" not in pickle.dumps(model)
    assert kept[0] == kept[1] == kept[2]


@pytest.mark.parametrize("model", MODELS)
def test_no_seed_fixes_the_noise(model):
    frame, found = pd.DataFrame({"a": [0.2] * 500, "b": 1, "c": "x"}), []
    for _ in range(2):
        np.random.seed(0)
        found.append(model.fit(frame, np.ones(500)).weights_)
    assert not np.array_equal(*found)
    assert "random_state" not in model.get_params()
