import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from evenhand import InputError, study
from evenhand.models.private import PrivateLinearRegression, PrivateLogisticRegression

BOUNDS = [(0, 10), (-200, 600)]
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(*np.transpose(BOUNDS), (3000, 2))
LINE = X @ [0.5, -0.004] - 1.5
NUMBER, LABEL = LINE + RANDOM.normal(0, 0.5, 3000), (LINE + RANDOM.logistic(size=3000) > 0) * 1
LINEAR = PrivateLinearRegression(bounds=BOUNDS, target_bounds=(-8, 8))
LOGISTIC = PrivateLogisticRegression(bounds=BOUNDS)
BOTH = [(LINEAR, NUMBER), (LOGISTIC, LABEL)]


@pytest.mark.parametrize(
    ("private", "plain", "y"),
    [
        (LINEAR, LinearRegression(), NUMBER),
        (LOGISTIC, LogisticRegression(C=np.inf, solver="newton-cholesky"), LABEL),
    ],
)
def test_the_fit_approaches_the_plain_one(private, plain, y):
    def line(model):
        return np.append(model.fit(X, y).intercept_, model.coef_)

    def distance(epsilon):
        model = clone(private).set_params(epsilon=epsilon)
        return np.median([np.abs(line(model) / wanted - 1).max() for _ in range(15)])

    wanted = line(plain)
    distances = [distance(epsilon) for epsilon in (0.03, 1, 30, 1e6)]
    assert distances == sorted(distances, reverse=True)
    assert distances[0] > 0.02
    assert distances[-1] < 5e-4


@pytest.mark.parametrize(("model", "y"), BOTH)
def test_they_work_in_pipelines_and_cross_validation(model, y):
    assert cross_val_score(make_pipeline(clone(model)), X, y, cv=3).min() > 0.65
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    with pytest.raises(ValueError, match="features"):
        clone(model).fit(X, y).predict(X[:, :1])


def test_predictions_follow_from_the_coefficients():
    linear, logistic = clone(LINEAR).fit(X, NUMBER), clone(LOGISTIC).fit(X, LABEL)
    assert linear.predict(X) == pytest.approx(X @ linear.coef_ + linear.intercept_)
    margin = X @ logistic.coef_[0] + logistic.intercept_
    assert logistic.decision_function(X) == pytest.approx(margin)
    assert logistic.predict_proba(X)[:, 1] == pytest.approx(1 / (1 + np.exp(-margin)))


def test_values_are_clipped_and_blanks_take_the_middle():
    x, y = np.array([[-50], [np.nan], [1e300]]), np.array([-1e9, 5, np.inf])
    model = PrivateLinearRegression(1e9, bounds=(0, 1), target_bounds=(0, 10)).fit(x, y)
    assert [model.intercept_, *model.coef_] == pytest.approx([0, 10], abs=1e-3)
    assert model.predict([[7]]) == pytest.approx([10], abs=1e-3)


def test_a_study_gives_a_private_model_the_columns_as_they_are():
    bounds = {"income": (0, 100), "years_in_job": (0, 20)}
    categories = {"district": ["hillside", "lakeside", "docks", "mills"]}
    model = PrivateLogisticRegression(5, bounds=bounds, categories=categories)
    assert study("proxy", model=model, replicates=1).summary["accuracy"] > 0.8


def test_categories_and_named_classes():
    frame = pd.DataFrame({"town": ["Ayr", "ayr ", "Oban", None] * 200, "age": "30"})
    y = ["hire", "hire", "pass", "pass"] * 200
    model = PrivateLogisticRegression(
        100,
        bounds={"age": (18, 70)},
        categories={"town": ["Ayr", "Oban"]},
        classes=("pass", "hire"),
    ).fit(frame, y)
    assert model.terms_ == ["town = Ayr", "town = Oban", "age"]
    assert model.predict(frame).tolist() == y


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (LINEAR, {"bounds": None}, "no declared bounds: a range .* taken from the data"),
        (LOGISTIC, {"bounds": {0: (0, 1)}}, '"1" has no declared bounds'),
        (LINEAR, {"target_bounds": None}, '"the target" has no declared bounds'),
        (LINEAR, {"bounds": (1, 0)}, "the lower first"),
        (LINEAR, {"bounds": (0, np.inf)}, "two finite numbers"),
        (LINEAR, {"bounds": [(0, 1)] * 3}, "3 pairs for 2 features"),
        (LOGISTIC, {"classes": (1, 2)}, "not in classes"),
        (LOGISTIC, {"classes": (0, 1, 2)}, "two labels"),
        *((LOGISTIC, {"epsilon": bad}, "epsilon must be") for bad in (0, -1, np.inf, np.nan, "1")),
    ],
)
def test_bad_declarations_are_refused(model, change, message):
    with pytest.raises(InputError, match=message):
        clone(model).set_params(**change).fit(X, LABEL)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_a_row_with_a_blank_changes_no_other_row(blank):
    rows = [[True, "a"], [False, "b"]]
    model = PrivateLogisticRegression(bounds=(0, 1), categories={1: ["a", "b"]}).fit(rows, [0, 1])
    longer = [*rows, [blank, "a"]]
    for table in (longer, pd.DataFrame(longer)):
        expected = model.decision_function([*rows, [0.5, "a"]])
        np.testing.assert_allclose(model.decision_function(table), expected)
