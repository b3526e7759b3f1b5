"""The facts that only the auditor knows, and the source of each profile."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from evenhand.case import Case
from evenhand.core.blocks import Column, Grid, Note
from evenhand.core.section import Finding
from evenhand.core.words import listed

LABELS = {
    "tool_name": "What was audited",
    "auditor": "Auditor",
    "data_explanation": "Source and explanation of the data",
    "distribution_date": "Distribution date of the tool",
}
ASKED_BY_ALL = ("tool_name", "auditor", "data_explanation")
MISSING = "missing-facts"


@dataclass(frozen=True)
class Facts:
    case: Case
    asked: tuple[str, ...] = ASKED_BY_ALL

    def table(self, *measured: tuple[str, str]) -> pd.DataFrame:
        settings = self.case.settings
        rows = [("Date of the audit", str(settings.audit_date or datetime.now(UTC).date()))]
        rows += [
            (LABELS[name], str(getattr(settings, name) or f"Not supplied ({name})"))
            for name in self.asked
        ]
        if period := self.case.reading.table.provenance.get("period"):
            rows.append(("Period covered", period["words"]))
        return pd.DataFrame([*rows, *measured], columns=["item", "value"])

    def findings(self, *, required: bool = False) -> list[Finding]:
        absent = [name for name in self.asked if not getattr(self.case.settings, name)]
        if not absent:
            return []
        what = "The summary is not ready to publish: it" if required else "The profile"
        text = f"{what} lacks facts that only the auditor knows."
        step = f"Supply {listed(absent)} in the settings."
        return [Finding(MISSING, "warning" if required else "note", text, step)]


GRID = Grid("About this audit", "profile", [Column("item", "Item"), Column("value", "Detail")])


def source(citation: str) -> Note:
    return Note(
        f"Source: {citation}. Rules change, so check the text in force. These are measurements, "
        "and not legal advice."
    )
