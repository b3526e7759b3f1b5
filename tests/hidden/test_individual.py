import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import evenhand
from tests.support import one


def people(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["skill", "age"])
    frame["g"] = random.choice(["a", "b"], rows)
    frame["is_b"] = (frame["g"] == "b").astype(int)
    frame["y"] = frame["skill"] + random.normal(0, 0.3, rows) > frame["is_b"] - 0.5
    return frame.assign(split=np.where(np.arange(rows) % 3, "train", "test"))


def audit(frame, **settings):
    return evenhand.audit(frame, groups="g", decision="d", features=["skill", "age"], **settings)


def study(frame, features, **settings):
    return evenhand.study(
        frame, groups="g", label="y", features=features, split_column="split", **settings
    )


def codes(result):
    return {finding.code for finding in result.findings}


def test_flips_agree_with_editing_an_indicator_by_hand():
    frame, features = people(), ["skill", "is_b"]
    result = study(frame, features, model="sklearn.linear_model:LogisticRegression")
    train, held = frame[frame["split"] == "train"], frame[frame["split"] == "test"]
    model = LogisticRegression().fit(train[features], train["y"])
    for group, own in held.groupby("g"):
        before = model.predict(own[features])
        after = model.predict(own[features].assign(is_b=1 - own["is_b"]))
        row = one(result.tables["flips"], group=group)
        assert row["to_selected"] == pytest.approx((after & ~before).mean())
        assert row["to_not_selected"] == pytest.approx((before & ~after).mean())
        assert 0.2 < row["low"] < row["changed"] < row["high"]
    assert "flip" in codes(result)


def test_a_text_group_and_its_indicator_change_together():
    row = one(study(people(), ["skill", "g", "is_b"]).tables["flips"], group="b", reference="a")
    # The share of a standard normal between −0.5 and 0.5.
    assert row["to_selected"] == pytest.approx(0.383, abs=0.06)
    assert row["to_not_selected"] == 0


def test_a_model_that_cannot_see_the_group_never_flips():
    result = study(people(), ["skill", "age"])
    assert result.tables["flips"]["changed"].tolist() == [0, 0]
    assert "flip" not in codes(result)


def test_consistency_agrees_with_all_pairs_of_distances():
    frame = people(600).rename(columns={"y": "d"})
    points = frame[["skill", "age"]] / frame[["skill", "age"]].std(ddof=0)
    nearest = np.argsort(cdist(points, points), axis=1)[:, 1:6]
    decision = frame["d"].to_numpy()
    same = (decision[nearest] == decision[:, None]).mean(axis=1)
    table = audit(frame).tables["consistency"]
    assert one(table, group="all")["consistency"] == pytest.approx(same.mean(), abs=0.002)
    expected = same[frame["g"] == "b"].mean()
    assert one(table, group="b")["consistency"] == pytest.approx(expected, abs=0.003)


def test_a_double_standard_is_found_and_a_single_one_is_not():
    frame = people()
    unfair = audit(frame.rename(columns={"y": "d"}))
    row = one(unfair.tables["consistency"], group="b")
    assert row["gap_low"] < -0.37 < row["gap_high"]
    assert "similar-people" in codes(unfair)
    frame["skill"] -= frame["is_b"]
    fair = audit(frame.assign(d=frame["skill"] > 0))
    assert fair.verdict == "breach"
    assert "similar-people" not in codes(fair)


def test_nobody_is_their_own_neighbour():
    once = people(600).assign(who=range(600), d=np.random.default_rng(1).random(600) < 0.5)
    table = audit(once.loc[once.index.repeat(8)], id="who").tables["consistency"]
    assert one(table, group="all")["consistency"] == pytest.approx(0.5, abs=0.04)


def test_coin_tosses_among_identical_people_raise_no_alarm():
    covered = []
    for seed in range(25):
        frame = (
            people(800, seed).round().assign(d=np.random.default_rng(seed + 99).random(800) < 0.5)
        )
        row = one(audit(frame).tables["consistency"], group="b")
        covered.append([row["gap_low"] < 0 < row["gap_high"], row["low"] < 0.5 < row["high"]])
    assert np.sum(covered, axis=0).min() >= 22


@pytest.mark.parametrize("rule", [lambda x: x > -0.3, lambda x: abs(x) > 1])
def test_distant_neighbours_do_not_make_a_blind_rule_look_unfair(rule):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 30))).add_prefix("x")
    features, g = list(frame), random.integers(0, 2, 3000)
    frame["x0"] -= 2 * g
    frame = frame.assign(g=g, d=rule(frame["x0"]))
    result = evenhand.audit(frame, groups="g", decision="d", features=features)
    assert result.verdict == "breach"
    assert result.tables["consistency"]["gap_to_similar"].abs().max() < 0.03


def test_an_identifier_has_no_part_in_likeness():
    frame = people(600).rename(columns={"y": "d"}).assign(name=[f"N{n}" for n in range(600)])
    result = evenhand.audit(frame, groups="g", decision="d", features=["skill", "age", "name"])
    assert "Likeness is distance over skill and age," in result.to_json()
