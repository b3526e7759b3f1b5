from datetime import date

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand import InputError
from evenhand.settings import load_settings
from evenhand.sources.clock import past_as_ofs
from evenhand.sources.period import EmptyPeriod, day_edge, select_period, turning_points
from evenhand.sources.reading import from_frame
from tests.history.runs import BASE, WEEKLY, after, codes, run, text_of, weeks
from tests.support import one


def kept(dates, **given):
    settings = load_settings(None, {"groups": "g", "decision": "d", "time": "t"} | given)
    frame = pd.DataFrame({"t": dates, "g": "a", "d": 1})
    return select_period(from_frame(frame, settings), settings).frame["t"].tolist()


def test_a_window_holds_its_start_and_not_its_end():
    dates = ["2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01"]
    assert kept(dates, window="1 month", as_of=date(2024, 3, 1)) == dates[1:3]
    assert kept(dates, as_of="2024-03-01") == dates[:3]
    assert kept(dates) == dates


@pytest.mark.parametrize(
    ("window", "days"),
    [("7d", 7), ("P7D", 7), ("2 weeks", 14), ("48h", 2), ("1M", 29), ("month", 29), ("1y", 366)],
)
def test_lengths_are_read_as_people_write_them(window, days):
    dates = pd.date_range("2023-01-01", "2024-06-01")
    assert len(kept(dates, window=window, as_of="2024-03-01")) == days


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"window": "1m"}, "whole number and a unit"),
        ({"window": "7"}, "whole number and a unit"),
        ({"window": "0d"}, "longer than nothing"),
        ({"window": "999y"}, "100 years"),
        ({"window": "7d", "time": None}, "needs dates"),
        ({"as_of": "01/02/2024"}, "give a date"),
        ({"timezone": "Mars/Olympus"}, "time zone"),
        ({"outcome_delay": "30d"}, "needs outcomes"),
    ],
)
def test_bad_settings_say_what_to_do(given, words):
    with pytest.raises(InputError, match=words):
        kept(["2024-01-01"], **given)


def test_days_follow_the_time_zone_across_a_change_of_the_clocks():
    hours = pd.date_range("2024-03-29", "2024-04-03", freq="h", tz="UTC")
    day = kept(hours, window="1d", as_of="2024-04-01", timezone="Europe/Paris")
    assert len(day) == 23
    assert day[0] == pd.Timestamp("2024-03-30 23:00", tz="UTC")


def test_a_morning_run_takes_whole_days_when_rows_have_no_time_of_day():
    dates = ["2024-01-01", "2024-01-07", "2024-01-08"]
    morning = {"window": "7d", "as_of": "2024-01-08T06:00", "timezone": "America/New_York"}
    assert kept(dates, **morning) == dates[:2]


def test_turning_points_are_the_ends_of_the_window_and_of_the_delay():
    given = BASE | WEEKLY | {"as_of": "2024-01-08T06:00", "outcome_delay": "2d"}
    settings = load_settings(None, given)
    days = [f"2024-01-0{day}T0{hour}" for day in (1, 6, 8) for hour in (0, 6)]
    assert turning_points(settings) == [np.datetime64(day) for day in days]
    assert day_edge(settings) == 6 * 3600 * 10**6
    assert turning_points(load_settings(None, BASE | {"time": "when"})) == []


def test_every_row_is_accounted_for_with_its_repeats():
    frame = pd.DataFrame(
        {
            "t": ["2023-01-01", "2024-01-02", None, "2025-01-01"],
            "n": [2, 30, 5, 7],
            "g": "a",
            "d": 1,
        }
    )
    result = evenhand.audit(
        frame, groups="g", decision="d", count="n", time="t", window="7d", as_of="2024-01-08"
    )
    assert dict(result.tables["rows"][["reason", "rows"]].to_numpy()) == {
        "read": 44,
        "audited": 30,
        "no date": 5,
        "before the window": 2,
        "on or after as_of": 7,
    }


def test_an_empty_window_gives_the_dates_that_there_are():
    with pytest.raises(EmptyPeriod, match="run from 2020-01-01 to 2020-02-01"):
        kept(["2020-01-01", "2020-02-01"], window="7d")


