import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from tests.support import one


def unequal(seed=42, rows=2000, noise=0.3):
    random = np.random.RandomState(seed)
    g = random.choice(["A", "B"], rows)
    y = np.where(g == "A", random.binomial(1, 0.7, rows), random.binomial(1, 0.4, rows))
    return pd.DataFrame({"g": g, "y": y, "s": y + noise * random.randn(rows)})


def audit(frame, **settings):
    return evenhand.audit(frame, groups="g", label="y", score="s", threshold=0.5, **settings)


def why_not(result):
    return next(section.not_run for section in result.sections if section.key == "tradeoffs")


def test_a_share_selects_those_above_each_groups_percentile():
    frame = unequal()
    result = audit(frame, tradeoff_share=0.55)
    table = result.tables["tradeoffs"].query("equalised == 'selection_rate'")
    for group, own in frame.groupby("g"):
        chosen = own["s"] > np.percentile(own["s"], 45)
        for metric, expected in {
            "selection_rate": chosen.mean(),
            "recall": chosen[own["y"] == 1].mean(),
            "false_positive_rate": chosen[own["y"] == 0].mean(),
            "precision": own["y"][chosen].mean(),
            "accuracy": (chosen == own["y"]).mean(),
        }.items():
            assert one(table, group=group, metric=metric)["value"] == pytest.approx(expected)
    assert table.query("metric == 'recall'")["value"].round(3).tolist() == [0.803, 0.992]
    [finding] = [finding for finding in result.findings if finding.code == "tradeoff"]
    assert "your decision" in finding.next_step


@given(st.integers(0, 999), st.sampled_from([1, 9]), st.sampled_from([None, "weight", "count"]))
def test_each_rule_equalises_its_own_rate_and_breaks_another(seed, digits, role):
    frame = unequal(seed, noise=0.7).round(digits).assign(n=np.arange(2000) % 3 + 1)
    gaps = audit(frame, **({role: "n"} if role else {})).tables["tradeoff_gaps"]
    for rule in ("selection_rate", "recall", "precision"):
        left = gaps[gaps["equalised"] == rule].set_index("metric")["gap"]
        assert left[rule] < 0.003
        assert left.max() > 0.1


def test_the_thresholds_give_the_rates_beside_them():
    frame = unequal(rows=20_000, noise=0.7)
    table = audit(frame).tables["tradeoffs"].query("equalised != 'nothing' and metric == 'recall'")
    assert len(table) == 6
    for row in table.itertuples():
        positives = frame[(frame["g"] == row.group) & (frame["y"] == 1)]
        assert (positives["s"] >= row.threshold).mean() == pytest.approx(row.value, abs=0.004)


def test_equal_base_rates_force_no_choice():
    assert "base rates differ" in why_not(audit(unequal().assign(g=["A", "B"] * 1000)))


def test_outcomes_known_only_for_the_selected_are_not_enough():
    frame = unequal(noise=0.7)
    assert "not selected" in why_not(audit(frame.assign(y=frame["y"].where(frame["s"] >= 0.5))))
