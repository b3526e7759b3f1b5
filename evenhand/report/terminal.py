"""The short summary that a command prints."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from shlex import quote

from rich.console import Console
from rich.text import Text

from evenhand.core.blocks import Grid, Note
from evenhand.core.record import Record
from evenhand.core.section import Finding
from evenhand.core.words import counted
from evenhand.report.cells import SIGNS, visible
from evenhand.report.overview import HOW_TO_APPLY, overview
from evenhand.report.page import Page
from evenhand.report.tables import Sheet, sheet

WIDEST, MOST_ROWS = 100, 40
STYLES = {
    "breach": "red",
    "failed": "red",
    "warning": "yellow",
    "inconclusive": "magenta",
    "clear": "green",
}


def print_summary(record: Record, folder: Path | None = None) -> None:
    console, page = Console(), overview(record)
    # With the folder known, the last line gives the very command.
    steps = [step for step in page.steps if not (folder and step == HOW_TO_APPLY)]
    _opening(console, replace(page, steps=steps))
    console.print()
    if page.further:
        console.print(Text(f"The report has {counted(len(page.further), 'further finding')}."))
    if folder:
        console.print(Text(f"Report: {visible(folder / 'report.html')}"), soft_wrap=True)
    if folder and HOW_TO_APPLY in page.steps:
        command = f"evenhand apply {quote(visible(folder))} DATA OUTPUT"
        console.print(Text(f"Apply it: {command}"), soft_wrap=True)


def print_page(page: Page) -> None:
    """The opening, then each section's findings, notes and unfolded tables."""
    console = Console()
    _opening(console, page)
    for section in (section for sections in page.parts.values() for section in sections):
        console.print(Text(f"\n{visible(section.title)}", "bold"))
        _findings(console, section.findings)
        for block in section.blocks:
            if isinstance(block, Note):
                _say(console, block.text)
            elif isinstance(block, Grid) and not block.folded:
                _table(console, block.title, sheet(block, page.tables, MOST_ROWS))


def _opening(console: Console, page: Page) -> None:
    if page.answer:
        _say(console, page.answer, style="bold")
    _say(console, page.judged or page.title, style=f"bold {STYLES.get(page.verdict or '', '')}")
    if page.about:
        _say(console, page.about)
    if page.facts:
        _say(console, f"{page.title}: {'; '.join(fact.sentence for fact in page.facts)}.")
    if page.leading or page.unsettled:
        console.print()
        _findings(console, [*page.leading, *page.unsettled])
    if page.steps:
        console.print(Text("\nWhat to do next", "bold"))
        for number, step in enumerate(page.steps, 1):
            _say(console, step, Text(f"{number}. "))


def _findings(console: Console, findings: Sequence[Finding]) -> None:
    for finding in findings:
        _say(console, finding.text, Text(f"{SIGNS[finding.level]} ", STYLES.get(finding.level, "")))


def _say(console: Console, words: str, bullet: Text | None = None, style: str = "") -> None:
    """Wraps for a person, and keeps each statement on one line for a log or a pipe."""
    text, bullet = Text(visible(words), style.strip()), bullet or Text()
    room = min(console.width, WIDEST) - len(bullet)
    for index, line in enumerate(text.wrap(console, room) if console.is_terminal else [text]):
        console.print(Text.assemble(" " * len(bullet) if index else bullet, line), soft_wrap=True)


def _table(console: Console, title: str, found: Sheet) -> None:
    from rich import box
    from rich.table import Table

    if not found.rows:
        return
    table = Table(title=Text(visible(title)), title_justify="left", box=box.SIMPLE_HEAD)
    for heading, is_figure in zip(found.headings, found.figures, strict=True):
        name = Text(visible(heading))
        table.add_column(name, justify="right" if is_figure else "left", overflow="fold")
    for row in found.rows:
        table.add_row(*(Text(cell.inline, STYLES.get(cell.tone or "", "")) for cell in row))
    (console if console.is_terminal else Console(width=400)).print(table)
    if found.cut:
        _say(console, found.cut)