def test_mostly_blank_dates_are_refused():
    with pytest.raises(InputError, match="blank in 2 of 3 rows"):
        kept(["2020-01-01", None, None])


def test_young_rows_count_for_selection_only():
    frame = weeks(4)
    result = evenhand.audit(frame, **BASE, time="when", as_of=after(4), outcome_delay="14d")
    groups, due = result.tables["groups"], frame[frame.when <= after(2)]
    assert one(groups, group="all", metric="selection_rate").denominator == len(frame)
    assert one(groups, group="all", metric="recall").denominator == due.y.sum()


def test_a_window_inside_the_delay_is_never_clear():
    result = evenhand.audit(weeks(1, 20_000), **BASE, **WEEKLY, as_of=after(1), outcome_delay="30d")
    assert result.verdict == "inconclusive"
    assert "no-outcomes-due" in codes(result)


def with_tail(value):
    frame = weeks(10)
    return frame.assign(y=frame.y.mask(frame.when >= after(9), value))


@pytest.mark.parametrize("value", [0, 1])
def test_lopsided_outcomes_get_no_verdict(value):
    result = evenhand.audit(with_tail(value), **BASE, **WEEKLY, as_of=after(10))
    assert result.tables["gaps"].verdict.isna().all()
    assert f"from {after(9)} on" in text_of(result, "unripe")
    allowed = evenhand.audit(
        with_tail(value), **BASE, **WEEKLY, as_of=after(10), check_ripeness=False
    )
    assert allowed.summary["unjudged"] is None


def test_later_rows_do_not_spoil_an_earlier_window():
    result = evenhand.audit(with_tail(1), **BASE, **WEEKLY, as_of=after(9))
    assert not {"unripe", "unripe-tail"} & set(codes(result))


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.5, 0.97])
def test_steady_outcomes_are_not_called_unripe(rate):
    frame = weeks(20, 100)
    for seed in range(10):
        frame["y"] = np.random.default_rng(seed).random(len(frame)) < rate
        settings = load_settings(None, BASE | {"time": "when"})
        table = select_period(from_frame(frame, settings), settings)
        assert table.provenance["period"]["lopsided_from"] is None


def test_worded_outcomes_with_no_positive_yet_are_unripe_and_not_misspelt(tmp_path):
    frame = with_tail(0)
    frame["y"] = np.where(frame.y, "Defaulted", "Repaid")
    young = frame.when >= after(9)
    assert "unripe" in codes(
        evenhand.audit(frame, **BASE, **WEEKLY, as_of=after(10), positive="Defaulted")
    )
    # The same from history, when each file holds its own period alone.
    run(tmp_path, frame[~young], positive="Defaulted")
    assert "unripe" in codes(run(tmp_path, frame[young], positive="Defaulted"))


COMPAS = {
    "groups": "race",
    "label": "two_year_recid",
    "score": "decile_score",
    "threshold": 5,
    "time": "compas_screening_date",
}


def test_compas_after_april_2014_has_no_verdict(shared_data):
    data = shared_data / "compas_two_year.csv"
    result = evenhand.audit(data=data, **COMPAS, window="9 months", as_of="2015-01-01")
    assert result.tables["gaps"].verdict.isna().all()
    assert "unripe or selected on outcome" in result.summary["headline"]


def test_all_of_compas_keeps_its_verdict_and_names_its_tail(shared_data):
    result = evenhand.audit(data=shared_data / "compas_two_year.csv", **COMPAS)
    assert (result.verdict, result.summary["people"]) == ("breach", 7214)
    assert "from 2014-04-02 on, 100.0% of 998 outcomes" in text_of(result, "unripe-tail")


def test_a_backfill_follows_the_schedule_or_lays_windows_end_to_end():
    def ends(**given):
        settings = load_settings(None, BASE | {"time": "when"} | given)
        return [end[:16] for end in past_as_ofs(settings, "2024-01-31", "2024-04-01")]

    assert ends(window="1 month") == ["2024-02-29T00:00", "2024-03-31T00:00"]
    assert ends(schedule="0 6 1 * *") == ["2024-02-01T06:00", "2024-03-01T06:00"]
    with pytest.raises(InputError, match="schedule or a window"):
        ends()
    with pytest.raises(InputError, match="limited to 10,000"):
        ends(window="1min")
