import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evenhand
from tests.support import one

FEATURES = ["x", "z"]


def people(slope, rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=FEATURES)
    frame["g"] = random.choice(["many", "few"], rows, p=[0.8, 0.2])
    signal = frame["x"] * np.where(frame["g"] == "few", slope, 1)
    frame["y"] = signal + random.normal(0, 0.4, rows) > 0
    return frame.assign(split=np.where(np.arange(rows) % 3, "train", "test"))


def study(frame, **settings):
    settings |= {"split_column": "split", "model": "sklearn.linear_model:LogisticRegression"}
    return evenhand.study(frame, groups="g", label="y", features=FEATURES, **settings)


def costs(result):
    return [finding.group for finding in result.findings if finding.code == "pooling-cost"]


def test_a_group_with_its_own_pattern_pays_for_pooling():
    frame = people(slope=-1)
    result, train = study(frame), frame[frame["split"] == "train"]
    held = frame[(frame["split"] == "test") & (frame["g"] == "few")]
    row = one(result.tables["pooling"], group="few")
    for column, rows in (("pooled_accuracy", train), ("own_accuracy", train[train["g"] == "few"])):
        model = LogisticRegression().fit(rows[FEATURES], rows["y"])
        assert row[column] == pytest.approx(model.score(held[FEATURES], held["y"]))
    assert costs(result) == ["few"]


def test_groups_that_are_alike_pay_nothing():
    result = study(people(slope=1))
    table = result.tables["pooling"]
    assert ((table["low"] < 0) & (table["high"] > 0)).all()
    assert costs(result) == []


def test_repeating_each_person_does_not_narrow_the_interval():
    once = people(slope=-1, rows=1500).assign(who=range(1500))
    errors = [
        one(study(frame, id="who").tables["pooling"], group="few")["standard_error"]
        for frame in (once, once.loc[once.index.repeat(5)])
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_a_group_with_one_outcome_is_left_out():
    frame = people(slope=1)
    frame.loc[frame["g"] == "few", "y"] = False
    assert study(frame).tables["pooling"]["group"].tolist() == ["many"]
