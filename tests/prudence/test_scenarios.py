"""Each scenario's known figures, and the check that docs/kinds-of-bias.md names for it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import evenhand
from evenhand.sources.scenarios import NAMES, scenario
from tests.prudence import cases
from tests.prudence.cases import codes
from tests.support import one

SMALL = [name for name in NAMES if name != "subscribers"]
studied = cache(evenhand.study)


def rates(table, metric, **where):
    return [round(one(table, group=name, metric=metric, **where)["value"], 3) for name in "AB"]


def gap(result, metric):
    return round(one(result.tables["gaps"], metric=metric)["gap"], 3)


def test_hiring():
    tables = studied("hiring").tables
    assert rates(tables["groups"], "selection_rate") == [0.710, 0.367]
    assert rates(tables["groups"], "accuracy") == [0.982, 0.937]
    assert one(tables["groups"], group="all", metric="accuracy")["size"] == 300
    weights = [one(tables["coefficients"], method="the model", term=t) for t in ("skill", "is_a")]
    assert [row["coefficient"] for row in weights] == pytest.approx([0.7835, 6.6621], abs=5e-4)
    sizes = scenario("hiring").generate().frame["group"].value_counts()
    assert sizes.tolist() == [712, 288]
    assert round(sizes["A"] / sizes["B"], 2) == 2.47


def test_representation():
    groups = studied("representation").tables["groups"]
    assert rates(groups, "accuracy") == [0.981, 0.743]
    rows = [one(groups, group=name, metric="accuracy") for name in "AB"]
    assert [(row["size"], row["in_gap"]) for row in rows] == [(265, True), (35, False)]
    assert studied("representation").verdict == "inconclusive"


def test_lending():
    metrics = "selection_rate", "recall", "false_positive_rate"
    assert [gap(studied("lending"), metric) for metric in metrics] == [0.283, 0.272, 0.293]


def test_base_rates():
    result = studied("base-rates")
    assert gap(result, "selection_rate") == 0.257
    assert rates(result.tables["groups"], "recall") == [0.932, 0.943]
    equal = {"equalised": "selection_rate"}
    assert rates(result.tables["tradeoffs"], "recall", **equal) == [0.803, 0.992]
    assert rates(result.tables["tradeoffs"], "false_positive_rate", **equal) == [0, 0.267]
    assert one(result.tables["tradeoff_gaps"], metric="selection_rate", **equal)["gap"] < 5e-4


def test_salary():
    line = studied("salary").tables["privacy_coefficients"]
    assert round(one(line, epsilon=1, term="experience")["plain"], 1) == 3057.5
    assert round(one(line, epsilon=1, term="(intercept)")["plain"]) == 29_465
    assert one(line, epsilon=100, term="experience")["value"] == pytest.approx(3057.5, rel=0.005)


def test_survivorship_makes_the_group_with_the_higher_bar_look_safer():
    means = (
        scenario("survivorship").generate().frame.groupby("group")[["repaid", "would_repay"]].mean()
    )
    assert means["repaid"]["B"] - means["repaid"]["A"] > 0.1
    assert abs(means["would_repay"]["B"] - means["would_repay"]["A"]) < 0.03


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("hiring", "breach"),
        ("hiring", "flip"),
        ("proxy", "proxy"),
        ("proxy", "calibration-gap"),
        ("aggregation", "pooling-cost"),
        ("subscribers", "under-represented"),
        ("representation", "under-represented"),
        ("lending", "breach"),
        ("base-rates", "tradeoff"),
        ("survivorship", "unequal-blanks"),
    ],
)
def test_its_check_finds_the_bias_and_is_quiet_without_it(name, code):
    assert code in codes(studied(name))
    assert code not in codes(studied(name, bias=0))


def test_subscribers_show_what_wrong_labels_and_a_capacity_would_do():
    recall = studied("subscribers").tables["sources"].query("group == 'few' and metric == 'recall'")
    by_mechanism = recall.set_index("mechanism")["value"]
    assert by_mechanism["label"] < by_mechanism["deployment"] < by_mechanism["none"]


def test_the_report_counts_its_looks():
    result = studied("hiring")
    assert {"gaps", "simpler", "membership"} <= {part.key for part in result.sections if part.looks}
    assert "Comparisons made" in result.to_html()


@pytest.mark.parametrize("name", sorted(set(SMALL) - {"salary"}))
def test_the_gap_grows_with_the_bias(name):
    def widest(bias):
        gaps = cases.studied(scenario=name, rows=50_000, bias=bias).judgement.gaps
        return max(gap.gap for gap in gaps if gap.metric in ("selection_rate", "accuracy"))

    assert widest(0) < 0.02 < widest(0.6) < widest(1)


@pytest.mark.parametrize("name", SMALL)
def test_any_size_strength_and_seed(name):
    chosen = scenario(name)
    for rows, bias in ((10, 10), (1234, 0)):
        assert len(chosen.generate(rows, bias=bias).frame) == rows
    pd.testing.assert_frame_equal(chosen.generate().frame, chosen.generate().frame)
    assert not chosen.generate(seed=1).frame.equals(chosen.generate().frame)


def test_the_split_is_scikit_learns():
    held = np.flatnonzero(scenario("hiring").generate(777, 5).frame["split"] == "test")
    assert sorted(train_test_split(range(777), test_size=0.3, random_state=5)[1]) == held.tolist()
