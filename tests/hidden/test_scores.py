import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_auc_score

import evenhand
from tests.support import one


def scored(rows=4000, seed=0):
    random = np.random.default_rng(seed)
    s = random.random(rows)
    return pd.DataFrame(
        {"g": random.choice(["a", "b"], rows), "s": s, "y": random.random(rows) < s}
    )


def audit(frame, **settings):
    return evenhand.audit(
        frame, **{"groups": "g", "label": "y", "score": "s"} | settings, threshold=0.5
    )


def codes(result):
    return {finding.code for finding in result.findings}


def test_compas(shared_data):
    frame = pd.read_csv(shared_data / "compas_two_year.csv")
    result = evenhand.audit(
        frame, groups="race", label="two_year_recid", score="decile_score", threshold=5
    )
    table = result.tables["scores"]
    assert set(table["metric"]) == {"auc"}
    assert one(table, group="African-American")["value"] == pytest.approx(0.6918, abs=5e-5)
    assert one(table, group="Caucasian")["value"] == pytest.approx(0.6931, abs=5e-5)
    assert "not probabilities" in result.to_html()
    own = frame[(frame["race"] == "Caucasian") & (frame["decile_score"] == 7)]
    band = one(result.tables["score_bands"], group="Caucasian", band="7")
    assert band["outcome_rate"] == pytest.approx(own["two_year_recid"].mean())
    assert set(result.tables["threshold_gaps"]["threshold"]) == set(range(1, 11))


@given(st.integers(0, 999), st.sampled_from([1, 2, 9]), st.booleans(), st.booleans())
def test_auc_and_brier_agree_with_scikit_learn(seed, digits, weighted, counted):
    frame, random = scored(300, seed), np.random.default_rng(seed + 1000)
    frame["s"] = frame["s"].round(digits).mask(random.random(300) < 0.05)
    frame["y"] = frame["y"].astype(float).mask(random.random(300) < 0.1)
    frame["w"] = random.random(300) if weighted else 1
    frame["n"], frame["d"] = random.integers(1, 4, 300) if counted else 1, True
    roles = {"weight": "w" if weighted else None, "count": "n" if counted else None}
    result = evenhand.audit(frame, groups="g", label="y", score="s", decision="d", **roles)
    for group, own in frame.dropna().groupby("g"):
        for metric, oracle in (("auc", roc_auc_score), ("brier", brier_score_loss)):
            expected = oracle(own["y"], own["s"], sample_weight=own["w"] * own["n"])
            row = one(result.tables["scores"], group=group, metric=metric)
            assert row["value"] == pytest.approx(expected)


def test_the_calibration_curve_and_error_agree_with_scikit_learn():
    frame = scored()
    result, own = audit(frame), frame[frame["g"] == "a"]
    observed, predicted = calibration_curve(own["y"], own["s"], n_bins=10)
    bands = result.tables["score_bands"].query("group == 'a'")
    share = np.histogram(own["s"], np.linspace(0, 1, 11))[0] / len(own)
    assert bands["outcome_rate"].tolist() == pytest.approx(observed)
    assert bands["mean_score"].tolist() == pytest.approx(predicted)
    assert bands["share_of_group"].tolist() == pytest.approx(share)
    error = one(result.tables["scores"], group="a", metric="calibration_error")["value"]
    assert error == pytest.approx(share @ abs(observed - predicted))


def test_gaps_at_every_threshold_agree_with_masks():
    frame = scored()
    table = audit(frame).tables["threshold_gaps"]
    among = {"selection_rate": frame, "recall": frame[frame["y"]]}
    among["false_positive_rate"] = frame[~frame["y"]]
    assert len(table) > 100
    for row in table.itertuples():
        rates = (among[row.metric]["s"] >= row.threshold).groupby(frame["g"]).mean()
        assert row.gap == pytest.approx(rates.max() - rates.min())


@pytest.mark.parametrize("repeats", [1, 6])
def test_intervals_cover_the_truth_and_a_fair_score_is_not_accused(repeats):
    truth = {"auc": 5 / 6, "brier": 1 / 6, "calibration_error": 0}
    covered, alarms = [], 0
    for seed in range(80):
        once = scored(500, seed).assign(who=range(500))
        result = audit(once.loc[once.index.repeat(repeats)], id="who" if repeats > 1 else None)
        table = result.tables["scores"]
        covered.append(table["metric"].map(truth).between(table["low"], table["high"]))
        alarms += bool({"auc-gap", "calibration-gap"} & codes(result))
    by_metric = np.mean(covered, axis=0).reshape(2, 3).mean(axis=0)
    assert by_metric.min() >= 0.91
    assert by_metric[:2].max() < 0.995
    assert alarms <= 6


def test_a_score_that_is_noise_or_too_high_for_one_group_is_found():
    frame, luck = scored(), np.random.default_rng(9).random(4000)
    b = frame["g"] == "b"
    assert "auc-gap" in codes(audit(frame.assign(y=frame["y"].mask(b, luck < 0.5))))
    result = audit(frame.assign(y=frame["y"].mask(b, luck < frame["s"] * 0.6)))
    assert "calibration-gap" in codes(result)
    row = one(result.tables["scores"], group="b", metric="calibration_error")
    assert row["low"] < 0.2 < row["high"]
    assert row["low"] > 0.1


def test_counts_mean_repeated_rows():
    frame = scored(400).assign(n=np.arange(400) % 4 + 1)
    counted, expanded = audit(frame, count="n"), audit(frame.loc[frame.index.repeat(frame["n"])])
    for name in ("scores", "score_bands", "threshold_gaps"):
        pd.testing.assert_frame_equal(counted.tables[name], expanded.tables[name])


def test_thin_bands_and_tiny_groups_show_nothing():
    frame = scored(150)
    frame.loc[:3, "g"] = "tiny"
    bands = audit(frame).tables["score_bands"]
    assert "tiny" not in set(bands["group"])
    assert bands["size"].isna().any()
    assert bands[~(bands["size"] >= 10)][["outcome_rate", "mean_score"]].isna().all().all()


def test_ranks_between_0_and_1_get_no_brier_score():
    assert set(audit(scored(), score_is_probability=False).tables["scores"]["metric"]) == {"auc"}


def test_one_score_for_everyone_is_a_coin_toss():
    table = audit(scored().assign(s=0.7)).tables["scores"]
    assert one(table, group="a", metric="auc")["value"] == 0.5


def test_scores_and_tradeoffs_import_nothing_heavy():
    script = """
import sys, numpy as np, pandas as pd, evenhand
g, s, luck = np.random.default_rng(0).random((3, 2000))
frame = pd.DataFrame({"g": g < 0.5, "s": s, "y": luck < s * (0.5 + (g < 0.5) / 2)})
result = evenhand.audit(frame, groups="g", label="y", score="s", threshold=0.5)
assert {"scores", "tradeoffs"} <= set(result.tables)
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_handful_of_positives_get_no_curve():
    frame = scored()
    frame.loc[frame["g"] == "b", "y"] = np.arange((frame["g"] == "b").sum()) < 2
    gaps = audit(frame).tables["threshold_gaps"].groupby("metric")["gap"].count()
    assert gaps["recall"] == 0
    assert gaps["false_positive_rate"] > 0
