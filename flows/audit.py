"""The audit of recorded decisions or scores."""

from pathlib import Path
from typing import Any

from evenhand.flows.pipeline import begin, pipeline
from evenhand.settings import load_settings
from evenhand.tasks.audit import (
    analyse,
    measure,
    read_decisions,
    review,
    ripeness,
    schema_gate,
    subgroup_gate,
)
from evenhand.tasks.publish import Published, publish


@pipeline("audit")
def audit_flow(
    config: str | None = None, out: str = "audits", overrides: dict[str, Any] | None = None
) -> Published:
    """Is any group served worse, and is that more than chance?

    Args:
        config: A TOML file of settings.
        out: The folder in which runs are kept.
        overrides: Settings that beat the file's.
    """
    settings = begin(load_settings(config, overrides))
    table, settings = read_decisions(settings)
    reading, gates = schema_gate(ripeness(Path(out), table, settings), settings)
    case = measure(reading, settings)
    gates += subgroup_gate(case)
    case = analyse(case)
    return publish("audit", case, gates, out, review=review(Path(out), case))
