"""The audit flow's steps without Prefect, and tables to run them on."""

import numpy as np
import pandas as pd

from evenhand.api import steps
from evenhand.api.assembly import assemble
from evenhand.api.audit import load_decisions
from evenhand.core.decoding import decode
from evenhand.core.reading import admit
from evenhand.history.review import review_run
from evenhand.history.ripeness import against_history
from evenhand.history.store import save_run
from evenhand.settings import load_settings

MONDAY = pd.Timestamp("2024-01-01")
BASE = {"name": "loans", "groups": "g", "label": "y", "decision": "d"}
WEEKLY = {"time": "when", "window": "7d"}


def reviewed(out, frame=None, **given):
    settings = load_settings(None, BASE | given)
    table, settings = load_decisions(settings, frame)
    decoded = decode(against_history(out, table, settings), settings)
    gates = steps.check_schema(decoded)
    case = steps.measure(admit(decoded), settings)
    gates += steps.check_subgroups(case)
    case = steps.analyse(case)
    review = review_run(out, case)
    return assemble("audit", case, gates, review.sections), review


def run(out, frame=None, **given):
    result, review = reviewed(out, frame, **given)
    save_run(out, result, review)
    return result


def weeks(count, rows=400, gap=0.0, start=0, seed=0):
    """Two equal groups. `gap` lowers b's recall."""
    random, size = np.random.default_rng([seed, start]), count * rows
    g, y = random.choice(["a", "b"], size), random.random(size) < 0.3
    d = random.random(size) < np.where(y, 0.6 - gap * (g == "b"), 0.2)
    days = 7 * (start + np.arange(size) // rows) + random.integers(0, 7, size)
    when = MONDAY + pd.to_timedelta(days, "D")
    return pd.DataFrame({"when": when, "g": g, "y": y.astype(int), "d": d.astype(int)})


def after(week):
    """The `as_of` that follows this many weeks."""
    return str((MONDAY + pd.Timedelta(weeks=week)).date())


def codes(result):
    return [finding.code for finding in result.findings]


def text_of(result, code):
    return " ".join(finding.text for finding in result.findings if finding.code == code)
