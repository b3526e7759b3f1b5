import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import evenhand
from tests.support import one

NOISE = ["height", "colour", "ticket"]


def people(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "g": random.choice(["a", "b"], rows, p=[0.6, 0.4]),
            "height": random.normal(size=rows),
            "colour": random.choice(["red", "green", "blue"], rows),
            "ticket": random.integers(0, 300, rows),
            "d": random.random(rows) < 0.4,
        }
    )


def audit(frame, features, **settings):
    return evenhand.audit(frame, groups="g", decision="d", features=features, **settings)


def test_relationship_surfaces_for_sex_on_adult(shared_data):
    frame = pd.read_csv(shared_data / "adult.csv")
    features = ["age", "education_num", "marital_status", "occupation", "relationship", "sex"]
    result = evenhand.audit(
        frame, groups="sex", decision="income", selected=[">50K", ">50K."], features=features
    )
    table = result.tables["proxies"].query("group == 'Female'")
    assert table["feature"].tolist()[:2] == ["(all together)", "relationship"]
    assert "sex" not in set(table["feature"])
    assert any(f.code == "proxy" and "relationship" in f.text for f in result.findings)


@pytest.mark.parametrize("kind", [int, str])
def test_a_planted_postcode_surfaces_and_carries_the_gap(kind):
    frame, random = people(12_000), np.random.default_rng(1)
    poor = random.random(len(frame)) < np.where(frame["g"] == "b", 0.8, 0.2)
    # Shuffled, so that the numbers' order says nothing.
    postcodes = 10_000 + random.permutation(200)
    frame["postcode"] = postcodes[random.integers(0, 100, len(frame)) + 100 * poor]
    frame["postcode"] = frame["postcode"] if kind is int else "Z" + frame["postcode"].astype(str)
    frame["d"] = random.random(len(frame)) < np.where(poor, 0.2, 0.7)
    table = audit(frame, [*NOISE, "postcode"]).tables["proxies"].query("group == 'b'")
    assert set(table["feature"][table["is_proxy"]]) == {"postcode", "(all together)"}
    row = one(table, feature="postcode")
    assert row["auc"] == pytest.approx(0.8, abs=0.025)
    assert row["gap"] == pytest.approx(-0.3, abs=0.04)
    assert row["gap_share"] == pytest.approx(1, abs=0.15)
    assert one(table, feature="colour")["gap_share"] == pytest.approx(0, abs=0.03)


def test_a_shifted_number_has_its_textbook_auc():
    frame = people(20_000)
    frame["height"] += frame["g"] == "b"
    row = one(audit(frame, NOISE).tables["proxies"], group="b", feature="height")
    assert row["auc"] == pytest.approx(norm.cdf(1 / np.sqrt(2)), abs=0.015)


def test_two_features_can_give_a_group_away_only_together():
    frame = people()
    frame["side"] = (frame["g"] == "a") ^ (frame["height"] > 0)
    table = audit(frame, ["height", "side"]).tables["proxies"].query("group == 'b'")
    assert table["feature"][table["is_proxy"]].tolist() == ["(all together)"]


@pytest.mark.parametrize("repeats", [1, 10])
def test_noise_does_not_surface(repeats):
    alarms = 0
    for seed in range(20):
        once = people(250, seed).assign(who=range(250))
        frame = once.loc[once.index.repeat(repeats)]
        frame["d"] = np.random.default_rng(seed).random(len(frame)) < 0.4
        alarms += audit(frame, NOISE, id="who").tables["proxies"]["is_proxy"].any()
    assert alarms <= 1


def test_row_order_does_not_matter():
    frame = people(1500)
    first, second = audit(frame, NOISE), audit(frame.sample(frac=1, random_state=0), NOISE)
    for name in ("proxies", "consistency"):
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name])


def test_counted_rows_are_people():
    frame = pd.DataFrame(
        [("a", "x", 1, 4000), ("a", "y", 0, 1000), ("b", "x", 1, 1000), ("b", "y", 0, 4000)],
        columns=["g", "area", "d", "n"],
    )
    row = one(audit(frame, "area", count="n").tables["proxies"], group="b")
    assert row["low"] < 0.8 < row["high"]
    assert row["gap_share"] == pytest.approx(1)
