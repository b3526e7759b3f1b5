"""Runs the examples in the README and the docs, page by page, on a table that has their columns."""

import re
import runpy
import shlex
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand import flows
from evenhand.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Set-up, which CI does itself, and lines that only show a command's form.
NOT_RUN = re.compile(r"^(pip|\./run) |\b(HOST|FIX)\b")
ROLES = {"groups": ["sex", "region"], "label": "repaid", "decision": "approved", "score": "score"}


def applicants(rows=5_000):
    random = np.random.default_rng(0)

    def pick(*values):
        return random.choice(values, rows)

    sex, income, debt = pick("F", "M"), *random.normal(size=(2, rows))
    income += 1.5 * (sex == "M")
    score = 1 / (1 + np.exp(2 * (debt - income)))
    repaid, approved = (random.random(rows) < score).astype(int), (score > 0.5).astype(int)
    days = pd.to_timedelta(random.integers(0, 700, rows), "D")
    return pd.DataFrame(
        {
            "applicant_id": range(rows),
            "sex": sex,
            "race": pick("A", "B", "C"),
            "region": pick("north", "south"),
            "channel": pick("web", "branch"),
            "age": random.integers(18, 70, rows),
            "hours": random.integers(5, 60, rows),
            "income": income,
            "debt": debt,
            "job": pick("clerk", "driver"),
            "product": "card",
            "sector": pick("public", "private"),
            "status": pick("veteran", "other"),
            "service": random.integers(0, 20, rows),
            "week": pick(1, 2, 3),
            "score": score,
            "repaid": repaid,
            "defaulted": 1 - repaid,
            "outcome_after_review": repaid,
            "approved": approved,
            "advanced": approved,
            "flagged": 1 - approved,
            "decided_at": pd.Timestamp.now().normalize() - days,
        }
    )


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Lays out the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    frame = applicants()
    shutil.copytree(ROOT / "examples", "examples")
    Path("exports").mkdir()
    for name in ("loans.csv", "applicants.csv", "new.csv"):
        frame.to_csv(name, index=False)
    for name in ("decisions.parquet", "exports/decisions.parquet"):
        frame.to_parquet(name)
    frame[["applicant_id", "approved", "score"]].to_csv("decisions.csv", index=False)
    frame[["applicant_id", "sex", "region"]].to_excel("people.xlsx", index=False)
    frame[["applicant_id", "repaid"]].to_parquet("outcomes.parquet")
    with closing(sqlite3.connect("loans.db")) as database:
        frame.drop(columns="decided_at").to_sql("decisions", database)
    monkeypatch.setenv("LOANS_DB", f"sqlite:///{tmp_path}/loans.db")
    common = 'data = "loans.csv"\ngroups = "sex"\nlabel = "repaid"\n'
    Path("study.toml").write_text(common + 'features = ["income", "debt"]')
    Path("audit.toml").write_text(common + 'decision = "approved"')
    return frame


def run_settings(text):
    """A whole file becomes audit.toml for the commands after it. A part gets the usual columns."""
    given = tomllib.loads(text)
    if "groups" in given:
        Path("audit.toml").write_text(text)
        assert evenhand.audit(config="audit.toml").summary["people"]
        return
    source = {} if {"data", "query"} & set(given) else {"data": "loans.csv"}
    overrides = ROLES | source | given | {"fail_on": "never"}
    assert flows.audit_flow(overrides=overrides).result.summary["people"]


def run_command(line):
    words = shlex.split(line, comments=True)
    assert words[0] == "evenhand"
    if words[1] == "init":
        Path("audit.toml").unlink()
    latest = [str(path.parent) for path in sorted(Path().glob("audits/*/*/result.json"))][-1:]
    words = [latest[0] if word.endswith("/RUN") else word for word in words]
    assert main(words[1:]) in ((0, 3) if words[1] == "audit" else (0,)), line


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, frame, on_prefect):
    inputs, sex = frame[["income", "debt"]], frame.sex
    names = {"evenhand": evenhand, "LogisticRegression": LogisticRegression, "frame": frame}
    names |= {"new_frame": frame, "X": inputs, "X_new": inputs, "sex": sex, "sex_new": sex}
    names |= {"y": frame.repaid, "scores": frame.score}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "toml":
            run_settings(text)
        else:
            for line in text.replace("\\\n", "").splitlines():
                if not NOT_RUN.search(line):
                    run_command(line)


def test_the_example_script_runs(capsys):
    runpy.run_path(ROOT / "examples" / "private_model.py", run_name="__main__")
    assert capsys.readouterr().out


def test_the_settings_page_is_current():
    page = runpy.run_path(ROOT / "docs" / "write_settings.py")["page"]()
    assert (ROOT / "docs" / "settings.md").read_text() == page, "run docs/write_settings.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
