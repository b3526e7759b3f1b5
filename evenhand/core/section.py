"""What an analysis hands back."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd

from evenhand.core.blocks import Block

Level = Literal["breach", "warning", "inconclusive", "note"]
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Finding:
    """Something a reader should know. Its text never gives a rate of a group under `min_shown`."""

    code: str
    level: Level
    text: str
    next_step: str | None = None
    attribute: str | None = None
    group: str | None = None
    metric: str | None = None
    people: float | None = None
    """About how many people it concerns, which ranks findings of one level."""
    section: str | None = None
    """The key of the section that found it, filled in when the result is assembled."""


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: list[Block] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Tables of the same name from several sections are stacked in the result."""
    findings: list[Finding] = field(default_factory=list)
    looks: int = 0
    """How many comparisons it made."""
    what_if: bool = False
    """It shows a simulated change, and measures nothing about the real system."""
    not_run: str | None = None
    """Why there is nothing to show, such as "needs a score column"."""
    failed: bool = False
    """It had what it needs and still could not finish; `not_run` says why."""


class NotRun(Exception):
    """An analysis does not apply. The message starts with "needs" and says what."""
