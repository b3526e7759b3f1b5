"""A table as it was read, with what is needed to account for its rows and point at its cells."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evenhand.core.arrays import Bools
from evenhand.core.section import Section

# Columns of a condensed table, for the rows that each of its rows stands for.
WEIGHT_VARIANCE, SCORE_VARIANCE = "(weight variance)", "(score variance)"


def nth_row(position: int) -> str:
    return f"row {position + 1}"


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """The wanted columns that exist, under the names that the settings use, on a fresh index."""
    header: tuple[str, ...] = ()
    """Every column that the source has, for suggestions."""
    source: str = "a data frame"
    """Where it came from, without credentials."""
    digest: str | None = None
    """A hash of the source's bytes. Without one, the encoded columns are hashed."""
    place: Callable[[int], str] = nth_row
    """Words for where a row of `frame` is, such as `loans.csv, row 14`."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Per reason, how many rows (repeats counted) were read and are not in `frame`."""
    unripe: Bools | None = None
    """Rows whose outcome is not yet due: they count for selection rates only."""
    times: NDArray[np.datetime64] | None = None
    """When each row was decided, in UTC; NaT for a blank."""
    positive_seen: bool = False
    """Earlier rows or runs hold the label's positive value, so its absence is no misspelling."""
    unjudged: str | None = None
    """Why these rows can give no verdict at all."""
    sections: list[Section] = field(default_factory=list)
    """What reading found that belongs in the report, such as rows that a join left unmatched."""
    sample: "Table | None" = None
    """For a table that was condensed as it was read, some of its rows as they were."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """Further JSON facts for the result, such as the period covered."""

    def take(self, rows: Bools) -> Self:
        """Some of the rows, which keep their places. The caller adds the rest to `dropped`."""
        positions, place = np.flatnonzero(rows), self.place
        return replace(
            self,
            frame=self.frame.take(positions).reset_index(drop=True),
            place=lambda position: place(int(positions[position])),
            unripe=None if self.unripe is None else self.unripe[rows],
            times=None if self.times is None else self.times[rows],
        )
