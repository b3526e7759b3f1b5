"""Decisions that never see the group, made about groups that differ in what they do see."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evenhand
from tests.support import one


def unlike(seed, rows=20_000, apart=1):
    random = np.random.default_rng(seed)
    g = random.random(rows) < 0.3
    x, z = random.normal(size=(2, rows)) - apart * g
    return pd.DataFrame({"g": np.where(g, "b", "a"), "x": x, "z": z, "luck": random.random(rows)})


def audit(frame, chance, **settings):
    decided = frame.assign(d=frame["luck"] < chance)
    return evenhand.audit(decided, groups="g", decision="d", **settings)


def codes(result, section="strata"):
    return {finding.code for finding in result.findings if finding.section == section}


@pytest.mark.parametrize("seed", range(5))
def test_a_gap_that_is_wholly_explained_is_no_paradox(seed):
    frame = unlike(seed)
    assert codes(audit(frame, expit(6 * (frame["x"] - 1.3)), strata="x")) == {"pooling-widens"}


def test_a_rule_on_two_controls_together_leaves_no_gap():
    frame = unlike(0)
    chance = np.where((frame["x"] > 0) & (frame["z"] > 0), 0.9, 0.1)
    row = one(audit(frame, chance, controls=["x", "z"]).tables["regression"], group="b")
    assert row["adjusted_low"] < 0 < row["adjusted_high"]


def test_one_gap_in_points_is_not_called_a_disagreement():
    alarms = 0
    for seed in range(40):
        frame = unlike(seed, apart=0).eval("k = x > 0")
        chance = np.where(frame["k"], 0.55, 0.15) - 0.1 * (frame["g"] == "b")
        result = audit(frame, chance, strata="k")
        assert result.tables["strata"]["homogeneity_p"][0] < 0.05
        alarms += "strata-disagree" in codes(result)
    assert alarms <= 5


def test_uneven_weights_raise_few_false_alarms_in_regression():
    alarms = 0
    for seed in range(150):
        frame = unlike(seed, 600, 0).assign(
            w=np.random.default_rng([seed, 1]).lognormal(0, 1.3, 600)
        )
        alarms += "gap-remains" in codes(audit(frame, 0.4, controls="x", weight="w"))
    assert alarms <= 7


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_a_control_may_be_in_any_unit(unit):
    frame = unlike(0, 2000)
    plain, scaled = (
        audit(frame.assign(x=frame["x"] * by), expit(frame["x"]), controls="x") for by in (1, unit)
    )
    pd.testing.assert_frame_equal(plain.tables["regression"], scaled.tables["regression"])


def test_a_rule_by_postcode_is_no_double_standard_and_a_rule_by_group_is():
    random = np.random.default_rng(0)
    place, share = random.integers(0, 300, 6000), random.random(300)
    frame = unlike(0, 6000, 0).assign(g=random.random(6000) < share[place])
    frame["postcode"] = [f"p{code}" for code in place]
    features = ["postcode", "x"]
    assert not codes(audit(frame, share[place] < 0.5, features=features), "individual")
    assert codes(audit(frame, 0.6 - 0.25 * frame["g"], features=features), "individual")
