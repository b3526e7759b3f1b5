import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand.analyses.privacy import fits
from evenhand.analyses.privacy.sweep import strength
from tests.support import one

DECLARED = {
    "groups": "town",
    "label": "y",
    "decision": "y",
    "features": ["x", "town"],
    "bounds": {"x": [-4, 4]},
    "categories": {"town": "big,small,tiny"},
    "split_column": "split",
}


def towns(rows=3000):
    random = np.random.default_rng(0)
    town = random.choice(["big", "small"], rows, p=[0.95, 0.05])
    town[:6] = "tiny"
    x = random.normal(size=rows).clip(-4, 4)
    y = 2 * x + 3 * (town == "small") + random.logistic(size=rows) > 0
    return pd.DataFrame({"town": town, "x": x, "y": y, "split": ["train", "test"] * (rows // 2)})


def section(result):
    return next(section for section in result.sections if section.key == "privacy")


def test_the_words_for_a_budget():
    words = [strength(epsilon) for epsilon in (0.1, 1, 1.01, 10, 10.01)]
    assert words == ["strong", "strong", "moderate", "moderate", "weak"]


def test_the_salary_sweep_costs_less_as_epsilon_grows():
    result = evenhand.study("salary")
    table = result.tables["privacy"].query("metric == 'rmse'")
    assert table["epsilon"].unique().tolist() == [0.1, 0.5, 1, 5, 10, 100]
    assert set(table["group"]) == {"all", "up to 5", "over 5 to 15", "over 15"}
    strong, moderate, weak = (one(table, group="all", epsilon=e) for e in (0.1, 5, 100))
    assert strong["value"] > 1.3 * moderate["value"]
    assert strong["high"] - strong["low"] > 10 * (weak["high"] - weak["low"]) > 0
    assert weak["value"] == pytest.approx(weak["plain"], rel=0.005)
    assert "is not private" in section(result).blocks[0].text
    assert section(result).what_if


def test_a_small_group_pays_most_and_a_tiny_one_is_not_shown():
    frame = towns()
    result = evenhand.audit(frame, **DECLARED, epsilons=[0.2, 1e6], privacy_draws=150)
    table = result.tables["privacy"].query("metric == 'accuracy'")
    big, small = (one(table, group=name, epsilon=0.2) for name in ("big", "small"))
    assert small["cost"] > big["cost"] > 0
    assert table.query("group == 'tiny'")[["value", "plain", "cost"]].isna().all(axis=None)
    [finding] = [finding for finding in result.findings if finding.code == "privacy-cost"]
    assert "town = small pays most" in finding.text

    matrix, test = pd.get_dummies(frame[["x", "town"]]), frame["split"] == "test"
    plain = LogisticRegression(C=1e3).fit(matrix[~test], frame["y"][~test])
    weak = one(table, group="all", epsilon=1e6)
    assert weak["plain"] == pytest.approx(plain.score(matrix[test], frame["y"][test]), abs=0.002)
    assert weak["value"] == pytest.approx(weak["plain"], abs=0.002)
    json.loads(result.to_json())


def test_a_sample_or_counts_keep_the_noise_in_scale_with_the_whole_table(monkeypatch):
    def spread(frame, **more):
        settings = DECLARED | {"features": ["y"], "bounds": {"y": [0, 1], "x": [-4, 4]}}
        settings |= {"categories": {}, "label": None, "privacy_target": "x", "privacy_draws": 200}
        result = evenhand.audit(frame, **settings, **more, epsilons=1)
        row = one(result.tables["privacy_coefficients"], term="y")
        return row["high"] - row["low"]

    frame = towns(10_000)
    whole, counted = spread(frame), spread(frame[:1000].assign(n=10), count="n")
    monkeypatch.setattr(fits, "MOST_FITTED", 1000)
    assert 0.5 < spread(frame) / whole < 2
    assert 0.5 < counted / whole < 2


def test_a_rare_category_has_no_coefficient():
    settings = DECLARED | {"features": ["town"], "privacy_target": "x", "privacy_draws": 2}
    terms = evenhand.audit(towns(), **settings).tables["privacy_coefficients"]["term"]
    assert set(terms) == {"(intercept)", "town = big", "town = small"}


def test_several_rows_a_person_weights_and_wrong_bounds_are_pointed_out():
    frame = towns().assign(person=np.arange(3000) // 6, w=2.0)
    settings = DECLARED | {"bounds": {"x": [0, 100]}, "epsilons": 1, "privacy_draws": 2}
    result = evenhand.audit(frame, **settings, id="person", weight="w")
    assert "k reaches 3" in section(result).blocks[1].text
    assert "Survey weights" in section(result).blocks[1].text
    [finding] = [finding for finding in result.findings if finding.code == "privacy-bounds"]
    assert f"x ({(frame['x'][::2] < 0).mean():.1%})" in finding.text


def test_it_does_not_run_unasked():
    result = evenhand.audit(towns(), **DECLARED | {"bounds": {}, "categories": {}})
    assert "bounds" in section(result).not_run


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bounds": {}}, 'needs bounds for "x": a range .* would give away the people'),
        ({"bounds": {}, "categories": {}, "epsilons": 1}, 'needs bounds for "x", "town"'),
        ({"privacy_target": "pay"}, 'needs bounds for "pay"'),
        ({"privacy_target": "x"}, "also a feature"),
        ({"bounds": {"x": [4, -4]}}, "the lower, then the higher"),
        ({"bounds": {"x": [0, 1], "xx": [0, 1]}}, 'not a feature .did you mean "x"'),
        ({"categories": {"town": list(range(300))}}, "past the limit of 200"),
        ({"categories": {}, "bounds": {"x": [0, 1], "town": [0, 1]}}, "not numbers"),
        ({"features": []}, "--features"),
        ({"label": None}, "--label"),
        ({"epsilons": 0}, "epsilons"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(evenhand.InputError, match=message):
        evenhand.audit(towns(200), **DECLARED | change)
