"""What text files and workbooks share: finding the header, and turning rows into batches."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evenhand.core.arrays import Ints
from evenhand.core.outcomes import UNKNOWN_SPELLINGS
from evenhand.core.values import blank_keys
from evenhand.errors import InputError
from evenhand.sources.batches import Batch
from evenhand.sources.furniture import without_furniture
from evenhand.sources.numbers import Marks, read_numbers
from evenhand.sources.wanted import MAX_COLUMNS, Wanted

Row = Sequence[str]
TOP_ROWS = 200
"""How far down the header is looked for."""
_NUMBER = re.compile(r"\s*-?[\d.,]+\s*")


def filled(row: Row) -> int:
    return sum(1 for cell in row[:MAX_COLUMNS] if cell.strip())


def find_header(top: Sequence[Row], wanted: Wanted) -> int:
    """The first row that names the most wanted columns, or failing that the first full one."""
    if (given := wanted.settings.header_row) is not None:
        return given - 1
    hits = [wanted.found_in(row) for row in top]
    counts = [filled(row) for row in top]
    usual = Counter(count for count in counts if count > 1).most_common(1)
    # A header may leave one cell empty, above a column of row names.
    least = usual[0][0] if usual else 1
    full = [
        index
        for index, row in enumerate(top)
        if counts[index] >= least or (counts[index] == least - 1 > 1 and not row[0].strip())
    ]
    if any(hits):
        # With one hit only, it could be a value that is spelt like a column.
        best = max(hits)
        among = [index for index, count in enumerate(hits) if count == best]
        if best > 1 or not full or among[0] <= full[0] or len(among) == 1:
            return next((index for index in among if counts[index] > 1), among[0])
    return full[0] if full else 0


def _are_units(rows: Sequence[Row], wanted: Wanted) -> bool:
    """Whether the first row has words above numbers, and otherwise only words in brackets."""
    if len(rows) < 4:
        return False
    unknown = UNKNOWN_SPELLINGS | blank_keys(wanted.settings.missing)
    above_numbers = False
    for at, cell in enumerate(map(str.strip, rows[0])):
        if cell.casefold() in unknown:
            continue
        below = [row[at] for row in rows[1:] if len(row) > at and row[at].strip()]
        numeric = len(below) > 2 and all(map(_NUMBER.fullmatch, below))
        if re.match(r"#.|[-+.]?\d", cell) or not (numeric or cell[0] + cell[-1] in ("()", "[]")):
            return False
        above_numbers |= numeric
    return above_numbers and filled(rows[0]) > 1


@dataclass(frozen=True)
class Sheet:
    source: str
    header: Row
    wanted: Wanted
    marks: Marks
    width: int
    """The most cells that a row may have, which counts empty ones at the end."""

    @classmethod
    def of(
        cls, source: str, top: Sequence[Row], index: int, wanted: Wanted, marks: Marks
    ) -> "Sheet":
        if index >= len(top) or not filled(top[index]):
            given = wanted.settings.header_row
            raise InputError(
                f"{source} has no column names in row {given}: correct --header-row"
                if given
                else f"{source} is empty"
            )
        header = top[index]
        wanted.positions(header, source)  # Refuses a header that is past the limit, or ambiguous.
        if wanted.settings.header_row is None:
            for number, row in enumerate(top[:index], 1):
                if filled(row) >= filled(header) and any(map(_NUMBER.fullmatch, row)):
                    raise InputError(
                        f"{source}, row {number} looks like data, but the column names are in row "
                        f"{index + 1}: move them up, or set --header-row to leave out what is above"
                    )
        body = [row for row in top[index + 1 :] if filled(row)]
        if index + 2 not in wanted.settings.skip_rows and _are_units(top[index + 1 :], wanted):
            raise InputError(
                f"{source}, row {index + 2} looks like units or a second line of the header: "
                f"leave it out with --skip-rows {index + 2}"
            )
        usual = Counter(map(len, body)).most_common(1)
        width = len(header)
        if usual and not any(filled(row[width:]) for row in body if len(row) == usual[0][0]):
            width = max(width, min(usual[0][0], MAX_COLUMNS))
        return cls(source, header, wanted, marks, width)

    @cached_property
    def positions(self) -> dict[str, int]:
        return self.wanted.positions(self.header, self.source)

    @cached_property
    def needed(self) -> list[int]:
        """The wanted columns, and the leftmost, which is where a total is labelled."""
        return sorted({0, *self.positions.values()})

    @cached_property
    def coded(self) -> set[int]:
        return {self.positions[name] for name in self.wanted.coded if name in self.positions}

    def from_rows(self, rows: Iterable[tuple[int, Row]]) -> Batch:
        """For numbered rows, which may be blank or ragged."""
        named = max(index for index, name in enumerate(self.header, 1) if name.strip())
        settings, kept, numbers, dropped = self.wanted.settings, [], [], Counter[str]()
        for number, row in rows:
            if not "".join(row).strip():
                continue
            if len(row) != len(self.header):
                short = len(row) < named and settings.ragged_rows != "pad"
                if short or len(row) > self.width or filled(row[len(self.header) :]):
                    dropped[self._ragged(number, len(row), named)] += 1
                    continue
                row = [*row, *[""] * (self.width - len(row))]
            kept.append(row)
            numbers.append(number)
        cells = {}
        for at in self.needed:
            column = pa.chunked_array([[row[at] or None for row in kept]], pa.string())
            cells[at] = column.dictionary_encode() if at in self.coded else column
        batch = self.from_columns(cells, np.array(numbers, dtype=np.intp), lambda _: False)
        return replace(batch, dropped=dropped + Counter(batch.dropped))

    def from_columns(
        self,
        cells: dict[int, pa.ChunkedArray],
        numbers: range | Ints,
        is_blank: Callable[[int], bool],
    ) -> Batch:
        """For the text of the `needed` columns."""
        columns = {name: cells[at] for name, at in self.positions.items()}
        batch = Batch(columns, self.header, self.source, numbers)
        batch = without_furniture(batch, cells[0], self.wanted, is_blank)
        typed = {
            name: read_numbers(name, column, self.wanted, self.marks, batch.place)
            for name, column in batch.columns.items()
        }
        return replace(batch, columns=typed)

    def _ragged(self, number: int, cells: int, named: int) -> str:
        """Why the row is left out, if the settings allow that."""
        if number in self.wanted.settings.skip_rows:
            return "in skip_rows"
        if self.wanted.settings.ragged_rows == "skip":
            return "ragged row"
        cause, ways = (
            ("it may be a note, or the file may be cut short", "skip or pad")
            if cells < named
            else ("a cell may hold the separator without quotes around it", "skip")
        )
        raise InputError(
            f"{self.source}, row {number} has {cells} cell{'s' * (cells != 1)} where the header "
            f"has {named}; {cause}: correct it, or set --ragged-rows to {ways}"
        )
