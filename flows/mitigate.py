"""The comparison of fixes."""

from typing import Any

from evenhand.api.mitigate import UNFIXED_ANALYSES
from evenhand.flows.pipeline import begin, pipeline
from evenhand.mitigations.comparison import compare
from evenhand.sources.scenarios.defaults import study_settings, subject_of
from evenhand.tasks.audit import analyse, schema_gate, subgroup_gate
from evenhand.tasks.mitigate import audit_unfixed, hand_over, read
from evenhand.tasks.publish import Published


@pipeline("mitigate")
def mitigate_flow(
    config: str | None = None,
    out: str = "audits",
    overrides: dict[str, Any] | None = None,
    subject: str | None = None,
) -> Published:
    """What would close the gap, and at what cost? Each method is a task of its own.

    Args:
        config: A TOML file of settings.
        out: The folder in which runs, and their fixes, are kept.
        overrides: Settings that beat the file's.
        subject: The path of a table, or a scenario's name.
    """
    given = (overrides or {}) | subject_of(subject)
    settings = begin(study_settings(config, given, command="mitigate"))
    table, settings = read(settings)
    reading, gates = schema_gate(table, settings)
    case, parts = audit_unfixed(reading, settings)
    gates += subgroup_gate(case)
    comparison = compare(case, parts)
    return hand_over(analyse(case, UNFIXED_ANALYSES), comparison, gates, out)
