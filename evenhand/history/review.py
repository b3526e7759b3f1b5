"""What a run adds to its audit's history, and what history adds to its report."""

from dataclasses import dataclass, field
from pathlib import Path

from evenhand.case import Case
from evenhand.core.section import Section
from evenhand.history.notices import Conditions


@dataclass(frozen=True)
class Review:
    sections: list[Section] = field(default_factory=list)
    conditions: Conditions = field(default_factory=dict)


def review_run(out: Path, case: Case) -> Review:
    return Review(conditions={"gate": {}, "crash": {}})
