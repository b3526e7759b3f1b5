"""The short summary that a command prints."""

from pathlib import Path

from evenhand.core.record import Record


def print_summary(record: Record, folder: Path | None = None) -> None:
    print(record.summary["headline"], *(finding.text for finding in record.findings), sep="\n")
