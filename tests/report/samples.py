"""Small tables with known rates, and names that must come out as they went in."""

import pandas as pd

import evenhand

NAMES = [
    "<img src=x onerror=alert(1)>",
    "**bold** [a](b) `c` _d_",
    "$5 | $6 &amp;",
    "=1+1",
    "مجموعة أولى",
    "中文组",
    "[red]x[/red] {{ 7 }}",
]
COLUMN = "<b>a|$b$"


def counts(groups, column="g"):
    """From `{group: (selected, size)}`."""
    rows = [(g, d, n) for g, (k, size) in groups.items() for d, n in ((1, k), (0, size - k)) if n]
    return pd.DataFrame(rows, columns=[column, "d", "n"])


def audit(groups, column="g", **settings):
    frame = counts(groups, column)
    return evenhand.audit(frame, groups=[column], decision="d", count="n", **settings)


def awkward():
    groups = {name: (40 + 20 * place, 200) for place, name in enumerate(NAMES)}
    return audit(groups, COLUMN, name="</title><i>", profile="four-fifths")


def compas(shared_data, **settings):
    columns = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
    frame = pd.read_csv(shared_data / "compas_two_year.csv")
    return evenhand.audit(frame, groups=["race", "sex"], **columns, **settings)
