"""Writes a run's files, and the artifacts from which it can be judged in the Prefect UI."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.runtime import flow_run

from evenhand.api.assembly import assemble
from evenhand.api.result import Result
from evenhand.case import Case
from evenhand.core.checks import Checked, GateFailed, gate_section
from evenhand.core.record import Kind, plain_rows
from evenhand.core.section import Section
from evenhand.core.verdict import WORST_FIRST
from evenhand.history.notices import Conditions
from evenhand.history.store import save_run
from evenhand.report.markdown import escape_markdown, markdown
from evenhand.tasks.step import step

if TYPE_CHECKING:
    from evenhand.history.review import Review

TABLES = {
    "gaps": "Every gap between groups, with its interval and verdict",
    "groups": "Each group's rates, with counts and intervals",
    "sources": "Each group's rates under each source of bias",
    "capacity": "Who is reached at each capacity",
    "impact": "Impact ratios",
    "mitigations": "The fixes compared, on held-out rows",
    "gate": "The checks on the input",
}
MAX_ROWS = 1000


@dataclass(frozen=True)
class Published:
    result: Result
    folder: Path
    """Holds report.html and result.json."""
    conditions: Conditions = field(default_factory=dict)
    """What history says is wrong now."""


@step("report")
def publish(
    kind: Kind,
    case: Case,
    gates: Sequence[Checked],
    out: str,
    extra: Sequence[Section] = (),
    review: "Review | None" = None,
) -> Published:
    """With a `review`, the run becomes an entry in its audit's history."""
    sections = [*(review.sections if review else ()), *extra]
    result = assemble(kind, case, gates, sections, flow_run.id)
    folder = save_run(Path(out), result, review)
    published = Published(result, folder, review.conditions if review else {})
    attach(published)
    return published


def attach(published: Published) -> None:
    result = published.result
    # The run's page shows only an artifact's description, so that must carry the verdict.
    lines = [result.summary["headline"], *(finding.text for finding in result.findings[:3])]
    lines.append(f"Full report: {published.folder / 'report.html'}")
    description = "\n\n".join(map(escape_markdown, lines))
    create_markdown_artifact(markdown(result), _key(result.name, "report"), description)
    for name, purpose in TABLES.items():
        if name in result.tables:
            _attach_table(_legible(result.tables[name]), _key(result.name, name), purpose)


def attach_failed_gate(name: str, error: GateFailed) -> None:
    table = gate_section(error.results).tables["gate"].sort_values("passed", kind="stable")
    causes = "\n\n".join(escape_markdown(problem.stored) for problem in error.problems)
    _attach_table(table, _key(name, "gate"), f"**The gate stopped this run.**\n\n{causes}")


def _legible(table: pd.DataFrame) -> pd.DataFrame:
    """The UI shows ten rows and about five columns at a time, and every digit."""
    if "verdict" in table:
        worst_first = pd.Categorical(table["verdict"], WORST_FIRST, ordered=True)
        table = table.iloc[worst_first.argsort(kind="stable")]
        table = table[["verdict", *table.columns.drop("verdict")]]
    return table.round(4)


def _attach_table(table: pd.DataFrame, key: str, description: str) -> None:
    if len(table) > MAX_ROWS:
        description += f" (the first {MAX_ROWS:,} of {len(table):,} rows; result.json has all)"
    if len(table):
        create_table_artifact(plain_rows(table.head(MAX_ROWS)), key, description)


def _key(name: str, what: str) -> str:
    """Prefect lists artifacts of one key as versions of each other."""
    return re.sub("[^a-z0-9]+", "-", f"{name[:100]}-{what}".lower()).strip("-")
