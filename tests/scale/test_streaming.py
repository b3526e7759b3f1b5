"""A table read in batches must give the figures of the table read whole."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import evenhand
from evenhand import InputError
from tests.scale.tables import BASE, assert_same_figures, in_parts, loans
from tests.support import one

SMALL = {"rows_in_memory": 1_000}
WINDOW = {"time": "at", "window": "5d", "as_of": "2025-01-09 06:30", "outcome_delay": "36h"}


def both(**settings):
    whole, streamed = (evenhand.audit(**BASE | settings | extra) for extra in ({}, SMALL))
    assert ["batches" in [s.key for s in r.sections] for r in (whole, streamed)] == [False, True]
    assert streamed.settings == whole.settings | SMALL
    return whole, streamed


@pytest.mark.parametrize(
    "settings",
    [
        {"decision": "d", "strata": "job", "verified_label": "v", "reference": {"g": "a"}},
        {"score": "s", "threshold": 0.5, "weight": "w", "population": {"g": {"a": 0.5}}},
        {"score": "s", "capacity": [700, "1%", 1, 10**6]},
        {"score": "s", "decision": "d", "capacity": "20%", "count": "n", "weight": "w"},
        {"score": "s", "profile": "ll144", "groups": ["g", "job"]},
        {
            "score": "s",
            "threshold": 0.5,
            "profile": "lending",
            "favourable": True,
            "reference": {"g": "a"},
            "groups": ["g"],
        },
        {"decision": "d", **WINDOW},
        {"decision": "d", "groups": ["g", "income"], "bins": {"income": [10_000, 30_000]}},
    ],
)
@pytest.mark.parametrize("decimals", [9, 0])
def test_every_exact_figure(tmp_path, monkeypatch, settings, decimals):
    monkeypatch.setattr("evenhand.sources.streaming.keys.MANY_DATES", 50)
    monkeypatch.setattr("evenhand.sources.streaming.keys.MAX_LEVELS", 100)
    assert_same_figures(
        *both(data=in_parts(loans(decimals=decimals), tmp_path / "loans"), **settings)
    )


@pytest.mark.parametrize("most_exact", [10, 600_000])
def test_a_capacity_is_exact_in_files_sorted_by_score(tmp_path, monkeypatch, most_exact):
    monkeypatch.setattr("evenhand.sources.streaming.bands.MOST_EXACT", most_exact)
    folder = in_parts(loans().sort_values("s"), tmp_path / "loans", parts=40, kind="csv")
    # The sample takes no account of counts or of the window, so it misleads the search.
    assert_same_figures(*both(data=folder, score="s", capacity=[900, "50%"], count="n", **WINDOW))


def test_a_query(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "loans.db")) as database:
        loans().drop(columns="at").to_sql("loans", database)
    whole, streamed = both(data=path, query="select * from loans", score="s", capacity=500)
    streamed.provenance["input_hash"] = whole.provenance["input_hash"]
    assert_same_figures(whole, streamed)


def test_curves_are_close(tmp_path):
    whole, streamed = both(data=in_parts(loans(), tmp_path / "loans"), score="s", capacity=500)
    assert (
        whole.tables["capacity_curves"].recall - streamed.tables["capacity_curves"].recall
    ).abs().max() < 0.02


def test_analyses_of_single_rows_say_that_they_use_a_sample(tmp_path):
    folder = in_parts(loans(), tmp_path / "loans")
    whole, streamed = both(data=folder, score="s", capacity=500, search=["job", "income"])
    notes = {s.key: s.blocks[0].text for s in streamed.sections if s.key in ("scores", "slices")}
    assert [("random sample of" in note) for note in notes.values()] == [True, True]
    again = evenhand.audit(data=folder, score="s", capacity=500, **BASE, **SMALL)
    areas = [one(r.tables["scores"], group="a", metric="auc") for r in (whole, streamed, again)]
    assert areas[1].low < areas[0].value < areas[1].high
    assert areas[1].value == areas[2].value != areas[0].value


@pytest.mark.parametrize(
    ("column", "value"), [("s", "oops"), ("n", -1), ("n", 0.5), ("w", np.nan), ("y", 7)]
)
def test_one_bad_cell_is_found_and_placed(tmp_path, column, value):
    frame = loans().astype({column: object}).assign(n=lambda rows: rows.n + 1)
    frame.loc[4_000, column] = value
    folder = in_parts(frame, tmp_path / "loans", kind="csv")
    with pytest.raises(InputError, match=rf'column "{column}".*part-3.csv, row 402'):
        evenhand.audit(data=folder, score="s", threshold=0, count="n", weight="w", **BASE, **SMALL)


def test_an_unreadable_partition_fails_by_name(tmp_path):
    folder = in_parts(loans(), tmp_path / "loans")
    (folder / "part-4.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(InputError, match=r"part-4\.parquet"):
        evenhand.audit(data=folder, decision="d", **BASE, **SMALL)


def test_a_column_that_one_partition_lacks_fails_by_name(tmp_path):
    folder = in_parts(loans(), tmp_path / "loans")
    loans().drop(columns="y").to_parquet(folder / "part-9.parquet")
    with pytest.raises(InputError, match=r"not in part-9\.parquet"):
        evenhand.audit(data=folder, decision="d", **BASE, **SMALL)
