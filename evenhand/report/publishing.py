"""A profile's section alone, as a page that can be published without the rest of the report."""

from dataclasses import replace

from evenhand.core.blocks import Note
from evenhand.core.record import Record
from evenhand.core.section import Finding
from evenhand.errors import InputError
from evenhand.report.page import Page
from evenhand.report.tables import Tables

CAUTIONS = ("missing-facts", "missing-tables", "small-cells")


def cautions(record: Record) -> list[Finding]:
    """What whoever publishes the summary should hear first."""
    return [finding for finding in record.findings if finding.code in CAUTIONS]


def summary_page(record: Record) -> Page:
    section = next((s for s in record.sections if s.key == "profiles" and not s.not_run), None)
    if section is None:
        raise InputError("this run has no profile, and so no summary: audit again with --profile")
    if any(finding.code != "small-cells" for finding in cautions(record)):
        draft = Note("This is a draft: some required facts or tables are missing.", warning=True)
        section = replace(section, blocks=[draft, *section.blocks])
    day = record.settings["audit_date"] or record.provenance["time"][:10]
    return Page(
        record.settings["tool_name"] or record.name,
        [section],
        Tables(record.tables),
        kicker=f"Bias audit · {day}",
    )
