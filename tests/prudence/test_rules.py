import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.api import steps
from evenhand.core.checks import run_checks
from tests.prudence.cases import studied
from tests.support import one

ADULTS = {"name": "no minors", "when": {"age": {"under": 18}}, "then": "not_selected"}
WARNING = {"severity": "warning"}


def loans(rows=600):
    random = np.random.default_rng(0)
    columns = {
        "g": random.choice(["p", "q"], rows),
        "age": random.integers(14, 40, rows).astype(float),
        "town": random.choice(["Ayr", "Oban", "Wick", None], rows),
        "approved": random.random(rows) < 0.5,
    }
    return pd.DataFrame(columns)


def audited(frame, *rules, **settings):
    return evenhand.audit(frame, **{"groups": "g", "decision": "approved"} | settings, rules=rules)


def found(result):
    return [finding.code for finding in result.findings if finding.code.startswith("rule")]


def test_a_broken_rule_stops_the_run_and_counts_by_group():
    frame = loans()
    broken = frame.query("age < 18 and approved")
    with pytest.raises(evenhand.InputError) as error:
        audited(frame, ADULTS)
    assert f'"no minors" is broken for {len(broken)} people' in error.value.stored
    assert f"row {broken.index[0] + 1})" in error.value.stored
    for group, count in broken["g"].value_counts().items():
        assert f"{count} in {group}" in error.value.stored


def test_a_kept_rule_passes_the_gate():
    result = audited(loans().assign(approved=lambda f: f["age"] >= 18), ADULTS)
    assert one(result.tables["gate"], check="rule")["passed"]
    assert found(result) == []


@pytest.mark.parametrize(
    ("when", "query"),
    [
        ({"age": {"at_most": 18}}, "age <= 18"),
        ({"age": {"over": 0, "under": 30}}, "age < 30"),
        ({"age": {"at_least": 30, "none_of": [31, "32"]}}, "age >= 30 and age not in [31, 32]"),
        ({"town": "ayr "}, "town == 'Ayr'"),
        ({"town": ["Ayr", "Wick"], "age": {"over": 20}}, "town in ['Ayr', 'Wick'] and age > 20"),
        ({"town": {"none_of": "Ayr"}}, "town in ['Oban', 'Wick']"),
        ({"town": {"blank": True}}, "town.isna()"),
        ({"town": {"blank": False}}, "town.notna()"),
    ],
)
@pytest.mark.parametrize("then", ["selected", "not_selected"])
def test_violations_match_a_plain_query(when, query, then):
    frame = loans().assign(n=lambda f: f.index % 3 + 1, w=0.1)
    result = audited(
        frame, {"name": "r", "when": when, "then": then} | WARNING, count="n", weight="w"
    )
    covered = frame.query(query).query("g == 'q'")
    row = one(result.tables["rules"], group="q")
    assert row["covered"] == covered["n"].sum()
    assert row["violations"] == covered["n"][covered["approved"] != (then == "selected")].sum()
    assert one(result.tables["gate"], check="rule")["outcome"] == "warning"
    assert "rule-broken" in found(result)


def test_a_blank_is_unchecked_and_never_a_pass():
    frame = loans().assign(approved=lambda f: f["age"] >= 18)
    frame.loc[:49, "age"] = -9
    result = audited(frame, ADULTS, missing=-9)
    assert one(result.tables["rules"], group="all")["unchecked"] == frame["approved"][:50].sum()
    assert found(result) == ["rule-unchecked"]


def test_text_where_a_number_is_compared_fails_without_being_quoted():
    frame = loans().astype({"age": "str"})
    frame.loc[4, "age"] = "Ada, seventeen"
    with pytest.raises(
        evenhand.InputError, match=r"1 cell of another kind \(first: row 5"
    ) as error:
        audited(frame, ADULTS | WARNING)
    assert "Ada" not in str(error.value)


def test_a_tie_at_capacity_counts_its_chance():
    frame = pd.DataFrame({"g": "p", "age": [16] * 20 + [30] * 80, "s": 1.0})
    result = audited(frame, ADULTS | WARNING, decision=None, score="s", capacity=25)
    assert one(result.tables["rules"], group="all")["violations"] == pytest.approx(5)


def test_a_tiny_group_is_not_named():
    frame = loans()
    frame.loc[:2, ["g", "age", "approved"]] = "tiny", 15, True
    result = audited(frame, ADULTS | WARNING)
    assert np.isnan(one(result.tables["rules"], group="tiny")["violations"])
    assert not any("tiny" in f.text for f in result.findings if f.code == "rule-broken")


def test_a_rule_is_never_code(tmp_path):
    code = f"__import__('pathlib').Path('{tmp_path}/ran').touch()"
    assert found(audited(loans(), ADULTS | {"when": {"g": code}})) == ["rule-unused"]
    for when in (code, {code: 1}, {"age": {"under": code}}):
        with pytest.raises(evenhand.InputError):
            audited(loans(), ADULTS | {"when": when})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([ADULTS, ADULTS], "same name"),
        ([ADULTS | {"when": {"age": {}}}], "a condition needs one of under"),
        ([ADULTS | {"when": {"age": {"below": 18}}}], "below"),
        ([ADULTS | {"when": {"age": {"blank": True, "under": 3}}}], "no other test"),
        ([ADULTS | {"when": {"agee": 1}}], 'did you mean "age"'),
        ([ADULTS | {"then": "refuse"}], "not_selected"),
    ],
)
def test_a_bad_rule_is_refused(rules, message):
    with pytest.raises(evenhand.InputError, match=message):
        audited(loans(), *rules)


def test_great_expectations_decides_alike_on_a_models_decisions():
    from evenhand.expectations.gate import validate

    kept = {"name": "kept", "when": {"age": {"over": 30}}, "then": "selected"}
    frame = loans().assign(y=lambda f: f["age"] > 15)
    checks = steps.subgroup_checks(studied(frame, features="age", rules=[ADULTS, kept]))
    results = validate("subgroups", checks)
    assert results == run_checks("subgroups", checks)
    assert [result.passed for result in results if result.code == "rule"] == [False, True]


def test_rules_and_advice_load_nothing_heavy():
    script = f"""
import sys, pandas, evenhand
frame = pandas.DataFrame(dict(g=["p", "q"], age=30, approved=True))
declared = dict(rules=[{ADULTS}], facts="legal_rule")
result = evenhand.audit(frame, groups="g", decision="approved", **declared)
assert {{"rules", "advice"}} <= set(result.tables)
print(*{{"scipy", "sklearn", "opendp", "prefect", "great_expectations"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
