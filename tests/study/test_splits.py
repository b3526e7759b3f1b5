import numpy as np
import pandas as pd
import pytest

from evenhand import InputError
from evenhand.models.splits import split_again


def sides(case):
    return case.model.train, case.model.held_out


@pytest.mark.parametrize("seed", range(3))
def test_a_random_split_is_stratified_and_loses_nobody(people, trained, seed):
    train, held_out = sides(trained(people, seed=seed, held_out=0.25))
    assert sorted([*train.positions, *held_out.positions]) == list(range(len(people)))
    strata = people.groupby(["repaid", "group"]).size()
    held = held_out.frame.groupby(["repaid", "group"]).size()
    assert ((held - strata / 4).abs() < 1).all()


def test_the_seed_changes_the_split(people, trained):
    first, second = (set(trained(people, seed=seed).population.positions) for seed in (0, 1))
    assert len(first & second) < 0.4 * len(first)


def test_no_person_is_on_both_sides_even_of_a_second_split(people, trained):
    case = trained(people.assign(who=np.arange(len(people)) // 5), id="who")
    train, held_out = sides(case)
    parts = [set(part.frame["who"]) for part in (*split_again(train, case.settings), held_out)]
    assert [len(part) for part in parts] == [147, 63, 90]
    assert len(set.union(*parts)) == 300


@pytest.mark.parametrize("written", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d", None])
def test_a_split_by_time_holds_out_the_latest_days_whole(people, trained, written):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(people)) % 100, unit="D")
    people["day"] = days.strftime(written) if written else days
    train, held_out = sides(trained(people, split="time", time="day"))
    assert days[train.positions].max() < days[held_out.positions].min()
    assert len(held_out) == 450


def test_a_split_column_is_never_guessed(people, trained):
    people["fold"] = np.arange(len(people)) % 2
    with pytest.raises(InputError, match="--held-out-values"):
        trained(people, split_column="fold")
    assert set(
        trained(people, split_column="fold", held_out_values=0).population.frame["fold"]
    ) == {0}
    with pytest.raises(InputError, match="0 held out"):
        trained(people, split_column="fold", held_out_values=7)


def test_counted_people_are_shared_between_the_sides(people, trained):
    train, held_out = sides(trained(people.assign(n=40), count="n"))
    assert train.people + held_out.people == 60_000
    assert held_out.people == pytest.approx(18_000, rel=0.03)


def test_rows_without_outcomes_are_served_and_not_trained_on(people, trained):
    model = trained(people.assign(repaid=people["repaid"].mask(people.index < 200))).model
    assert (model.unlabelled, (model.held_out.label < 0).sum()) == (140, 60)
    assert model.train.people == 910


@pytest.mark.parametrize("model", ["logistic", "gradient_descent"])
def test_nothing_is_fitted_on_held_out_rows(people, trained, model):
    people["part"] = ["train", "test"] * 750
    changed = people.copy()
    changed.loc[people["part"] == "test", ["income", "age", "job", "repaid"]] = [900, 5, "new", 1]
    first, second = (
        trained(each, split_column="part", model=model).model for each in (people, changed)
    )
    assert first.scores(people[first.features]) == pytest.approx(
        second.scores(people[first.features])
    )


@pytest.mark.parametrize("changes", [{}, {"id": "who"}, {"count": "n"}])
def test_row_order_changes_nothing(people, trained, changes):
    people = people.assign(who=np.arange(1500) // 3, n=np.arange(1500) % 4 + 1)
    forest = {"model": "random_forest", "model_options": {"n_estimators": 3}, "replicates": 1}
    first, second = (
        trained(frame, "restriction", "label_injection", **forest, **changes).earlier
        for frame in (people, people.sample(frac=1, random_state=0))
    )
    for key, section in first.items():
        assert section.tables
        for name, table in section.tables.items():
            pd.testing.assert_frame_equal(table, second[key].tables[name])
