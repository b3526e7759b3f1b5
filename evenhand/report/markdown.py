"""The report as a Prefect artifact."""

from evenhand.core.record import Record


def markdown(record: Record) -> str:
    return str(record.summary["headline"])


def escape_markdown(text: str) -> str:
    return text
