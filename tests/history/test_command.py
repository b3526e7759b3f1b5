import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from evenhand.cli import main
from evenhand.history import store
from evenhand.history.store import load_run
from evenhand.report.html import page_html
from tests.history.runs import WEEKLY, after, run, weeks
from tests.support import one


def history(out, capsys, *words):
    assert main(["history", *words, "--out", str(out), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_each_period_is_one_point_and_the_page_links_every_run(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(store, "RUNS_REDRAWN", 2)
    results = {
        week: run(tmp_path, weeks(3), **WEEKLY, as_of=after(week), model_version=version)
        for week, version in [(3, "<b>v2"), (1, "v1"), (2, "v1"), (2, "v1")]
    }
    page = tmp_path / "loans" / "history.html"
    assert "2 earlier runs" in page.read_text()
    found = history(tmp_path, capsys, "loans")
    recall = pd.DataFrame(found["trend"]).query("metric == 'recall'")
    assert recall.gap.tolist() == [
        one(results[n].tables["gaps"], metric="recall").gap for n in (1, 2, 3)
    ]
    assert recall.mark.fillna("").tolist() == ["v1", "", "<b>v2"]
    assert len(found["runs"]) == 4
    assert all(f'href="{row["report"]}"' in page.read_text() for row in found["runs"])
    assert "<b>v2" not in page.read_text()


@pytest.mark.parametrize(
    "given", [{}, {"label": None}, {"min_size": 10**6}, {"checks": {"recall": {"min_ratio": 0.5}}}]
)
def test_the_terminal_shows_any_history(tmp_path, capsys, given):
    run(tmp_path, weeks(1), **given)
    assert main(["history", "--out", str(tmp_path)]) == 0
    assert "1 run of 1 period" in capsys.readouterr().out


def test_an_unknown_name_suggests_the_nearest(tmp_path, capsys):
    run(tmp_path, weeks(1))
    assert main(["history", "lons", "--out", str(tmp_path)]) == 2
    assert 'did you mean "loans"' in capsys.readouterr().err


@pytest.mark.parametrize("own_files", [False, True])
def test_compas_by_month_never_shows_a_gap_that_closed(tmp_path, capsys, shared_data, own_files):
    frame = pd.read_csv(shared_data / "compas_two_year.csv")
    frame = frame.rename(columns={"race": "g", "two_year_recid": "y"})
    frame["d"], month = frame.decile_score >= 5, frame.compas_screening_date.str[:7]
    for start in pd.period_range("2013-12", "2014-06", freq="M"):
        rows = frame[month == str(start)] if own_files else frame
        as_of = (start + 1).start_time
        run(tmp_path, rows, time="compas_screening_date", window="1 month", as_of=as_of)
    found = history(tmp_path, capsys)
    assert max(point["date"] for point in found["trend"]) < "2014-04"
    assert [row["verdict"] is None for row in found["runs"]] == [True] * 3 + [False] * 4
    assert found["alerts"]


def test_runs_stored_in_format_1_open_whole(tmp_path, capsys):
    """Two weeks of `weeks(3, gap=0.6)`. Never regenerate them: add a folder for a new format."""
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "loans")
    found = history(tmp_path, capsys)
    assert ([row["people"] for row in found["runs"]], found["damaged"]) == ([400, 400], [])
    assert len(found["trend"]) == 6
    assert "recall" in [alert["metric"] for alert in found["alerts"]]
    record, folder = load_run("loans", tmp_path)
    assert (
        json.loads(record.to_json())["tables"]
        == json.loads((folder / "result.json").read_text())["tables"]
    )
    assert "Periods together" in page_html(record)
    frame = weeks(3, gap=0.6)
    pooled = run(tmp_path, frame, **WEEKLY, as_of=after(3)).tables["pooled_groups"]
    assert one(pooled, pooled_group="all", metric="selection_rate").denominator == 1200
