"""The steps that only a comparison of fixes has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prefect.runtime import flow_run

from evenhand.api import mitigate
from evenhand.case import Case
from evenhand.core.checks import Checked
from evenhand.core.reading import Reading
from evenhand.core.table import Table
from evenhand.history.changes import checks_changed
from evenhand.history.store import save_run
from evenhand.mitigations.comparison import Comparison
from evenhand.mitigations.parts import Parts
from evenhand.settings import Settings
from evenhand.tasks.publish import Published, attach
from evenhand.tasks.step import as_tasks, step


def read(settings: Settings) -> tuple[Table, Settings]:
    return step("read", settings.retry_delays)(mitigate.load_for_fixes)(settings)


@step("audit the unfixed system")
def audit_unfixed(reading: Reading, settings: Settings) -> tuple[Case, Parts]:
    case, parts = mitigate.measure_unfixed(reading, settings)
    return replace(case, spread=as_tasks), parts


@step("report and hand over")
def hand_over(case: Case, comparison: Comparison, gates: Sequence[Checked], out: str) -> Published:
    changes = checks_changed(Path(out), case.settings, "mitigate")
    result = mitigate.conclude(case, comparison, gates, changes, flow_run.id)
    published = Published(result, save_run(Path(out), result, files=result.files()))
    attach(published)
    return published
