"""The study of where a gap comes from."""

from pathlib import Path
from typing import Any

from evenhand.flows.pipeline import begin, pipeline
from evenhand.history.changes import checks_changed
from evenhand.sources.scenarios.defaults import study_settings, subject_of
from evenhand.tasks.audit import schema_gate, subgroup_gate
from evenhand.tasks.publish import Published, publish
from evenhand.tasks.study import (
    analyse_capacity,
    analyse_the_rest,
    audit_groups,
    check_representation,
    generate_or_read,
    inject_label_bias,
    save,
    train,
    train_restricted,
)


@pipeline("study")
def study_flow(
    config: str | None = None,
    out: str = "audits",
    overrides: dict[str, Any] | None = None,
    subject: str | None = None,
    save_model: str | None = None,
) -> Published:
    """Does a gap come from missing people, wrong labels or limited capacity?

    Args:
        config: A TOML file of settings. With no table or columns named, `subscribers` is studied.
        out: The folder in which runs are kept.
        overrides: Settings that beat the file's.
        subject: A scenario's name, or the path of a table.
        save_model: A skops file to write the fitted model to.
    """
    settings = begin(study_settings(config, (overrides or {}) | subject_of(subject)))
    table, settings = generate_or_read(settings)
    reading, gates = schema_gate(table, settings)
    untrained = check_representation(reading, settings)
    case = train(reading, untrained, gates, out)
    gates += subgroup_gate(case)
    if save_model:
        save(case, save_model)
    case = audit_groups(case)
    case = train_restricted(case)
    case = inject_label_bias(case)
    case = analyse_capacity(case)
    case = analyse_the_rest(case)
    return publish("study", case, gates, out, checks_changed(Path(out), settings, "study"))
