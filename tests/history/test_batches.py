"""History and verify, on tables that are read in batches."""

import numpy as np
import pandas as pd
import pytest

from evenhand.api.verify import verify
from tests.history.runs import WEEKLY, after, codes, run, weeks

BATCHES = {"rows_in_memory": 1000}


@pytest.fixture(scope="module")
def rows():
    frame = weeks(3, rows=4000, gap=0.2)
    frame["when"] += pd.to_timedelta(np.random.default_rng(0).integers(0, 86_400, len(frame)), "s")
    return frame.sort_values("when")


@pytest.fixture
def data(tmp_path, rows):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def pooled(result):
    groups = result.tables["pooled_groups"]
    return groups.loc[groups["attribute"] == "g"].drop_duplicates("pooled_group")["size"].sum()


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_batches_pool_alert_and_verify_as_whole_tables_do(tmp_path, data, zone):
    given = {"data": data, "time": "when", "window": "14d", "timezone": zone}
    for week in (2, 3):
        whole, batched = (
            run(tmp_path / out, **given, as_of=f"{after(week)}T06:00", **how)
            for out, how in (("whole", {}), ("batched", BATCHES))
        )
    assert "batches" in [section.key for section in batched.sections]
    for name in ("pooled_gaps", "pooled_groups", "gap_changes"):
        pd.testing.assert_frame_equal(whole.tables[name], batched.tables[name])
    assert batched.tables["alerts"]["alert"].tolist() == whole.tables["alerts"]["alert"].tolist()
    assert batched.provenance["period"]["words"] == whole.provenance["period"]["words"]
    assert verify("loans", out=tmp_path / "batched").same


def test_windows_that_overlap_by_hours_repeat_no_row(tmp_path, data, rows):
    for week, hour in ((1, "20:00"), (2, "16:00")):
        result = run(tmp_path, data=data, **WEEKLY, as_of=f"{after(week)}T{hour}", **BATCHES)
    covered = rows["when"].between(f"{after(0)} 20:00", f"{after(2)} 16:00").sum()
    assert covered - len(rows) / 21 <= pooled(result) <= covered


def test_reading_in_batches_is_no_change_of_checks_and_not_stale(tmp_path, data):
    given = {"data": data, **WEEKLY, "stale_after": "2h"}
    run(tmp_path, **given, as_of=after(1))
    result = run(tmp_path, **given, as_of=after(2), **BATCHES)
    assert not {"checks-changed", "stale-data"} & set(codes(result))


def test_yesterdays_bare_date_is_not_a_day_old_at_six(tmp_path):
    given = {**WEEKLY, "stale_after": "1d"}
    assert "stale-data" not in codes(run(tmp_path, weeks(1), **given, as_of="2024-01-08T06:00"))
    assert "stale-data" in codes(run(tmp_path, weeks(1), **given, as_of="2024-01-09T06:00"))
