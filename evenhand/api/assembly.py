"""Gathers a run's sections into its result."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from evenhand import __version__
from evenhand.analyses import ANALYSES
from evenhand.api.result import Result
from evenhand.case import Case
from evenhand.core.checks import Checked, gate_section
from evenhand.core.disclosure import too_small, withheld
from evenhand.core.record import Kind
from evenhand.core.section import LEVELS, Finding, Section
from evenhand.report.headline import headline


def assemble(
    kind: Kind,
    case: Case,
    gates: Sequence[Checked],
    extra: Sequence[Section] = (),
    flow_run_id: str | None = None,
) -> Result:
    """`extra` sections, such as what changed since the last run, go before the analyses."""
    settings, reading, judgement = case.settings, case.reading, case.judgement
    order = {analysis.key: place for place, analysis in enumerate(ANALYSES)}
    analysed = sorted(case.earlier.values(), key=lambda section: order.get(section.key, -1))
    sections = [*extra, *analysed, *reading.table.sections, gate_section(gates)]
    findings = [replace(f, section=part.key) for part in sections for f in part.findings]
    findings += reading.findings + _gate_warnings(gates)
    findings.sort(key=lambda finding: (LEVELS.index(finding.level), -(finding.people or 0)))
    hidden = too_small([judgement.overall, *judgement.rates.values()], settings.min_shown)
    # New York City's rule requires the figures of every category, however small.
    required = {"impact"} if settings.profile == "ll144" else set()
    tables = {
        name: table if name in required else withheld(name, table, hidden)
        for name, table in _stacked(sections).items()
    }
    return Result(
        name=settings.title,
        kind=kind,
        verdict=judgement.verdict,
        summary=_summary(case),
        settings=settings.stored(),
        provenance=_provenance(case, flow_run_id),
        findings=findings,
        tables=tables,
        sections=[replace(section, tables={}, findings=[]) for section in sections],
    )


def _stacked(sections: Sequence[Section]) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    for section in sections:
        for name, table in section.tables.items():
            tables[name] = (
                pd.concat([tables[name], table], ignore_index=True) if name in tables else table
            )
    return tables


def _gate_warnings(gates: Sequence[Checked]) -> list[Finding]:
    """Failures of the user's own expectations that were not meant to stop the run."""
    return [
        Finding("expectation", "warning", result.problem.stored)
        for result in gates
        if result.problem and result.code == "own"
    ]


def _summary(case: Case) -> dict[str, Any]:
    judgement = case.judgement
    people = int(judgement.overall.size[0])

    def overall(metric: str) -> float | None:
        estimate = judgement.overall.metrics.get(metric)
        if estimate is None or np.isnan(estimate.value[0]) or people < case.settings.min_shown:
            return None
        return float(estimate.value[0])

    base_rate = overall("base_rate")
    return {
        "headline": headline(judgement, case.reading.table.unjudged),
        "people": people,
        "subgroups": sum(int(rates.known.sum()) for rates in judgement.rates.values()),
        "subgroups_in_gaps": sum(int(rates.in_gap.sum()) for rates in judgement.rates.values()),
        "comparisons": judgement.comparisons,
        "majority_baseline": None if base_rate is None else max(base_rate, 1 - base_rate),
        "accuracy": overall("accuracy"),
        "selection_rule": case.reading.rule,
        "unjudged": case.reading.table.unjudged,
    }


def _provenance(case: Case, flow_run_id: str | None) -> dict[str, Any]:
    reading = case.reading
    return {
        "source": reading.table.source,
        "input_hash": reading.digest,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": case.settings.seed,
        "flow_run_id": flow_run_id,
        "versions": {
            "evenhand": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "pandas": pd.__version__,
        },
        "bins": reading.edges,
        **reading.table.provenance,
    }
