"""The history of one audit, as a page and in the terminal."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from evenhand.core.blocks import METRIC, Block, Chart, Column, Grid, Note
from evenhand.core.section import Finding, Section
from evenhand.core.words import counted, listed
from evenhand.history.disk import replace_file
from evenhand.history.entry import Entry
from evenhand.history.layout import PAGE, REPORT
from evenhand.history.trend import NO_VERDICT, History, stored_at
from evenhand.report.html import draw_html
from evenhand.report.page import Page
from evenhand.report.tables import MOST_ROWS

IN_TERMINAL = 12
MOST_POINTS = 150
"""A panel is too narrow to show more."""
GAP = Column("gap", "Gap", "points", ("low", "high"), blank="")
RUN_COLUMNS = [
    Column("period", "Period", link="report"),
    Column("people", "People", "count"),
    Column("verdict", "Verdict", "verdict", blank=NO_VERDICT),
    Column("alerts", "Alerts", "count"),
    Column("model_version", "Model"),
    Column("notes", "Notes"),
    Column("stored", "Run at (UTC)"),
]
READING = (
    "Each point is one period's gap between the highest and the lowest group, and the band its 95% "
    "interval. With few rows some gap appears by chance, so go by the band. A line breaks "
    "where fewer than two groups were large enough, or a period has no verdict."
)


def write_page(history: History) -> Path:
    sections = [*_charts(history), _runs(history)]
    replace_file(history.home / PAGE, draw_html(_page(history, sections)).encode())
    return history.home / PAGE


def terminal_page(history: History) -> Page:
    """The latest periods, with tables where the page has charts."""
    runs = history.runs.head(IN_TERMINAL)[::-1]
    latest = history.trend.merge(history.runs[["run", "period"]], on="run")
    latest = latest[latest["run"].isin(latest["run"].unique()[-IN_TERMINAL:])]
    gaps: list[Block] = [
        Grid(
            f"By {name} (95% intervals)",
            "trend",
            [Column("period", "Period")],
            {"attribute": [name]},
            across="metric",
            cells=[GAP],
        )
        for name in latest["attribute"].unique()
    ]
    title = "Runs" if len(runs) == len(history.runs) else f"The latest {IN_TERMINAL} runs"
    sections = [
        Section("trend", "Gaps over time", gaps, {"trend": latest}),
        Section("runs", title, [Grid("", "runs", RUN_COLUMNS[:-1])], {"runs": runs}),
    ]
    return _page(history, sections if history.entries else [])


def _page(history: History, sections: list[Section]) -> Page:
    leading = [Finding("alert", "warning", alert.told) for alert in history.alerts]
    if unjudged := [entry for entry in history.periods if entry.unjudged]:
        text = (
            f"No verdict and no trend point for {counted(len(unjudged), 'period')} ending "
            f"{listed([entry.date[:10] for entry in unjudged], 2)}: {unjudged[-1].unjudged}."
        )
        leading.append(Finding("unripe", "warning", text))
    if history.damaged:
        text = f"Left out, because they cannot be read: {listed(history.damaged)}."
        leading.append(Finding("damaged", "warning", text))
    page = Page.of(history.name, sections, kicker="History", leading=leading)
    if not history.entries:
        return replace(page, headline="No audit has run as a flow under this name.")
    first, latest = history.periods[0], history.periods[-1]
    begins = first.period["first"] if first.period else first.date
    about = (
        f"{counted(len(history.entries), 'run')} of {counted(len(history.periods), 'period')}, "
        f"{begins[:10]} to {latest.date[:10]}."
    )
    if history.unread:
        about += f" For the {history.unread:,} earlier runs too, use evenhand history."
    alerts = len(history.alerts)
    standing = f"{counted(alerts, 'alert stands', 'alerts stand')}" if alerts else "No alert stands"
    verdict = "has no verdict" if latest.unjudged else f"has the verdict {latest.verdict}"
    return replace(
        page,
        about=about,
        headline=f"{standing}. The latest period {verdict}.",
        verdict="breach" if alerts else latest.verdict,
    )


def _charts(history: History) -> list[Section]:
    trend = history.trend
    if trend.empty:
        return []
    blocks: list[Block] = [Note(READING)]
    judged = trend["run"].unique()
    if (step := -(-len(judged) // MOST_POINTS)) > 1:
        trend = trend[trend["run"].isin(judged[::-step]) | trend["mark"].notna()]
        blocks.append(
            Note(f"One period in {step} is drawn. evenhand history --json gives them all.")
        )
    for name, rows in trend.groupby("attribute", sort=False):
        # A chart has one line for the limit, so metrics with different limits are drawn apart.
        limits = rows.drop_duplicates("metric", keep="last")
        for limit, metrics in limits.groupby(limits["max_gap"].astype(float).fillna(0))["metric"]:
            blocks.append(
                Chart(
                    f"By {name}",
                    "trend",
                    "lines",
                    Column("date", "End of period"),
                    GAP,
                    panel=METRIC.name,
                    marked="mark",
                    rule=(float(str(limit)), "limit") if limit else None,
                    where={"attribute": [str(name)], "metric": metrics.tolist()},
                )
            )
    return [
        Section("trend", "Gaps over time", blocks, {"trend": _with_breaks(trend, history.periods)})
    ]


def _with_breaks(trend: pd.DataFrame, periods: list[Entry]) -> pd.DataFrame:
    """The trend with an empty point for each period without a verdict, so no line crosses one."""
    checks = trend[["attribute", "metric"]].drop_duplicates()
    breaks = [
        (entry.date, None if before and before.unjudged else NO_VERDICT)
        for before, entry in zip([None, *periods], periods, strict=False)
        if entry.unjudged
    ]
    empty = pd.DataFrame(breaks, columns=["date", "mark"]).merge(checks, how="cross")
    whole = pd.concat([trend, empty]) if breaks else trend
    # An interval that allows for the two groups changing places runs below zero. A gap cannot.
    drawn = whole[["date", "attribute", "metric", "gap", "high", "mark"]]
    return drawn.assign(low=whole["low"].astype(float).clip(lower=0).to_numpy())


def _runs(history: History) -> Section:
    runs = history.runs.assign(part=history.runs.index // MOST_ROWS)
    blocks: list[Block] = [
        Grid(
            "Earlier runs" if part else "Each period links to its report",
            "runs",
            RUN_COLUMNS,
            {"part": [part]},
            folded=part > 0,
        )
        for part in runs["part"].unique().tolist()
    ]
    rows = [(stored_at(run), f"{run}/{REPORT}") for run in history.others]
    if rows:
        columns = [Column("stored", "Run at (UTC)", link="report")]
        blocks.append(Grid("Quick audits, studies and mitigations", "others", columns, folded=True))
    tables = {"runs": runs, "others": pd.DataFrame(rows, columns=["stored", "report"])}
    return Section("runs", "Runs", blocks, tables)
