"""How often the verdict is wrong, on systems whose truth is known."""

import numpy as np
import pytest

import evenhand
from tests.simulation import FAIR, ROLES, groups_of, repeated_people, shares, system, verdict


def test_the_shortcut_gives_the_audits_verdict():
    for shape in ({"rows": 2_000, "gap": 0.3}, {"rows": 2_000}, {"rows": 60_000}):
        frame = system(0, **shape)
        assert verdict(frame) == evenhand.audit(frame, groups=groups_of(frame), **ROLES).verdict


@pytest.mark.parametrize("shape", FAIR)
def test_fair_systems_seldom_breach(shape):
    assert shares(600, **FAIR[shape])["breach"] <= 0.05


def test_a_recall_gap_is_found():
    assert shares(600, rows=2_000, gap=0.2)["breach"] >= 0.9


def test_large_fair_audits_are_clear():
    assert shares(200, rows=28_000)["clear"] >= 0.9


def test_a_gap_on_the_tolerance_is_seldom_cleared():
    assert shares(200, rows=50_000, gap=0.1)["clear"] <= 0.07


@pytest.mark.parametrize(("people", "most_rows"), [(400, 10), (80, 40)])
def test_repeated_people_raise_no_false_alarms(people, most_rows):
    tables = [repeated_people(seed, people, most_rows) for seed in range(300)]
    allowing = np.mean([verdict(rows, person=rows.index.to_numpy()) == "breach" for rows in tables])
    ignoring = np.mean([verdict(rows) == "breach" for rows in tables[:50]])
    assert allowing <= 0.05 < 0.3 < ignoring


def test_an_id_costs_little_when_rows_are_independent():
    frame = system(0, 6_000, gap=0.2).assign(
        person=lambda rows: rows.groupby("a").cumcount() // 5 * 2 + rows.a
    )
    plain, clustered = (
        evenhand.audit(frame, groups="a", **ROLES, **extra) for extra in ({}, {"id": "person"})
    )
    widths = [(r.tables["groups"].high - r.tables["groups"].low) for r in (plain, clustered)]
    assert clustered.verdict == "breach"
    assert (widths[1] / widths[0]).between(1 - 1e-9, 1.15).all()


def test_outcomes_known_only_for_the_selected_clear_nothing():
    frame = system(0, 60_000)
    frame["y"] = frame.y.astype(float).where(frame.d)
    result = evenhand.audit(frame, groups="a", **ROLES)
    verdicts = result.tables["gaps"].dropna(subset="verdict").set_index("metric").verdict
    assert list(verdicts) == ["clear", "inconclusive", "inconclusive"]
    assert "survivorship" in [finding.code for finding in result.findings]
