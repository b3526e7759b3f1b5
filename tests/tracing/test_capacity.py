from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import evenhand
from tests.support import one

SMALL = {"groups": "g", "label": "y", "score": "s", "min_size": 1, "min_shown": 1}


def queue(seed, rows, decimals=6):
    random = np.random.default_rng(seed)
    g, y = random.choice(list("abc"), rows), random.random(rows) < 0.3
    s = (y + random.normal(size=rows) - 0.6 * (g == "a")).round(decimals)
    return pd.DataFrame({"g": g, "y": y, "s": s, "site": random.choice(["north", "south"], rows)})


def naive(frame, chosen, group):
    own = (frame.g == group).to_numpy()
    picked, positive = own & chosen, own & frame.y.to_numpy()
    with np.errstate(invalid="ignore"):
        return {
            "selected": picked.sum(),
            "selection_rate": picked.sum() / own.sum(),
            "recall": (picked & positive).sum() / positive.sum(),
            "precision": (picked & positive).sum() / picked.sum(),
        }


def test_tie_ranges_against_every_order():
    frame = pd.DataFrame(
        {"g": list("abaabbab"), "y": [1, 0, 1, 0, 1, 0, 0, 1], "s": [9, 9, 5, 5, 5, 5, 5, 1]}
    )
    frame["y"] = frame.y.astype(bool)
    table = evenhand.audit(frame, capacity=5, **SMALL).tables["capacity"]
    for group in "ab":
        orders = permutations(range(2, 7), 3)
        seen = pd.DataFrame(naive(frame, np.isin(range(8), [0, 1, *o]), group) for o in orders)
        for metric, values in seen.items():
            row = one(table, group=group, metric=metric)
            assert (row.tie_low, row.tie_high) == pytest.approx((values.min(), values.max()))
            assert metric == "precision" or row.value == pytest.approx(values.mean())


@pytest.mark.parametrize("capacity", [100, "10%"])
def test_each_site_has_its_own_capacity(capacity):
    frame = queue(0, 1_500)
    result = evenhand.audit(frame, capacity=capacity, capacity_per="site", **SMALL)
    sites = frame.groupby("site").s
    chosen = sites.rank(ascending=False) <= (
        100 if capacity == 100 else sites.transform("size") // 10
    )
    for metric, value in naive(frame, chosen.to_numpy(), "a").items():
        row = one(result.tables["capacity"], group="a", metric=metric)
        assert (row.capacity, row.value) == (chosen.sum(), pytest.approx(value))


@pytest.mark.parametrize("extra", [{}, {"capacity_per": "site"}])
@pytest.mark.parametrize("decimals", [0, 6])
def test_the_curve_passes_through_each_capacity(decimals, extra):
    frame = queue(1, 1_000, decimals).assign(site=["north", "south"] * 500)
    tables = evenhand.audit(frame, capacity=[30, 250], **SMALL, **extra).tables
    for row in tables["capacity"].query("attribute == 'g' and metric != 'selected'").itertuples():
        point = one(tables["capacity_curves"], capacity=row.capacity, group=row.group)
        assert point[row.metric] == pytest.approx(row.value)


def test_the_gap_stays_within_tolerance_from_the_stated_capacity():
    frame = queue(2, 2_000)
    needed = evenhand.audit(frame, capacity=100, **SMALL).tables["capacity_needed"].capacity[0]
    rank = frame.s.rank(ascending=False)

    def gap(capacity):
        return np.ptp([naive(frame, (rank <= capacity).to_numpy(), g)["recall"] for g in "abc"])

    assert gap(needed - 20) >= 0.1 > max(map(gap, np.arange(needed, 2_001, 20)))


@pytest.mark.parametrize("decimals", [0, 6])
def test_each_way_of_sharing_keeps_its_promise(decimals):
    frame = queue(3, 3_000, decimals)
    tables = evenhand.audit(frame, capacity=300, **SMALL).tables
    ways = tables["sharing"].set_index("method")
    best = ways.loc["highest scores"]
    assert best.found == pytest.approx(
        one(tables["capacity"], group="all", metric="recall").value * frame.y.sum()
    )
    assert (best.group, best.lost) == ("a", 0)
    assert ways.selection_rate["proportional"] == pytest.approx(0.1)
    assert ways.recall_gap["equal recall"] == pytest.approx(0, abs=1e-6)
    assert best.selection_rate < 0.08 <= ways.selection_rate["floor"] + 1e-9 < 0.1
    assert ways.lost["part lottery"] > 0
