"""The steps of a run. The Python calls chain them directly, and the flows as Prefect tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evenhand.analyses import ANALYSES, Analysis
from evenhand.case import Case
from evenhand.core.checks import Check, Checked, enforce, run_checks
from evenhand.core.counts import tally
from evenhand.core.decoding import Decoded
from evenhand.core.judgement import judge
from evenhand.core.reading import Reading
from evenhand.core.rules import rule_checks
from evenhand.core.sizes import size_checks
from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.settings import Settings
from evenhand.sources.period import select_period
from evenhand.sources.reading import from_frame, read_table

if TYPE_CHECKING:
    from evenhand.models.trained import Trained

SCHEMA, SUBGROUPS = "schema", "subgroups"


def load(settings: Settings, frame: Any = None) -> Table:
    """The rows that the run covers, from `frame` or else from where the settings point."""
    table = read_table(settings) if frame is None else from_frame(frame, settings)
    return select_period(table, settings)


def check_schema(decoded: Decoded) -> list[Checked]:
    """The schema gate, for the paths without Great Expectations."""
    if decoded.settings.expectations:
        raise InputError(
            "your own expectations need Great Expectations, which only a flow loads: run the "
            "command without --quick, or take them out of the settings"
        )
    results = run_checks(SCHEMA, decoded.checks)
    enforce(results)
    return results


def measure(reading: Reading, settings: Settings, model: "Trained | None" = None) -> Case:
    """Counts and judges the table's decisions, or a model's on its held-out rows."""
    population = model.held_out if model else reading.population
    counts = tally(population)
    judgement = judge(counts, settings, population, withhold=reading.table.unjudged is not None)
    for name in settings.groups if reading.left_out else ():
        groups = reading.population.attributes[name]
        usable = groups.total(reading.population.count) >= settings.gap_size
        if (groups.known & ~usable & (reading.sizes(name) >= settings.gap_size)).any():
            judgement = judgement.doubting(name, "blanks leave too few rows of one of its groups")
    return Case(settings, reading, population, counts, judgement, model)


def subgroup_checks(case: Case) -> list[Check]:
    """What the second gate checks, once it is known who was selected."""
    return size_checks(case.judgement, case.settings) + rule_checks(case.population, case.settings)


def check_subgroups(case: Case) -> list[Checked]:
    results = run_checks(SUBGROUPS, subgroup_checks(case))
    enforce(results)
    return results


def analyse(case: Case, analyses: Sequence[Analysis] = ANALYSES) -> Case:
    """The case, with a further section in `earlier` for each analysis."""
    for analysis in analyses:
        case = replace(case, earlier=case.earlier | {analysis.key: analysis.run(case)})
    return case
