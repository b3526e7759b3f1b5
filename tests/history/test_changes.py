import numpy as np

from evenhand.history.changes import checks_changed
from evenhand.history.store import save_run
from evenhand.settings import load_settings
from tests.history.runs import BASE, WEEKLY, after, codes, reviewed, run, text_of, weeks
from tests.support import one


def test_a_report_gives_the_verdicts_and_gaps_of_the_run_before(tmp_path):
    before = run(tmp_path, weeks(1, 4000))
    now = run(tmp_path, weeks(1, 4000, gap=0.4))
    row = one(now.tables["gap_changes"], metric="recall")
    gaps = [one(result.tables["gaps"], metric="recall").gap for result in (before, now)]
    assert [row.gap_before, row.gap] == gaps
    assert row.movement.startswith("wider")
    assert f"was {before.verdict}" in text_of(now, "verdict-changed")
    assert "checks-changed" not in codes(now)


def test_groups_that_come_go_or_grow_are_listed(tmp_path):
    run(tmp_path, weeks(1).assign(g=np.repeat(["a", "b", "gone", "same"], 100)))
    now = run(
        tmp_path, weeks(1).assign(g=np.repeat(["a", "b", "new", "SAME"], [150, 50, 100, 100]))
    )
    changes = now.tables["group_changes"].set_index("group")
    assert changes.reason.to_dict() == {
        "a": "share moved",
        "b": "share moved",
        "gone": "vanished",
        "new": "new",
    }
    assert changes.loc["a", ["share_before", "share"]].tolist() == [0.25, 0.375]
    assert "gone" in text_of(now, "group-vanished")


def test_changed_checks_are_named_and_a_new_model_is_not_one(tmp_path):
    run(tmp_path, weeks(1))
    assert "checks-changed" not in codes(run(tmp_path, weeks(1), model_version="2"))
    now = run(tmp_path, weeks(1), model_version="2", tolerance=0.3)
    assert "in tolerance." in text_of(now, "checks-changed")
    assert now.tables["setting_changes"].to_numpy().tolist() == [["tolerance", "0.1", "0.3"]]


def test_runs_outside_history_also_learn_of_changed_checks(tmp_path):
    save_run(tmp_path, reviewed(tmp_path, weeks(1))[0])
    looser = load_settings(None, BASE | {"min_size": 500})
    (section,) = checks_changed(tmp_path, looser, "audit")
    assert "min_size" in section.findings[0].text
    assert checks_changed(tmp_path, looser, "study") == []


def test_a_backfilled_run_is_compared_with_the_period_before_it(tmp_path):
    first, _, second = (run(tmp_path, weeks(3), **WEEKLY, as_of=after(n)) for n in (1, 3, 2))
    was = one(second.tables["gap_changes"], metric="recall").gap_before
    assert was == one(first.tables["gaps"], metric="recall").gap
