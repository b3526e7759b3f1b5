"""How often the verdict is wrong, on systems whose truth is known."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

import evenhand
from evenhand.core.attribute import Attribute
from evenhand.core.counts import tally
from evenhand.core.judgement import judge
from evenhand.core.population import Population
from evenhand.settings import load_settings
from tests.simulation import ROLES, groups_of, system

FAIR = {
    "standard": {"rows": 2_000},
    "many levels": {"rows": 10_000, "shares": [[1] * 100]},
    "rare outcomes": {"rows": 5_000, "prevalence": 0.02, "false_positives": 0.01},
    "rare selection": {"rows": 4_000, "recall": 0.05, "false_positives": 0.02},
    "unequal groups": {"rows": 20_700, "shares": [[200] + [1] * 7]},
    "two unequal groups": {"rows": 5_000, "shares": [[30, 1]], "false_positives": 0.06},
}


@cache
def settings_for(*groups):
    return load_settings(None, {"groups": list(groups), **ROLES})


def verdict(frame, **columns):
    """The audit's verdict, without the report that a thousand audits do not need."""
    attributes = {
        name: Attribute(name, tuple(map(str, range(frame[name].max() + 1))), frame[name].to_numpy())
        for name in groups_of(frame)
    }
    rows = Population(attributes, frame.d.to_numpy(), frame.y.to_numpy(np.int8), **columns)
    return judge(tally(rows), settings_for(*attributes), rows).verdict


def shares(runs, **shape):
    found = Counter(verdict(system(seed, **shape)) for seed in range(runs))
    return Counter({name: times / runs for name, times in found.items()})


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
    def alarms(seed):
        random = np.random.default_rng([seed, 1])
        person = np.repeat(np.arange(people), random.integers(1, most_rows + 1, people))
        frame = system(seed, people).take(person)
        fresh = system(seed + 10_000, len(person))
        redrawn = random.random(len(person)) < 0.3
        frame = frame.assign(
            y=np.where(redrawn, fresh.y, frame.y), d=np.where(redrawn, fresh.d, frame.d)
        )
        return verdict(frame, person=person) == "breach", verdict(frame) == "breach"

    allowing, ignoring = np.mean([alarms(seed) for seed in range(120)], axis=0)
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
