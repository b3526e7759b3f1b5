"""A result's tables as an Excel workbook or CSV files, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from evenhand.core.record import Record, plain_rows
from evenhand.core.section import Finding
from evenhand.errors import InputError

EXCEL_ROWS = 1_048_575
LONGEST_NAME = 28
"""Excel allows a sheet's name 31 characters, and a repeat needs a number."""
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def write_excel(record: Record, path: Path) -> None:
    """One sheet a table, after the summary and the findings."""
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        for name, header, rows in _sheets(record):
            if len(rows) > EXCEL_ROWS:
                raise InputError(f'table "{name}" has more rows than Excel holds: use --csv')
            sheet = book.add_worksheet(name)
            for top, row in enumerate([header, *rows]):
                for left, value in enumerate(row):
                    # The general `write` would take some text for a formula or a link.
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    write(top, left, value, None if top else heading)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), max(len(header) - 1, 0))
            sheet.autofit(max_width=600)
    path.write_bytes(buffer.getvalue())


def write_csv(record: Record, folder: Path) -> None:
    """One file a table. The byte-order mark is how Excel knows that they are UTF-8."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, header, rows in _sheets(record):
        with (folder / f"{name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(_inert(row) for row in [header, *rows])


def _inert(row: Iterable[Any]) -> list[Any]:
    """CSV has no types, so an apostrophe marks text that a spreadsheet would run as a formula."""
    return [
        f"'{cell}"
        if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        else cell
        for cell in row
    ]


def _sheets(record: Record) -> Iterator[tuple[str, list[str], list[list[Any]]]]:
    facts = {"name": record.name, "verdict": record.verdict} | record.summary
    facts |= {key: record.provenance.get(key) for key in ("source", "input_hash", "time")}
    findings = [asdict(finding) for finding in record.findings]
    tables = [
        ("summary", pd.DataFrame(facts.items(), columns=["item", "value"])),
        ("findings", pd.DataFrame(findings, columns=[field.name for field in fields(Finding)])),
        *record.tables.items(),
    ]
    taken = {"history"}  # Excel keeps this name for itself.
    for title, table in tables:
        name = re.sub(r"[^a-z0-9_]", "_", title.lower())[:LONGEST_NAME] or "table"
        name = f"{name}_{len(taken)}" if name in taken else name
        taken.add(name)
        yield name, list(table.columns), [list(row.values()) for row in plain_rows(table)]
