"""Public tables against their published figures."""

import pandas as pd
import pytest

import evenhand
from tests.support import one


@pytest.fixture(scope="module")
def compas(shared_data):
    return evenhand.audit(
        data=shared_data / "compas_two_year.csv",
        groups=["race", "sex"],
        label="two_year_recid",
        score="decile_score",
        threshold=5,
        capacity=1_000,
        reference={"race": "Caucasian", "sex": "Male"},
    )


@pytest.mark.parametrize(
    ("group", "confusion"),
    [
        ("all", [2681, 1282, 1216, 2035]),
        ("African-American", [990, 805, 532, 1369]),
        ("Caucasian", [1139, 349, 461, 505]),
    ],
)
def test_propublicas_table(compas, group, confusion):
    cells = ("specificity", "false_positive_rate", "false_negative_rate", "recall")
    table = compas.tables["groups"]
    assert [one(table, group=group, metric=metric).numerator for metric in cells] == confusion


def test_compas_is_a_breach_by_race_and_not_by_sex(compas):
    tests = compas.tables["comparisons"].query("metric == 'false_positive_rate'")
    assert one(tests, group="African-American").p_value == pytest.approx(5e-38, rel=0.2, abs=0)
    assert one(tests, group="Female").p_value == pytest.approx(0.87, abs=0.01)
    gaps = compas.tables["gaps"].query("metric == 'false_positive_rate'")
    assert list(gaps.verdict) == ["breach", "clear"]
    small = compas.tables["groups"].query("not in_gap")
    assert set(small.group) == {"Asian", "Native American"}


def test_compas_ties_at_capacity(compas):
    row = one(compas.tables["capacity"], group="African-American", metric="selected")
    assert (round(row.value, 2), row.tie_low, row.tie_high) == (742.43, 666, 775)


def test_adult_with_survey_weights(shared_data):
    frame = pd.read_csv(shared_data / "adult.csv")
    settings = {"groups": "sex", "decision": "income", "selected": [">50K", ">50K."]}
    plain = evenhand.audit(frame, **settings).tables["groups"]
    weighted = evenhand.audit(frame, weight="fnlwgt", **settings).tables["groups"]
    assert list(plain.numerator[1:]) == [1769, 9918]
    assert list(weighted.value[1:].round(5)) == [0.10836, 0.29987]
    assert list(weighted["size"]) == list(plain["size"])
    assert ((weighted.high - weighted.low)[::2] > (plain.high - plain.low)[::2]).all()
